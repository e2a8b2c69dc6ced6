// One camera: its video, the overlay on it, and its state.

import { h, plural, setText } from "../dom.js";
import { describe, seconds } from "../states.js";
import { Freshness } from "./freshness.js";
import { Overlay } from "./overlay.js";
import { Timeline } from "./timeline.js";

const MAY_HAVE_VIDEO = new Set(["live", "obscured", "starting", "connecting", "unreachable"]);
const PLAIN = { layers: new Set(["people"]), experts: [], selected: null, detailed: false };
const TOUCH_SLACK_PX = 12;

export const cameraHash = (name) => `#camera/${encodeURIComponent(name)}`;

export class Tile {
  onScreen = false;
  /** The large view's side panel, while this is the camera that it is about. */
  details = null;
  #timeline = new Timeline();
  #stampOf = () => undefined;
  #stamp;
  #scene = null;
  #freshness = new Freshness();
  #status = { state: "connecting", reason: "", people: null, latency_s: null };
  #problem = "";
  #parts;
  #overlay;

  constructor(camera) {
    this.name = camera.name;
    this.video = h("video", { autoplay: true, playsinline: true, "aria-hidden": true });
    this.video.muted = this.video.disableRemotePlayback = true;
    this.link = h("a", { class: "name", href: cameraHash(this.name) }, this.name);
    const canvas = h("canvas", { onclick: (event) => this.#pick(event) });
    const parts = (this.#parts = {
      canvas,
      heading: h("strong"),
      reason: h("span"),
      simulated: h("span", { class: "badge" }, "Simulated"),
      state: h("span", { class: "state" }),
      people: h("span", { class: "people" }),
      delay: h("span", { class: "delay", title: "How far this picture is behind the camera's stream" }),
    });
    this.stage = h("div", { class: "stage" }, this.video, canvas);
    parts.cover = h("div", { class: "cover" }, parts.heading, parts.reason);
    this.element = h("article", { class: "tile", "data-camera": this.name },
      h("div", { class: "screen" }, this.stage, parts.cover),
      h("footer", {}, this.link, parts.simulated, parts.people, parts.delay, parts.state));
    this.#overlay = new Overlay(canvas);
    this.configure(camera);
    this.#showState();
    new ResizeObserver(() => this.#resize()).observe(canvas);
    this.video.addEventListener("resize", () => this.#shape());
    this.video.requestVideoFrameCallback(this.#onFrame);
  }

  configure(camera) {
    this.camera = camera;
    this.#timeline.detectFps = camera.detect_fps;
    this.#parts.simulated.hidden = !camera.simulated;
  }

  /** What the server should send, or null for nothing. */
  get wish() {
    const large = Boolean(this.details); // its panel needs records even when it is scrolled away
    if (!(this.onScreen || large) || document.hidden) return null;
    return {
      stream: this.camera.substream && !large ? "sub" : "main",
      layers: large && this.details.needsLayers,
    };
  }

  /** Plays a MediaStream or URL. `stampOf` names a frame, given its callback's metadata. */
  attach(source, stampOf) {
    this.#stampOf = stampOf;
    this.video.srcObject = source instanceof MediaStream ? source : null;
    if (!this.video.srcObject) this.video.src = source;
  }

  receive(message) {
    if (message.stamps) {
      this.#freshness.hear(message.sent_s);
      this.#timeline.addStamps(message.stamps);
    } else this.#timeline.addRecord(message);
    if (!this.#scene) this.paint(); // the frame may have overtaken what describes it
  }

  /** `problem` is why there can be no video, if that is known. */
  setStatus(status, problem) {
    this.#status = status;
    this.#problem = problem;
    this.#showState();
    if (this.video.paused && this.wish) this.video.play().catch(() => {}); // no source yet
  }

  /** Resolves to the picture on screen, at its true proportions, and its time. */
  async snapshot() {
    if (!this.#parts.cover.hidden) throw new Error(`${this.name} has no live picture to save.`);
    const { record, pts } = this.#scene ?? {};
    const { videoHeight } = this.video;
    const width = Math.round(videoHeight * this.element.style.getPropertyValue("--aspect"));
    const canvas = h("canvas", { width, height: videoHeight });
    canvas.getContext("2d").drawImage(this.video, 0, 0, width, videoHeight);
    const time = record ? Date.parse(record.time) + 1000 * (pts - record.pts_s) : Date.now();
    return { picture: await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", 0.92)), time };
  }

  paint() {
    const earlier = this.#scene?.record;
    this.#scene = this.#timeline.at(this.#stamp);
    this.#overlay.paint(this.#scene, { ...(this.details?.look ?? PLAIN), places: this.camera });
    if (this.#scene?.record === earlier) return;
    this.#shape();
    this.#showState();
  }

  #onFrame = (_, metadata) => {
    this.video.requestVideoFrameCallback(this.#onFrame);
    this.#stamp = this.#stampOf(metadata);
    this.paint();
    const frame = this.#timeline.frame(this.#stamp);
    if (frame) this.#freshness.shown(frame); // The black frame that ends a track has none.
    if (!this.#parts.cover.hidden) this.#showState();
  };

  #showState() {
    const { state, reason, blind, people } = this.#status;
    const parts = this.#parts;
    const working = blind || MAY_HAVE_VIDEO.has(state);
    const playing = working && this.#freshness.isLive;
    const waiting = !playing && (blind || state === "live" || state === "obscured");
    const { label, tone } = describe(waiting && this.wish ? { state: "waiting" } : this.#status);
    this.element.dataset.tone = tone;
    parts.cover.hidden = playing;
    parts.cover.classList.toggle("busy", working && state !== "unreachable" && !this.#problem);
    setText(parts.heading, waiting ? "Waiting for video" : label);
    setText(parts.reason, (working && this.#problem) || reason);
    setText(parts.state, label);
    parts.state.title = reason;
    // The picture is a little behind live, and the count should agree with the picture.
    const record = playing && people !== null && !this.#scene?.record.unknown && this.#scene?.record;
    const count = record ? record.people.length : people;
    setText(parts.people, count === null ? "Count unknown" : plural(count, "person", "people"));
    parts.people.classList.toggle("some", count > 0);
    const behindS = playing ? this.#freshness.behindS : null;
    setText(parts.delay, playing ? seconds(behindS) : "");
    this.details?.show({ ...this.#status, latency_s: behindS }, record ? record.people : null);
  }

  /** Records know the picture's true shape; a substream or odd pixels may distort the video's. */
  #shape() {
    const { width, height } = this.#scene?.record ?? {};
    const aspect = width / height || this.video.videoWidth / this.video.videoHeight;
    if (aspect) this.element.style.setProperty("--aspect", aspect);
  }

  #resize() {
    const { canvas } = this.#parts;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.paint();
  }

  #pick({ offsetX, offsetY }) {
    if (!this.details || !this.#scene) return;
    const { record, people } = this.#scene;
    const scale = record.width / this.#parts.canvas.clientWidth;
    const [x, y, slack] = [offsetX * scale, offsetY * scale, TOUCH_SLACK_PX * scale];
    const off = ({ box }) => [x - box[0] - box[2] / 2, y - box[1] - box[3] / 2].map(Math.abs);
    const under = people.filter((p) => off(p).every((far, i) => far < p.box[2 + i] / 2 + slack));
    under.sort((a, b) => Math.hypot(...off(a)) - Math.hypot(...off(b)));
    this.details.select(under[0] ?? null);
  }
}

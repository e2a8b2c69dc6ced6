// One camera: its video, the overlay on it, and its state.

import { h, plural, setText } from "../dom.js";
import { describe, seconds } from "../states.js";
import { Overlay } from "./overlay.js";
import { Timeline } from "./timeline.js";

const STALE_MS = 4000; // a picture older than this is covered, whatever the server says
const MAX_STALE_MS = 25_000; // for a stream whose frames are seconds apart
const SHOWS_VIDEO = new Set(["live", "obscured", "starting"]);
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
  #shownAt = null;
  #freshUntil = 0;
  #status = { state: "starting", reason: "", people: null, latency_s: null };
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
      delay: h("span", { class: "delay", title: "From a frame's arrival to its record" }),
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
    if (!this.onScreen || document.hidden) return null;
    const large = Boolean(this.details);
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
    if (message.stamps) this.#timeline.addStamps(message.stamps);
    else this.#timeline.addRecord(message);
    if (!this.#scene) this.paint(); // the frame may have overtaken what describes it
  }

  /** `problem` is why there can be no video, if that is known. */
  setStatus(status, problem) {
    this.#status = status;
    this.#problem = problem;
    this.#showState();
    if (this.video.paused && this.wish) this.video.play().catch(() => {}); // no source yet
  }

  paint() {
    const earlier = this.#scene?.record;
    this.#scene = this.#timeline.at(this.#stamp);
    this.#overlay.paint(this.#scene, { ...(this.details?.look ?? PLAIN), places: this.camera });
    if (this.#scene?.record === earlier) return;
    this.#shape();
    this.#showState();
  }

  #onFrame = (now, metadata) => {
    this.video.requestVideoFrameCallback(this.#onFrame);
    this.#stamp = this.#stampOf(metadata);
    this.paint();
    if (this.#stamp === undefined) return; // such as the black frame that ends a track
    const gap = now - (this.#shownAt ?? now);
    this.#freshUntil = now + Math.min(Math.max(2 * gap, STALE_MS), MAX_STALE_MS);
    this.#shownAt = now;
    if (!this.#parts.cover.hidden) this.#showState();
  };

  #showState() {
    const { state, reason, people, latency_s } = this.#status;
    const { label, tone } = describe(state);
    const parts = this.#parts;
    const working = SHOWS_VIDEO.has(state);
    const playing = working && performance.now() < this.#freshUntil;
    const waiting = working && state !== "starting";
    this.element.dataset.tone = tone;
    parts.cover.hidden = playing;
    parts.cover.classList.toggle("busy", working && !this.#problem);
    setText(parts.heading, waiting ? "Waiting for video" : label);
    setText(parts.reason, (working && this.#problem) || reason);
    setText(parts.state, label);
    parts.state.title = reason;
    // The picture is a little behind live, and the count should agree with the picture.
    const record = playing && people !== null && !this.#scene?.record.unknown && this.#scene?.record;
    const count = record ? record.people.length : people;
    setText(parts.people, count === null ? "Count unknown" : plural(count, "person", "people"));
    parts.people.classList.toggle("some", count > 0);
    setText(parts.delay, working && latency_s !== null ? seconds(latency_s) : "");
    this.details?.show(this.#status, record ? record.people : []);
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

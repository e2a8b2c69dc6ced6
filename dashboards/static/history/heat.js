// Where people have stood, painted over a camera's current picture.

import { api, h, setText } from "../dom.js";
import { duration } from "./words.js";

const RAMP = [[40, 90, 255, 0], [30, 170, 255, 150], [70, 220, 130, 185], [255, 215, 60, 210], [255, 70, 50, 230]];

export class HeatMap {
  #page;
  #query = "";
  #asked = "";
  #camera = h("select", { "aria-label": "Camera of the heat map", onchange: () => this.#fetch().catch(({ message }) => setText(this.#note, message)) });
  #picture = h("img", { alt: "", onload: () => this.#fit(), onerror: () => (this.#picture.hidden = true) });
  #canvas = h("canvas", { role: "img", "aria-label": "Where people have stood" });
  #frame = h("div", { class: "frame" }, this.#picture, this.#canvas);
  #note = h("p", { class: "muted" });

  constructor(page) {
    this.#page = page;
    this.element = h("section", { class: "card heat" },
      h("header", {}, h("h3", {}, "Heat map"), this.#camera), this.#frame, this.#note);
  }

  clear() {
    this.#asked = "";
    this.#canvas.width = 1;
    setText(this.#note, "");
    if (!Object.hasOwn(this.#page.cameras, this.#camera.value)) {
      this.#picture.hidden = true;
      this.#camera.replaceChildren();
    }
  }

  load(query) {
    const camera = query.get("camera");
    const names = [...new Set([...Object.keys(this.#page.cameras), camera].filter(Boolean))];
    const chosen = camera || this.#camera.value;
    this.#camera.replaceChildren(...names.map((name) => h("option", { value: name, selected: name === chosen }, name)));
    this.#query = new URLSearchParams([...query].filter(([name]) => ["since", "until"].includes(name)));
    return names.length && this.#fetch();
  }

  async #fetch() {
    const base = `api/cameras/${encodeURIComponent(this.#camera.value)}`;
    const path = (this.#asked = `${base}/heat?${this.#query}`);
    if (this.#picture.getAttribute("src") !== `${base}/snapshot.jpg` || this.#picture.hidden) {
      this.#picture.hidden = true; // rather none than another camera's
      this.#picture.src = `${base}/snapshot.jpg`;
    }
    const { seconds } = await api(path);
    if (path !== this.#asked) return;
    const total = seconds.flat().reduce((a, b) => a + b, 0);
    setText(this.#note, total ? `Where people stood, for ${duration(total)} in all.` : "Nobody was seen in this period.");
    paint(this.#canvas, seconds);
  }

  #fit() {
    this.#picture.hidden = false;
    this.#frame.style.aspectRatio = `${this.#picture.naturalWidth} / ${this.#picture.naturalHeight}`;
  }
}

function paint(canvas, seconds) {
  [canvas.width, canvas.height] = [seconds[0].length, seconds.length];
  const cells = blur(seconds).flat();
  const most = Math.max(...cells, 1e-9);
  const image = new ImageData(canvas.width, canvas.height);
  cells.forEach((value, index) => {
    // The square root keeps paths visible beside a place where someone stood for long.
    const at = Math.sqrt(value / most) * (RAMP.length - 1);
    const low = Math.min(Math.floor(at), RAMP.length - 2);
    image.data.set(RAMP[low].map((part, channel) => part + (RAMP[low + 1][channel] - part) * (at - low)), 4 * index);
  });
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function blur(grid) {
  const across = grid.map((row) => row.map((value, x) => 2 * value + (row[x - 1] ?? value) + (row[x + 1] ?? value)));
  return across.map((row, y) => row.map((value, x) => 2 * value + (across[y - 1] ?? row)[x] + (across[y + 1] ?? row)[x]));
}

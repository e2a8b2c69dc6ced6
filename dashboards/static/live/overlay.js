// Paints a scene on the canvas that lies over a tile's video.

import { find } from "./timeline.js";

const INK = "#06231c";
const PERSON = "#45d6b5";
const SELECTED = "#ffffff";
export const COLOURS = {
  people: PERSON,
  tracks: "#a5f3e0",
  zones: "#6cb6ff",
  crops: "#f5bf4f",
  segmentation: "#e879f9",
};
const EXPERT_COLOURS = ["#ff9f5a", "#b79cff", "#f7e463", "#ff7ba9", "#9be564"];
const LABEL_ROWS = [0, -1, 1, -2, 2, -3, 3];
const FADE_S = 1; // experts that look only now and then stay up this long

export const expertColour = (index) => EXPERT_COLOURS[index % EXPERT_COLOURS.length];

const patchImages = new WeakMap();

export class Overlay {
  #context;
  #blank = true;
  #labels = [];

  constructor(canvas) {
    this.#context = canvas.getContext("2d");
  }

  /** `layers` is a set of the names in COLOURS, and `expert:NAME`. */
  paint(scene, { layers, experts, places, selected, detailed }) {
    const context = this.#context;
    const { width, height } = context.canvas;
    if (!this.#blank) context.clearRect(0, 0, width, height);
    this.#blank = !detailed && !scene?.people.length;
    this.#labels = [];
    context.lineJoin = context.lineCap = "round";
    context.textBaseline = "middle";
    context.font = `600 ${11 * devicePixelRatio}px system-ui, sans-serif`;
    if (layers.has("zones")) this.#places(places, width, height);
    if (!scene) return;

    const [across, down] = [width / scene.record.width, height / scene.record.height];
    const place = ([x, y, w, h]) => [x * across, y * down, w * across, h * down];
    if (layers.has("segmentation")) this.#segmentation(scene, place);
    if (layers.has("crops")) {
      this.#pen(COLOURS.crops, 1.5, [4, 4]);
      // A frame between two looks has none of its own.
      const looked = scene.past.slice(-2).findLast((record) => record.layers);
      for (const crop of looked?.layers.crops ?? []) context.strokeRect(...place(crop));
    }
    experts.forEach((name, index) => {
      if (layers.has(`expert:${name}`)) this.#expert(scene, name, expertColour(index), place);
    });
    const chosenLast = (a, b) => (a.track === selected) - (b.track === selected);
    for (const person of scene.people.toSorted(chosenLast)) {
      if (layers.has("tracks")) this.#tail(scene, person, place);
      if (layers.has("people")) this.#person(person, place(person.box), selected, detailed);
    }
  }

  #pen(colour, width, dashes = []) {
    const context = this.#context;
    context.strokeStyle = context.fillStyle = colour;
    context.lineWidth = width * devicePixelRatio;
    context.setLineDash(dashes.map((length) => length * devicePixelRatio));
  }

  /** Strokes the path over a dark edge, which keeps it visible on a bright picture. */
  #outline(colour, dashes) {
    this.#pen("#0007", 3.5, dashes);
    this.#context.stroke();
    this.#pen(colour, 2, dashes);
    this.#context.stroke();
  }

  #person(person, box, selected, detailed) {
    const context = this.#context;
    const colour = person.track === selected ? SELECTED : PERSON;
    context.beginPath();
    context.roundRect(...box, 3 * devicePixelRatio);
    this.#outline(colour);
    const score = `${Math.round(person.score * 100)}%`;
    if (detailed) this.#label(`#${person.track}  ${score}`, box[0], box[1], colour);
  }

  /** Above the point, inside the canvas, and clear of the labels before it. */
  #label(text, x, y, colour) {
    const context = this.#context;
    const unit = devicePixelRatio;
    const [width, height] = [context.measureText(text).width + 8 * unit, 16 * unit];
    const left = Math.max(Math.min(x - unit, context.canvas.width - width), 0);
    const isFree = (top) => top >= 0 && !this.#labels.some((other) =>
      left < other.right && other.left < left + width && Math.abs(top - other.top) < height);
    const wanted = Math.max(y - height - 2 * unit, 0);
    const top = LABEL_ROWS.map((row) => wanted + row * (height + unit)).find(isFree) ?? wanted;
    this.#labels.push({ left, right: left + width, top });
    context.fillStyle = colour;
    context.fillRect(left, top, width, height);
    context.fillStyle = INK;
    context.fillText(text, left + 4 * unit, top + height / 2 + unit / 2);
  }

  #tail(scene, person, place) {
    const earlier = scene.past.map((record) => find(record, person.track)).filter(Boolean);
    const boxes = [...earlier, person].map(({ box }) => place(box));
    this.#path(boxes.map(([x, y, w, h]) => [x + w / 2, y + h]));
    this.#outline(COLOURS.tracks);
  }

  #expert(scene, name, colour, place) {
    const record = scene.past.findLast(({ layers }) => Object.hasOwn(layers?.experts ?? {}, name));
    if (!record) return;
    this.#pen(colour, 1.5);
    for (const [x, y, w, h, score] of record.layers.experts[name]) {
      this.#context.globalAlpha = fade(scene, record) * Math.min(0.25 + score, 1);
      this.#context.strokeRect(...place([x, y, w, h]));
    }
    this.#context.globalAlpha = 1;
  }

  #segmentation(scene, place) {
    const record = scene.past.findLast(({ layers }) => layers?.segmentation.length);
    if (!record) return;
    this.#context.globalAlpha = 0.7 * fade(scene, record);
    for (const patch of record.layers.segmentation) {
      if (!patchImages.has(patch)) patchImages.set(patch, patchImage(patch));
      this.#context.drawImage(patchImages.get(patch), ...place(patch.region));
    }
    this.#context.globalAlpha = 1;
  }

  #places({ zones, lines, masks }, width, height) {
    const context = this.#context;
    const kinds = [
      [masks, "#98a4b5", "#0008"],
      [zones, COLOURS.zones, `${COLOURS.zones}22`],
      [lines, COLOURS.zones, null],
    ];
    for (const [places, colour, fill] of kinds) {
      for (const [name, place] of Object.entries(places)) {
        const points = place.points.map(([x, y]) => [x * width, y * height]);
        this.#path(points);
        if (fill) {
          context.closePath();
          context.fillStyle = fill;
          context.fill();
        }
        this.#outline(colour, fill ? [] : [8, 8]);
        if (!fill) this.#arrow(...points, colour);
        this.#label(name, ...points.reduce((a, b) => (b[1] < a[1] ? b : a)), colour);
      }
    }
  }

  /** At the middle of a line, pointing the way that counts as `in`. */
  #arrow([x0, y0], [x1, y1], colour) {
    const scale = (9 * devicePixelRatio) / Math.hypot(x1 - x0, y1 - y0);
    const [dx, dy] = [(x1 - x0) * scale, (y1 - y0) * scale];
    const at = (along, out) =>
      [(x0 + x1) / 2 + along * dx + out * dy, (y0 + y1) / 2 + along * dy - out * dx];
    this.#path([at(-1, 1), at(0, 2), at(1, 1)]);
    this.#outline(colour);
  }

  #path(points) {
    this.#context.beginPath();
    for (const point of points) this.#context.lineTo(...point);
  }
}

const fade = (scene, record) => Math.min(Math.max(1 - (scene.pts - record.pts_s) / FADE_S, 0), 1);

function patchImage({ width, confidence }) {
  const values = Uint8Array.from(atob(confidence), (letter) => letter.charCodeAt(0));
  const image = new ImageData(width, values.length / width);
  values.forEach((value, index) => (image.data[4 * index + 3] = value));
  const canvas = new OffscreenCanvas(image.width, image.height);
  const context = canvas.getContext("2d");
  context.putImageData(image, 0, 0);
  context.globalCompositeOperation = "source-in";
  context.fillStyle = COLOURS.segmentation;
  context.fillRect(0, 0, image.width, image.height);
  return canvas;
}

// The surface over the picture on which zones, lines and masks are drawn and dragged.

import { h } from "../dom.js";

const SNAP_PX = 8; // to the picture's edge
const CLOSE_PX = 12; // to an outline's first corner
const NUDGE = 0.005;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const tidy = (value) => Math.round(Math.min(Math.max(value, 0), 1) * 1000) / 1000;
export const fewestPoints = (shape) => (shape.kind === "lines" ? 2 : 3);

/** A shape is {kind, name, points}, with `drawing` set until its last corner is placed. */
export class Drawing {
  #stage;
  #editor;
  #svg;
  #drag = null;
  #pointer = null;
  #resizes = new ResizeObserver(() => this.draw());

  /** `editor` has `shapes`, `selected`, `select(shape)`, `finish()` and `changed()`. */
  constructor(stage, editor) {
    [this.#stage, this.#editor] = [stage, editor];
    this.#svg = h("svg", {
      class: "drawing",
      onpointerdown: (event) => this.#press(event),
      onpointermove: (event) => this.#move(event),
      onpointerup: () => (this.#drag = null),
      onpointercancel: () => (this.#drag = null),
      onclick: (event) => event.stopPropagation(),
      ondblclick: (event) => this.#doubleClick(event),
    });
    stage.append(this.#svg);
    this.#resizes.observe(stage);
  }

  close() {
    this.#resizes.disconnect();
  }

  draw() {
    const { shapes, selected } = this.#editor;
    const focused = this.#svg.contains(document.activeElement) && document.activeElement.dataset.corner;
    this.#svg.classList.toggle("adding", Boolean(selected?.drawing));
    const order = [...shapes.filter((shape) => shape !== selected), ...(selected ? [selected] : [])];
    this.#svg.replaceChildren(...order.map((shape) => this.#figure(shape, shape === selected)));
    if (focused) this.#svg.querySelector(`[data-corner="${focused}"]`)?.focus();
  }

  #figure(shape, selected) {
    const corners = shape.points.map((point) => this.#pixels(point));
    const path = shape.drawing && this.#pointer ? [...corners, this.#pixels(this.#pointer)] : corners;
    const grab = (corner) => (event) => this.#grab(event, shape, corner);
    const line = shape.kind === "lines";
    const parts = [
      line && h("polyline", { class: "reach", points: path.join(" "), onpointerdown: grab(null) }),
      h(line || shape.drawing ? "polyline" : "polygon", { class: "outline", points: path.join(" "), onpointerdown: grab(null) }),
    ];
    if (!shape.drawing) parts.push(this.#labels(shape, corners));
    if (selected && !shape.drawing && !line) {
      parts.push(corners.map(([x, y], index) => {
        const [nextX, nextY] = corners[(index + 1) % corners.length];
        return h("circle", { class: "between", cx: (x + nextX) / 2, cy: (y + nextY) / 2, r: 4, onpointerdown: (event) => {
          shape.points.splice(index + 1, 0, this.#point(event));
          this.#grab(event, shape, index + 1);
        } });
      }));
    }
    if (selected) {
      parts.push(corners.map(([cx, cy], index) => h("circle", {
        class: "corner", cx, cy, r: 6, tabindex: 0, "data-corner": index, role: "button",
        "aria-label": `Corner ${index + 1}: arrow keys move it, Delete removes it`,
        onpointerdown: grab(index), onkeydown: (event) => this.#key(event, shape, index),
      })));
    }
    return h("g", { class: `${shape.kind}${selected ? " selected" : ""}` }, parts);
  }

  #labels(shape, corners) {
    const [x, y] = [0, 1].map((axis) => corners.reduce((sum, corner) => sum + corner[axis], 0) / corners.length);
    if (shape.kind !== "lines") return h("text", { x, y }, shape.name);
    const [dx, dy] = [0, 1].map((axis) => corners[1][axis] - corners[0][axis]);
    const [nx, ny] = [dy, -dx].map((part) => part / (Math.hypot(dx, dy) || 1));
    const at = (across, along = 0) => [x + nx * across - ny * along, y + ny * across + nx * along];
    const text = ([left, top], words) => h("text", { x: left, y: top }, words);
    return [
      h("path", { class: "arrow", d: `M${at(-16)}L${at(22)}M${at(14, -6)}L${at(22)}L${at(14, 6)}` }),
      text(at(36), "in"),
      text([corners[0][0] + dx / 4, corners[0][1] + dy / 4], shape.name),
    ];
  }

  #press(event) {
    const shape = this.#editor.selected;
    if (!shape?.drawing) return this.#editor.select(null);
    const point = this.#point(event);
    const near = (other) => Math.hypot(...this.#pixels([point[0] - other[0], point[1] - other[1]])) < CLOSE_PX;
    const repeats = shape.points.length && (near(shape.points[0]) || near(shape.points.at(-1)));
    if (!repeats) shape.points.push(point);
    const done = shape.points.length >= fewestPoints(shape) && (repeats || shape.kind === "lines");
    return done ? this.#editor.finish() : this.#editor.changed();
  }

  #grab(event, shape, corner) {
    if (this.#editor.selected?.drawing) return; // the press places a corner
    event.stopPropagation();
    this.#drag = { shape, corner, from: this.#point(event, 0), points: structuredClone(shape.points) };
    this.#svg.setPointerCapture(event.pointerId);
    this.#editor.select(shape);
  }

  #move(event) {
    this.#pointer = event.pointerType === "touch" ? null : this.#point(event);
    if (this.#drag) {
      const { shape, corner, from, points } = this.#drag;
      const to = this.#point(event, 0);
      const shift = [0, 1].map((axis) => {
        const values = points.map((point) => point[axis]);
        return Math.min(Math.max(to[axis] - from[axis], -Math.min(...values)), 1 - Math.max(...values));
      });
      if (corner === null) shape.points = points.map((point) => point.map((value, axis) => tidy(value + shift[axis])));
      else shape.points[corner] = this.#point(event);
    }
    if (this.#drag || this.#editor.selected?.drawing) this.draw();
  }

  #doubleClick(event) {
    event.stopPropagation();
    const corner = document.elementFromPoint(event.clientX, event.clientY)?.dataset.corner;
    if (corner && event.timeStamp - this.#editor.finishedAt > 500) this.#removeCorner(this.#editor.selected, corner);
  }

  #key(event, shape, corner) {
    if (event.key in ARROWS) {
      shape.points[corner] = shape.points[corner].map((value, axis) => tidy(value + NUDGE * ARROWS[event.key][axis]));
      this.draw();
    } else if (event.key === "Delete" || event.key === "Backspace") this.#removeCorner(shape, corner);
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  #removeCorner(shape, corner) {
    if (shape.points.length > fewestPoints(shape)) shape.points.splice(corner, 1);
    this.draw();
  }

  #point({ clientX, clientY }, snap = SNAP_PX) {
    const { left, top, width, height } = this.#stage.getBoundingClientRect();
    return [[clientX - left, width], [clientY - top, height]].map(([at, size]) =>
      at < snap ? 0 : at > size - snap ? 1 : tidy(at / size));
  }

  #pixels([x, y]) {
    return [x * this.#stage.clientWidth, y * this.#stage.clientHeight];
  }
}

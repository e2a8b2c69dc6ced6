// A dialog that sets a camera's `floor` points: click a spot in its picture, then on the plan.

import { api, h, setText, tell } from "../dom.js";

const FEWEST = 4;
const rounded = (value, digits) => Number(value.toFixed(digits));

export class FloorEditor {
  #camera;
  #plan;
  #points; // each is [picture x, y, metres x, y], and the metres are null until they are given
  #picture;
  #planImage;
  #rows = h("tbody");
  #advice = h("p", { class: "muted", role: "status" });
  #problem = h("p", { class: "problem", role: "alert" });
  #dialog;

  constructor(camera, plan, saved) {
    [this.#camera, this.#plan] = [camera.name, plan?.image ? plan : null];
    this.#points = camera.floor.map((point) => [...point]);
    this.#picture = this.#surface(`api/cameras/${encodeURIComponent(camera.name)}/snapshot.jpg`, `The picture of ${camera.name}`, (x, y) => this.#pick(x, y));
    this.#planImage = this.#plan && this.#surface(plan.image, "The plan", (x, y) => this.#place(x * plan.width_m, y * plan.height_m));
    this.#dialog = h("dialog", { class: "floor-editor", "aria-label": "Floor points", onclose: () => this.#dialog.remove() },
      h("h2", {}, `Floor points of ${camera.name}`), this.#advice,
      h("div", { class: "surfaces" }, this.#picture, this.#planImage),
      h("table", {}, h("thead", {}, h("tr", {}, ["Point", "Metres right", "Metres down", ""].map((name) => h("th", {}, name)))), this.#rows),
      this.#problem,
      h("div", { class: "buttons" },
        h("button", { onclick: () => this.#dialog.close() }, "Cancel"),
        h("button", { class: "primary", onclick: () => this.#save().then(saved, ({ message }) => setText(this.#problem, message)) }, "Save")));
    document.body.append(this.#dialog);
    this.#draw();
    this.#dialog.showModal();
  }

  #surface(src, alt, clicked) {
    const onclick = ({ target, clientX, clientY }) => {
      const { left, top, width, height } = target.getBoundingClientRect();
      clicked(...[(clientX - left) / width, (clientY - top) / height].map((share) => Math.min(Math.max(share, 0), 1)));
      this.#draw();
    };
    const onerror = () => setText(this.#problem, `${alt} could not be loaded. Check that it is there, and open this again.`);
    return h("div", { class: "surface" }, h("img", { src, alt, onclick, onerror, draggable: "false" }));
  }

  get #unplaced() {
    return this.#points.find((point) => point.includes(null));
  }

  #pick(x, y) {
    const point = (this.#plan && this.#unplaced) || this.#points[this.#points.push([0, 0, null, null]) - 1];
    point.splice(0, 2, rounded(x, 3), rounded(y, 3));
  }

  #place(x, y) {
    this.#unplaced?.splice(2, 2, rounded(x, 2), rounded(y, 2));
  }

  #draw() {
    const metres = (point, index, number) => h("td", {}, h("input", {
      type: "number", step: "any", value: point[index], "aria-label": `Point ${number}, metres ${index === 2 ? "right" : "down"}`,
      oninput: ({ target }) => ((point[index] = target.value === "" ? null : target.valueAsNumber), this.#mark()),
    }));
    this.#rows.replaceChildren(...this.#points.map((point, index) => h("tr", {},
      h("td", {}, `${index + 1}`), metres(point, 2, index + 1), metres(point, 3, index + 1),
      h("td", {}, h("button", { class: "quiet", "aria-label": `Remove point ${index + 1}`, onclick: () => (this.#points.splice(index, 1), this.#draw()) }, "✕")))));
    this.#mark();
  }

  #mark() {
    const mark = (surface, place) => surface.replaceChildren(surface.firstChild, ...this.#points.flatMap((point, index) => {
      const at = place(point);
      if (!at) return [];
      const pin = h("span", { class: "pin" }, `${index + 1}`);
      [pin.style.left, pin.style.top] = at.map((share) => `${100 * share}%`);
      return [pin];
    }));
    mark(this.#picture, ([x, y]) => [x, y]);
    if (this.#plan) mark(this.#planImage, ([, , x, y]) => x !== null && y !== null && [x / this.#plan.width_m, y / this.#plan.height_m]);
    const more = FEWEST - this.#points.length;
    const place = this.#plan ? "Now click the same spot on the plan, or type its metres." : "Type that spot's metres, from the same corner for every camera.";
    const pick = more > 0 ? `Click a spot on the floor in the picture. It needs ${more} more, far apart.` : "Save, or add more spots for a closer fit.";
    setText(this.#advice, this.#unplaced ? place : pick);
  }

  async #save() {
    if (this.#unplaced) throw new Error(`Point ${this.#points.indexOf(this.#unplaced) + 1} has no metres. Give them, or remove it.`);
    await api(`api/cameras/${encodeURIComponent(this.#camera)}/places`, { method: "PATCH", body: { floor: this.#points } });
    this.#dialog.close();
    tell(`Saved the floor points of ${this.#camera}.`);
  }
}

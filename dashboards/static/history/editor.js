// Edits one camera's zones, lines and masks, and saves them in topology.yaml.

import { api, h, setText, tell } from "../dom.js";
import { Drawing, fewestPoints } from "./drawing.js";

const KINDS = {
  zones: { word: "zone", hint: "People whose feet are inside are counted here." },
  lines: { word: "line", hint: "People whose feet cross along the arrow count as in, the others as out." },
  masks: { word: "mask", hint: "People whose feet are inside are ignored. Include the foot of the thing to hide." },
};
const FIELDS = { points: "the corners", dwell_s: "the stay", hours: "the hours", "[key]": "the name" };

/** Resolves when the user has saved or cancelled. */
export function editPlaces(stage, panel, camera, page) {
  return new Promise((resolve) => new Editor(stage, panel, camera, page, resolve));
}

class Editor {
  selected = null;
  finishedAt = 0;
  #camera;
  #before;
  #done;
  #drawing;
  #list = h("div", { class: "shapes" });
  #form = h("div", { class: "fields" });
  #problem = h("p", { class: "problem", role: "alert" });
  #save = h("button", { class: "primary", onclick: () => this.#submit() }, "Save");

  constructor(stage, panel, camera, page, resolve) {
    const places = page.cameras[camera];
    this.#camera = camera;
    this.shapes = Object.keys(KINDS).flatMap((kind) =>
      Object.entries(places[kind]).map(([name, place]) => ({ ...structuredClone(place), kind, name })));
    this.#before = structuredClone(this.shapes);
    this.#drawing = new Drawing(stage, this);
    const listening = new AbortController();
    const { signal } = listening;
    const { mayLeave } = page;
    const unsaved = () => JSON.stringify(this.shapes) !== JSON.stringify(this.#before);
    addEventListener("keydown", (event) => (panel.isConnected ? this.#key(event) : this.#done()), { capture: true, signal });
    addEventListener("beforeunload", (event) => unsaved() && event.preventDefault(), { signal });
    page.mayLeave = () => {
      const may = !panel.isConnected || !unsaved() || confirm("Leave without saving the drawing?");
      if (may) this.#done();
      return may;
    };
    this.#done = () => {
      listening.abort();
      page.mayLeave = mayLeave;
      this.#drawing.close();
      resolve();
    };
    const adders = Object.entries(KINDS).map(([kind, { word }]) =>
      h("button", { "data-place": kind, "aria-label": `Add a ${word}`, onclick: () => this.#add(kind) }, `+ ${word[0].toUpperCase()}${word.slice(1)}`));
    panel.append(h("div", { class: "places" },
      h("h3", {}, "Zones, lines and masks"), h("div", { class: "buttons" }, adders), this.#list, this.#form, this.#problem,
      h("div", { class: "buttons" }, h("button", { onclick: this.#done }, "Cancel"), this.#save)));
    this.changed();
    adders[0].focus({ preventScroll: true });
  }

  select(shape) {
    if (this.selected?.drawing && shape !== this.selected) this.finish();
    this.selected = shape;
    this.changed();
  }

  /** Ends the shape that is being drawn, or drops it if it has too few corners. */
  finish() {
    const shape = this.selected;
    delete shape.drawing;
    this.finishedAt = performance.now();
    if (shape.points.length < fewestPoints(shape)) this.#remove(shape);
    else this.changed();
  }

  changed() {
    this.#drawing.draw();
    this.#drawList();
    this.#form.replaceChildren(...this.#fields(this.selected).filter(Boolean));
  }

  #drawList() {
    this.#list.replaceChildren(...this.shapes.map((shape) =>
      h("button", { "data-place": shape.kind, "aria-pressed": String(shape === this.selected), onclick: () => this.select(shape) },
        h("span", {}, shape.name), h("span", { class: "muted" }, KINDS[shape.kind].word))));
  }

  #fields(shape) {
    const hint = (words) => h("p", { class: "muted" }, words);
    if (!shape) return [hint(this.shapes.length ? "Choose one to change it, or add another." : "Add a zone to count people in, a line to count them across, or a mask to ignore a place.")];
    if (shape.drawing && shape.kind === "lines") return [hint("Click the picture at each end of the line, on the ground.")];
    if (shape.drawing) {
      return [hint("Click the picture at each corner, on the ground. End on the first corner."),
        h("button", { disabled: shape.points.length < fewestPoints(shape), onclick: () => this.finish() }, "Close the outline")];
    }
    const field = (label, attributes, take) => h("label", {}, label, h("input", { ...attributes, oninput: ({ target }) => {
      take(target.value);
      this.#drawing.draw();
      this.#drawList();
    } }));
    const zone = shape.kind === "zones";
    return [
      field("Name", { value: shape.name, maxlength: 100 }, (text) => (shape.name = text.trim())),
      zone && field("Report a stay of (seconds)", { value: shape.dwell_s, inputmode: "decimal", placeholder: "never" },
        (text) => (shape.dwell_s = text.trim() || null)),
      zone && field("Hours, such as mon-fri 18:00-08:00; sat-sun", { value: shape.hours?.join("; "), placeholder: "always" },
        (text) => (shape.hours = text.split(";").map((period) => period.trim()).filter(Boolean))),
      hint(KINDS[shape.kind].hint),
      h("div", { class: "buttons" },
        shape.kind === "lines" && h("button", { onclick: () => (shape.points.reverse(), this.#drawing.draw()) }, "Swap in and out"),
        h("button", { class: "danger", onclick: () => this.#remove(shape) }, "Remove")),
    ];
  }

  #add(kind) {
    this.select(null);
    let number = 1;
    while (this.shapes.some(({ name }) => name === `${KINDS[kind].word}-${number}`)) number++;
    this.shapes.push({ kind, name: `${KINDS[kind].word}-${number}`, points: [], drawing: true });
    this.select(this.shapes.at(-1));
  }

  #remove(shape) {
    this.shapes = this.shapes.filter((other) => other !== shape);
    this.selected = null;
    this.changed();
  }

  #key(event) {
    if (!this.selected?.drawing || !["Enter", "Escape"].includes(event.key)) return;
    event.preventDefault();
    event.stopPropagation();
    if (event.key === "Enter") this.finish();
    else this.#remove(this.selected);
  }

  /** Only what was changed here, and what it `was`, so that nobody else's edit is overwritten. */
  #edits() {
    const byKind = () => Object.fromEntries(Object.keys(KINDS).map((kind) => [kind, Object.create(null)]));
    const [edits, was] = [byKind(), byKind()];
    for (const { kind, name } of this.#before) edits[kind][name] = null;
    for (const shape of this.shapes) {
      const { kind, name, ...place } = shape;
      if (!name) throw new Error(`A ${KINDS[kind].word} has no name. Give it one.`);
      if (this.shapes.some((other) => other !== shape && other.name === name && (other.kind === "masks") === (kind === "masks"))) {
        throw new Error(`Two places are called ${name}. Rename one.`);
      }
      if (this.#before.some((old) => JSON.stringify(old) === JSON.stringify(shape))) delete edits[kind][name];
      else edits[kind][name] = place;
    }
    for (const kind in edits) for (const name in edits[kind]) was[kind][name] = null;
    for (const { kind, name, ...place } of this.#before) if (name in was[kind]) was[kind][name] = place;
    return { ...edits, was };
  }

  async #submit() {
    const shape = this.selected;
    if (shape?.drawing && shape.points.length < fewestPoints(shape)) {
      return setText(this.#problem, `${shape.name} needs ${fewestPoints(shape)} points. Click the picture, or press Escape to drop it.`);
    }
    if (shape?.drawing) this.finish();
    this.#save.disabled = true;
    try {
      await api(`api/cameras/${encodeURIComponent(this.#camera)}/places`, { method: "PATCH", body: this.#edits() });
      this.#done();
      tell("Saved.");
    } catch (error) {
      const field = /^(?:zones|lines|masks)\.(.*)\.(points|dwell_s|hours|\[key\])[.\d]*:/;
      setText(this.#problem, error.message.replace(field, (_, name, key) => `${name}, ${FIELDS[key]}:`));
      this.#save.disabled = false;
    }
  }
}

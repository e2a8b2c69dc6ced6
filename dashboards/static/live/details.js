// The large view's side panel: the camera's figures, the layers, and the people in view.

import { h, save, setText, tell } from "../dom.js";
import { SwitchList } from "../history/switches.js";
import { seconds } from "../states.js";
import { COLOURS, expertColour } from "./overlay.js";
import { PeopleList } from "./people.js";

const LAYERS = [
  ["people", "People"],
  ["tracks", "Tracks"],
  ["zones", "Zones"],
  ["crops", "Crops"],
  ["segmentation", "Segmentation"],
];
const IN_EVERY_RECORD = new Set(["people", "tracks", "zones"]);
const TRANSPORTS = { webrtc: "WebRTC", http: "HTTP" };

export class Details {
  editing = false;
  transport = "webrtc";
  #page;
  #actions;
  #tile = null;
  #layers = new Set(["people", "zones"]);
  #experts = [];
  #people = new PeopleList(() => this.#tile?.paint());
  #layerList = h("div", { class: "layer-list" });
  #doubtHint = h("small", { class: "muted", hidden: true },
    "A pool that looks only on doubt shows for a second each time it is asked.");
  #figures = { fps: h("dd"), delay: h("dd"), transport: h("dd") };
  #editor = h("div", { class: "card", hidden: true });
  #edit = h("button", { onclick: () => this.#editPlaces().catch(() => tell("Passerby is not answering.")) }, "Edit zones");
  #cameraSwitches;
  #body;

  constructor(page, actions) {
    this.#page = page;
    this.#actions = actions;
    this.#cameraSwitches = new SwitchList(page, (name) => name === this.#tile?.name);
    const figure = (label, value) => h("div", {}, h("dt", {}, label), value);
    const step = (by, label, sign) =>
      h("button", { "aria-label": label, title: label, onclick: () => actions.step(by) }, sign);
    const full = document.fullscreenEnabled;
    this.#body = h("div", { class: "stack" },
      h("div", { class: "row" },
        h("a", { class: "button back", href: "#" }, "All cameras"),
        step(-1, "Previous camera", "←"), step(1, "Next camera", "→")),
      this.#people.element,
      h("dl", { class: "card figures" },
        figure("Analysed", this.#figures.fps),
        figure("Delay", this.#figures.delay),
        figure("Video by", this.#figures.transport)),
      h("section", { class: "card stack layers" }, h("h3", {}, "Layers"), this.#layerList,
        this.#doubtHint),
      h("div", { class: "row actions" },
        h("button", { onclick: () => this.#snapshot() }, "Snapshot"),
        full && h("button", { onclick: actions.fullScreen }, "Full screen"),
        this.#edit),
      this.#cameraSwitches.element);
    this.element = h("aside", { class: "details", hidden: true }, this.#body, this.#editor);
  }

  /** What the tile should paint. */
  get look() {
    const layers = this.editing ? new Set(["people"]) : this.#layers;
    return { layers, experts: this.#experts, selected: this.#people.selected, detailed: true };
  }

  get needsLayers() {
    return [...this.#layers].some((layer) => !IN_EVERY_RECORD.has(layer));
  }

  setSite(site) {
    this.#edit.hidden = !site.admin;
    this.#people.setSite(site);
    this.#refreshSwitches();
    if (site.experts.join("\n") === this.#experts.join("\n")) return;
    this.#experts = site.experts;
    this.#layerList.replaceChildren(
      ...LAYERS.map(([layer, label]) => this.#checkbox(layer, label, COLOURS[layer])),
      h("h3", {}, "Each expert's boxes"),
      ...site.experts.map((name, i) => this.#checkbox(`expert:${name}`, name, expertColour(i))),
    );
  }

  /** Moves to another tile, or with null closes. */
  open(tile) {
    if (tile === this.#tile) return;
    const left = this.#tile;
    if (left) left.details = null;
    left?.paint();
    this.#stopEditing();
    this.#tile = tile;
    this.element.hidden = !tile;
    this.#people.clear();
    if (!tile) return;
    tile.details = this;
    tile.paint();
    this.#refreshSwitches();
  }

  /** `people` is null when it is not known who is in view. */
  show(status, people) {
    setText(this.#figures.fps, status.fps === undefined ? "–" : `${status.fps.toFixed(1)} fps`);
    setText(this.#figures.delay, seconds(status.latency_s));
    setText(this.#figures.transport, TRANSPORTS[this.transport] ?? "–");
    this.#people.show(people);
  }

  select(person) {
    this.#people.select(person);
  }

  async #snapshot() {
    const { name } = this.#tile;
    try {
      const { picture, time } = await this.#tile.snapshot();
      save(picture, `${name} ${this.#page.clock.forFileName(time)}.jpg`);
    } catch (error) {
      tell(error.message);
    }
  }

  #refreshSwitches() {
    if (this.#tile) this.#cameraSwitches.refresh().catch(() => {}); // the banner reports it
  }

  #checkbox(layer, label, colour) {
    const box = h("input", { type: "checkbox", checked: this.#layers.has(layer) });
    box.style.accentColor = colour;
    box.onchange = () => {
      this.#layers[box.checked ? "add" : "delete"](layer);
      this.#doubtHint.hidden = !this.needsLayers;
      this.#tile.paint();
      this.#actions.changed();
    };
    return h("label", {}, box, h("span", {}, label));
  }

  async #editPlaces() {
    const { editPlaces } = await import("../history/editor.js");
    await this.#actions.reloadSite();
    const [stage, panel] = [h("div", { class: "editor" }), h("div")];
    this.#tile.stage.append(stage);
    this.#editor.replaceChildren(panel);
    this.#setEditing(true);
    try {
      await editPlaces(stage, panel, this.#tile.name, this.#page);
    } finally {
      if (stage.isConnected) this.#stopEditing();
      this.#edit.focus();
    }
    await this.#actions.reloadSite();
  }

  #stopEditing() {
    this.#tile?.stage.querySelector(".editor")?.remove();
    this.#editor.replaceChildren();
    this.#setEditing(false);
  }

  #setEditing(editing) {
    this.editing = this.#body.hidden = editing;
    this.#editor.hidden = !editing;
  }
}

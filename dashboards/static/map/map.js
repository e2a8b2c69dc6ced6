// The Map tab: the site's counts, where people are, and how the cameras lie to each other.

import { api, h, setText, sleep } from "../dom.js";
import { peopleNow, whyAtLeast } from "./count.js";
import { FloorEditor } from "./floor-editor.js";
import { FloorPlan, cameraHue } from "./floor-plan.js";

const POLL_MS = 400;
const LINES_MS = 4000;
const STALE_MS = 2500; // older dots are taken away, even while a request is under way

export class SiteMap {
  #root;
  #page;
  #edited;
  #latest = { map: null, at: 0 };
  #failure = "";
  #listed = "";
  #plan = new FloorPlan();
  #note = h("p", { class: "muted note", role: "status" });
  #now = h("b");
  #today = h("b");
  #bound = h("p", { class: "bound" });
  #cameras = h("ul");
  #lines = h("tbody");
  #linesCard = h("section", { class: "card", hidden: true }, h("h3", {}, "Lines today"),
    h("table", {}, h("thead", {}, h("tr", {}, ["Line", "In", "Out", "In minus out"].map((name) => h("th", {}, name)))), this.#lines));

  constructor(root, page, edited) {
    [this.#root, this.#page, this.#edited] = [root, page, edited];
    root.append(h("div", { class: "site-map" },
      h("section", { class: "card totals" }, h("div", {}, h("h3", {}, "Now"), this.#now), h("div", {}, h("h3", {}, "Different people today"), this.#today), this.#bound),
      h("section", { class: "card ground" }, this.#plan.element, this.#note),
      h("div", { class: "lists" }, this.#linesCard, h("section", { class: "card" }, h("h3", {}, "Cameras"), this.#cameras))));
    this.#repeat(POLL_MS, () => this.#loadMap());
    this.#repeat(LINES_MS, () => this.#loadLines());
  }

  /** Is called several times a second, with null if the status is old. */
  setStatus(status) {
    if (this.#root.hidden) return;
    setText(this.#now, status && this.#page.reidentify ? peopleNow(status) : "–");
    setText(this.#today, status?.people_today?.toLocaleString() ?? "–");
    setText(this.#bound, status ? whyAtLeast(status) : "");
    this.#draw();
  }

  async #repeat(everyMs, load) {
    for (;;) {
      const isShown = !(this.#root.hidden || document.hidden);
      if (isShown) await load();
      await sleep(isShown ? everyMs : POLL_MS);
    }
  }

  async #loadMap() {
    const at = Date.now();
    try {
      [this.#latest, this.#failure] = [{ map: await api("api/map"), at }, ""];
    } catch (error) {
      [this.#latest, this.#failure] = [{ map: null, at }, error.message];
    }
    this.#draw();
  }

  async #loadLines() {
    const lines = Object.values(this.#page.cameras).flatMap(({ name, lines }) => Object.keys(lines).map((line) => [name, line]));
    const rows = [];
    for (const [camera, zone] of lines) {
      const reply = await api(`api/counts?${new URLSearchParams({ camera, zone, kind: "crossing", since: "today" })}`).catch(() => null);
      const [ins, outs] = ["in", "out"].map((way) => reply?.hours.reduce((sum, hour) => sum + hour[way], 0));
      const figures = [ins, outs, ins - outs].map((figure) => h("td", {}, reply ? figure.toLocaleString() : "unknown"));
      rows.push(h("tr", {}, h("td", {}, zone, h("span", { class: "muted" }, ` ${camera}`)), figures));
    }
    this.#lines.replaceChildren(...rows);
    this.#linesCard.hidden = !rows.length;
  }

  #draw() {
    const map = Date.now() - this.#latest.at < STALE_MS ? this.#latest.map : null;
    this.#plan.draw(map);
    setText(this.#note, map ? noteOn(map) : this.#failure || "Waiting for Passerby…");
    const state = JSON.stringify([map?.cameras, this.#page.admin], (key, value) => (key === "footprint" ? Boolean(value) : value));
    if (map && state !== this.#listed) {
      this.#listed = state;
      this.#cameras.replaceChildren(...Object.entries(map.cameras).map(([name, camera], index) => this.#row(name, camera, index)));
    }
  }

  #row(name, { footprint, measured, overlaps, seeing }, index) {
    const swatch = h("span", { class: "swatch" });
    swatch.style.background = `hsl(${cameraHue(index)} 70% 60%)`;
    const facts = [!seeing && "cannot see", measured && "in metres", overlaps.length && `overlaps ${overlaps.join(", ")}`].filter(Boolean);
    const edit = () => new FloorEditor(this.#page.cameras[name], this.#latest.map?.plan, this.#edited);
    return h("li", {}, swatch,
      h("span", {}, h("a", { href: `#camera/${encodeURIComponent(name)}` }, name),
        h("span", { class: "muted" }, facts.join(" · ") || (footprint ? "no overlap found" : "waiting for someone to walk by"))),
      this.#page.admin && h("button", { class: "quiet", "aria-label": `Floor points of ${name}`, onclick: edit }, "Floor points"));
  }
}

function noteOn({ plan, cameras }) {
  const placed = Object.values(cameras).filter(({ footprint }) => footprint);
  if (plan?.problem) return plan.problem;
  if (!placed.length) return "Each camera appears here once someone has walked through its view.";
  if (placed.every(({ measured }) => measured)) return "";
  return plan
    ? "Cameras beside the plan need floor points to be placed on it."
    : "Learnt from people's walking. Sizes are rough, and cameras that do not overlap are drawn side by side.";
}

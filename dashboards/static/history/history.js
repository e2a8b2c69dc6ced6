// The History tab. Its address holds the filters and the open event, and the views follow that.

import { api, h, save, setText } from "../dom.js";
import { Chart } from "./chart.js";
import { Filters } from "./filters.js";
import { HeatMap } from "./heat.js";
import { EventPlayer } from "./player.js";
import { SwitchList } from "./switches.js";
import { Timeline } from "./timeline.js";

const REFRESH_MS = 4000;

export class History {
  #root;
  #filters;
  #chart;
  #timeline;
  #player;
  #heat;
  #switches;
  #side;
  #problem = h("p", { class: "problem", role: "alert" });
  #shown = null; // the query that the views are showing

  constructor(root, page) {
    const open = (event) => this.#filters.go({ event: event?.id }, { replace: Boolean(this.#filters.event) });
    this.#root = root;
    this.#filters = new Filters(page.clock, () => this.#export());
    this.#chart = new Chart(page.clock, (bar) => this.#filters.narrow(bar));
    this.#timeline = new Timeline(page.clock, open);
    this.#player = new EventPlayer(page, {
      open,
      find: (id) => this.#timeline.find(id),
      changed: (event, deleted) => (this.#timeline.update(event, deleted), this.#refresh()),
    });
    this.#heat = new HeatMap(page);
    this.#switches = new SwitchList(page);
    this.#side = h("details", { class: "side", open: matchMedia("(min-width: 1000px)").matches, ontoggle: () => this.#refresh(true) },
      h("summary", {}, "Heat map and switches"), this.#heat.element, this.#switches.element);
    root.append(h("div", { class: "history" },
      this.#filters.element, this.#problem, this.#chart.element, this.#side, this.#timeline.element, this.#player.element));
    setInterval(() => document.hidden || this.#refresh(), REFRESH_MS);
  }

  /** Shows what the address asks for. */
  follow() {
    if (this.#root.hidden) {
      this.#shown = null;
      return this.#player.show(null);
    }
    this.#filters.read();
    this.#player.show(this.#filters.event);
    if (`${this.#filters.listed}` === this.#shown) return;
    this.#shown = `${this.#filters.listed}`;
    this.#timeline.reset(this.#shown);
    this.#chart.reset(this.#filters.whole);
    this.#heat.clear();
    this.#refresh(true);
  }

  /** Forgets all that it has fetched, as it must when the caller may see other cameras. */
  startAfresh() {
    this.#shown = null;
    this.#chart.reset(null);
    this.#player.show(null);
    this.follow();
  }

  async #refresh(everything = false) {
    if (this.#shown === null) return;
    const [filters, asked, side] = [this.#filters, this.#shown, this.#side.open];
    const results = await Promise.allSettled([
      Promise.all([this.#chart.load(filters), this.#timeline.refresh()])
        .then(([since]) => asked === this.#shown && this.#timeline.dropBefore(since)),
      this.#player.refresh(),
      everything && filters.loadChoices(),
      side && this.#switches.refresh(),
      side && (everything || this.#problem.textContent) && this.#heat.load(filters.listed),
    ]);
    if (asked === this.#shown) this.#report(results.find(({ reason }) => reason)?.reason);
  }

  /** The browser saves the file by itself, so the site is asked first whether it would answer. */
  async #export() {
    try {
      await api(`api/events?${this.#shown}&limit=1`);
      save(`api/events.csv?${this.#shown}`, "events.csv");
    } catch (error) {
      this.#report(new Error(`Nothing was exported. ${error.message}`));
    }
  }

  #report(error) {
    setText(this.#problem, error?.message ?? "");
    this.#root.classList.toggle("stale", Boolean(error));
  }
}

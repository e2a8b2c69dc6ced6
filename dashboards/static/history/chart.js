// Counts by hour, or by day over a long period. A bar narrows the timeline to its own span.

import { api, h } from "../dom.js";

const HOUR_MS = 3600000;
const AHEAD_MS = 48 * HOUR_MS; // a recording's events run on from the time of its analysis
const MOST_HOURS = 7 * 24 + 2;
const SERIES = { visit: "Visits", dwell: "Dwells", in: "In", out: "Out", camera: "Camera" };

export class Chart {
  #clock;
  #choose;
  #asked = null;
  #drawn = "";

  constructor(clock, choose) {
    [this.#clock, this.#choose] = [clock, choose];
    this.element = h("section", { class: "card counts" });
  }

  async load(query, kind, oneDay, chosen) {
    this.#asked = query;
    const { since, hours } = await api(`api/counts?${query}`);
    if (this.#asked !== query) return;
    const slots = this.#slots(Date.parse(since), hours, oneDay);
    const state = JSON.stringify([slots, kind, chosen?.label]);
    if (state !== this.#drawn) this.#draw(slots, kind, chosen);
    this.#drawn = state;
  }

  #slots(since, hours, oneDay) {
    const clock = this.#clock;
    const counts = new Map(hours.map((hour) => [Date.parse(hour.hour), hour]));
    const end = oneDay ? since + 25 * HOUR_MS : Math.min(Math.max(Date.now(), ...counts.keys()), Date.now() + AHEAD_MS);
    const daily = end - since > MOST_HOURS * HOUR_MS;
    const slots = new Map();
    for (let start = clock.hourStart(since); start <= end; start += HOUR_MS) {
      const date = clock.date(start);
      if (oneDay && date !== clock.date(since)) break;
      const key = daily ? date : start;
      if (!slots.has(key)) {
        const iso = (ms) => new Date(ms).toISOString();
        slots.set(key, {
          span: daily ? { since: date, until: date } : { since: iso(start), until: iso(start + HOUR_MS) },
          label: daily ? clock.day(start) : `${clock.day(start)}, ${clock.hour(start)}`,
          tick: end - since > 48 * HOUR_MS ? clock.day(start) : clock.hour(start),
          daily,
          counts: Object.fromEntries(Object.keys(SERIES).map((name) => [name, 0])),
        });
      }
      for (const name in SERIES) slots.get(key).counts[name] += counts.get(start)?.[name] ?? 0;
    }
    return [...slots.values()];
  }

  #draw(slots, kind, chosen) {
    const total = (name) => slots.reduce((sum, slot) => sum + slot.counts[name], 0);
    const names = kind === "crossing" ? ["in", "out"] : Object.keys(SERIES).filter((name) => total(name) || name === (kind || "visit"));
    const height = (slot) => names.reduce((sum, name) => sum + slot.counts[name], 0);
    const top = roundUp(Math.max(...slots.map(height)));
    const bar = (slot) => {
      const words = `${slot.label}: ${names.map((name) => `${SERIES[name]} ${slot.counts[name]}`).join(", ")}`;
      const pressed = slot.label === chosen?.label;
      return h("button", { title: words, "aria-label": words, "aria-pressed": String(pressed), disabled: !height(slot), onclick: () => this.#choose(pressed ? null : slot) },
        names.filter((name) => slot.counts[name]).map((name) => {
          const part = h("span", { "data-series": name });
          part.style.height = `${(100 * slot.counts[name]) / top}%`;
          return part;
        }));
    };
    const ticks = [0, 1, 2, 3, 4].map((step) => slots[Math.round((step * (slots.length - 1)) / 4)].tick);
    this.element.replaceChildren(
      h("header", {}, h("h3", {}, slots[0].daily ? "Events by day" : "Events by hour"),
        names.map((name) => h("span", { class: "key", "data-series": name }, SERIES[name], " ", h("b", {}, total(name).toLocaleString())))),
      h("div", { class: "scale muted", "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", {}, value.toLocaleString()))),
      h("div", { class: chosen ? "bars narrowed" : "bars" }, slots.map(bar)),
      h("div", { class: "ticks muted", "aria-hidden": "true" }, ticks.map((tick) => h("span", {}, tick))));
  }
}

/** The next round number whose half is whole too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2) - 1));
  const steps = unit === 1 ? [2, 4, 6, 8, 10] : [1.2, 1.6, 2, 3, 4, 6, 8, 10];
  return Math.round(steps.find((step) => step * unit >= value) * unit);
}

// Counts by hour, day or month, under totals of what is listed. A bar narrows the list to its span.

import { addDays, dayName, monthName } from "../clock.js";
import { api, h } from "../dom.js";

const HOUR_MS = 3600000;
const MOST_HOURS = 7 * 24 + 2;
const MOST_DAYS = 100;
const SERIES = { visit: "Visits", dwell: "Dwells", in: "In", out: "Out", camera: "Faults", recovered: "Recoveries" };

const total = (hours, name) => hours.reduce((sum, hour) => sum + hour[name], 0);

export class Chart {
  element = h("section", { class: "card counts" });
  #clock;
  #choose;
  #whole = null;
  #asked = null;
  #drawn = "";

  constructor(clock, choose) {
    [this.#clock, this.#choose] = [clock, choose];
  }

  /** Clears what answers another question. */
  reset(whole) {
    if (`${whole}` !== this.#whole) this.element.replaceChildren();
    else this.element.querySelectorAll(".key, .net").forEach((key) => key.remove());
    [this.#whole, this.#asked, this.#drawn] = [`${whole}`, null, ""];
  }

  /** Resolves to the time at which the listed span begins. */
  async load({ whole, listed, day, bar }) {
    const asked = (this.#asked = `${listed}`);
    const [all, narrowed] = await Promise.all([api(`api/counts?${whole}`), bar && api(`api/counts?${listed}`)]);
    const totals = narrowed ?? all;
    if (asked === this.#asked) {
      const { unit, bars } = this.#bars(all, day);
      const state = JSON.stringify([bars.map(({ label, hours }) => [label, hours]), totals.hours, totals.earlier]);
      if (state !== this.#drawn) this.#draw(unit, bars, totals, whole.get("kind"), bar);
      this.#drawn = state;
    }
    return totals.since;
  }

  #bars({ since, hours }, day) {
    const clock = this.#clock;
    const starts = hours.map(({ hour }) => Date.parse(hour));
    // A recording's events run on from the time of its analysis, so some may lie ahead.
    const first = since ? Date.parse(since) : Math.min(Date.now() - 24 * HOUR_MS, starts[0] ?? Infinity);
    const last = day ? first + 25 * HOUR_MS : Math.max(Date.now(), starts.at(-1) ?? 0);
    const unit = last - first <= MOST_HOURS * HOUR_MS ? "hour" : last - first <= MOST_DAYS * 24 * HOUR_MS ? "day" : "month";
    const bars = unit === "hour" ? hourBars(clock, first, last, day) : dateBars(clock.date(first), clock.date(last), unit);
    const keyOf = (start) => (unit === "hour" ? start : clock.date(start).slice(0, unit === "day" ? 10 : 7));
    const byKey = new Map(bars.map((bar) => [bar.key, Object.assign(bar, { hours: [] })]));
    hours.forEach((hour, index) => byKey.get(keyOf(starts[index]))?.hours.push(hour));
    if (since) bars[0].since = since; // The period may begin in the middle of a bar.
    return { unit, bars };
  }

  #draw(unit, bars, totals, kind, chosen) {
    const always = kind === "crossing" ? ["in", "out"] : [kind ?? "visit"];
    const among = (hours) => Object.keys(SERIES).filter((name) => total(hours, name) || always.includes(name));
    const names = among(bars.flatMap(({ hours }) => hours));
    const height = ({ hours }) => names.reduce((sum, name) => sum + total(hours, name), 0);
    const top = roundUp(Math.max(...bars.map(height)));
    const button = (bar) => {
      const words = `${bar.label}: ${names.map((name) => `${SERIES[name]} ${total(bar.hours, name)}`).join(", ")}`;
      const pressed = bar.label === chosen;
      return h("button", { title: words, "aria-label": words, "aria-pressed": String(pressed), disabled: !height(bar), onclick: () => this.#choose(pressed ? null : bar) },
        names.filter((name) => total(bar.hours, name)).map((name) => {
          const part = h("span", { "data-series": name });
          part.style.height = `${(100 * total(bar.hours, name)) / top}%`;
          return part;
        }));
    };
    const key = (name, label, count) => h("span", { class: "key", "data-series": name }, label, " ", h("b", {}, count.toLocaleString()));
    const ticks = [0, 1, 2, 3, 4].map((step) => bars[Math.round((step * (bars.length - 1)) / 4)].tick);
    this.element.replaceChildren(
      h("header", {}, h("h3", {}, `Events by ${unit}`),
        among(totals.hours).map((name) => key(name, SERIES[name], total(totals.hours, name))),
        among(totals.hours).some((name) => name === "in" || name === "out") &&
          h("span", { class: "net" }, "In minus out ", h("b", {}, (total(totals.hours, "in") - total(totals.hours, "out")).toLocaleString())),
        totals.earlier > 0 && key("earlier", "Began earlier", totals.earlier)),
      h("div", { class: "scale muted", "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", {}, value.toLocaleString()))),
      h("div", { class: chosen ? "bars narrowed" : "bars" }, bars.map(button)),
      h("div", { class: "ticks muted", "aria-hidden": "true" }, ticks.map((tick) => h("span", {}, tick))));
  }
}

function hourBars(clock, first, last, onlyDay) {
  const iso = (ms) => new Date(ms).toISOString();
  const bars = [];
  for (let key = clock.hourStart(first); key <= last && (!onlyDay || clock.date(key) === onlyDay); key += HOUR_MS) {
    const [day, hour] = [dayName(clock.date(key)), clock.hour(key)];
    const again = hour === clock.hour(key - HOUR_MS) ? ", again" : ""; // when the clocks go back
    const tick = last - first > 48 * HOUR_MS ? day : hour;
    bars.push({ key, since: iso(key), until: iso(key + HOUR_MS), label: `${day}, ${hour}${again}`, tick });
  }
  return bars;
}

function dateBars(first, last, unit) {
  const bars = [];
  for (let date = first; date <= last; date = addDays(date, 1)) {
    const key = unit === "day" ? date : date.slice(0, 7);
    if (key !== bars.at(-1)?.key) {
      const label = unit === "day" ? dayName(date) : monthName(date);
      bars.push({ key, since: date, label, tick: label });
    }
    bars.at(-1).until = date;
  }
  return bars;
}

/** The next round number whose half is whole too. */
function roundUp(value) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(value, 2) - 1));
  const steps = unit === 1 ? [2, 4, 6, 8, 10] : [1.2, 1.6, 2, 3, 4, 6, 8, 10];
  return Math.round(steps.find((step) => step * unit >= value) * unit);
}

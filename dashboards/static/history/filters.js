// History's filters. They live in the address: the controls write it, and `read` reads it back.

import { api, h, setText } from "../dom.js";
import { KINDS } from "./words.js";

const PERIODS = { "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", all: "Any time", day: "One day…" };
const EPOCH = "1970-01-01T00:00Z";

export class Filters {
  #clock;
  #address = new URLSearchParams();
  #selects;
  #day;
  #starred = h("button", { class: "toggle", onclick: () => this.#change({ starred: !this.#address.has("starred") && "true" }) }, "★ Starred");
  #narrowed = h("button", { class: "toggle", "aria-pressed": "true", onclick: () => this.narrow(null) });
  #zoneNote = h("span", { class: "muted zone" });

  constructor(clock, onExport) {
    this.#clock = clock;
    const select = (name, label, options, more = () => ({})) =>
      h("select", { "aria-label": label, onchange: ({ target }) => this.#change({ [name]: target.value, ...more(target.value) }) },
        Object.entries(options).map(option));
    const kinds = Object.fromEntries(Object.entries(KINDS).map(([kind, { many }]) => [kind, many]));
    this.#selects = {
      camera: select("camera", "Camera", { "": "All cameras" }),
      kind: select("kind", "Kind", { "": "All events", ...kinds }),
      zone: select("zone", "Zone or line", { "": "Anywhere" }),
      period: select("period", "Period", PERIODS, (period) => ({ day: period === "day" && clock.date(Date.now()) })),
    };
    // While a year is being typed it reads as 0002, 0020 and 0202, which `min` makes invalid.
    this.#day = h("input", { type: "date", "aria-label": "Day", required: true, min: "2000-01-01", max: "2999-12-31",
      onchange: ({ target }) => target.validity.valid && this.#change({ day: target.value }) });
    this.element = h("div", { class: "filters" }, Object.values(this.#selects), this.#day, this.#starred, this.#narrowed,
      this.#zoneNote, h("button", { onclick: onExport }, "Export CSV"));
  }

  get event() {
    return this.#address.get("event");
  }

  /** The one day that is chosen, if any. */
  get day() {
    return this.#address.get("day");
  }

  /** The name of the chart's bar to which the list is narrowed, if any. */
  get bar() {
    return this.#address.get("bar");
  }

  /** The query that the chart's bars answer. */
  get whole() {
    const period = this.#address.get("period") ?? "24h";
    const span = this.day ? { since: this.day, until: this.day } : { since: period === "all" ? EPOCH : period };
    return queryOf({ ...this.#pick("camera", "kind", "zone", "starred"), ...span });
  }

  /** The query that the totals, the list and the export answer. */
  get listed() {
    return queryOf({ ...Object.fromEntries(this.whole), ...(this.bar && this.#pick("since", "until")) });
  }

  read() {
    this.#address = new URLSearchParams(location.hash.split("?")[1]);
    const values = { ...this.#pick("camera", "kind", "zone"), period: this.day ? "day" : (this.#address.get("period") ?? "24h") };
    for (const [name, select] of Object.entries(this.#selects)) choose(select, values[name] ?? "");
    this.#selects.zone.hidden = this.#selects.zone.length < 2;
    this.#day.hidden = !this.day;
    if (this.day && this.#day.value !== this.day) this.#day.value = this.day;
    this.#starred.ariaPressed = String(this.#address.has("starred"));
    this.#narrowed.hidden = !this.bar;
    setText(this.#narrowed, `${this.bar} ✕`);
    const now = new Date();
    const elsewhere = this.#clock.time(now) !== now.toLocaleTimeString(undefined, { timeStyle: "medium" });
    setText(this.#zoneNote, elsewhere ? `Times are the site's: ${this.#clock.zone}` : "");
  }

  async loadChoices() {
    const { cameras, zones } = await api("api/history");
    for (const [select, names] of [[this.#selects.camera, cameras], [this.#selects.zone, zones]]) {
      const same = names.join("\n") === [...select.options].slice(1).map(({ value }) => value).join("\n");
      if (!same) select.replaceChildren(select.firstChild, ...names.map((name) => option([name, name])));
    }
    if (location.hash.startsWith("#history")) this.read();
  }

  /** Narrows the list to one of the chart's bars, or with null widens it again. */
  narrow(bar) {
    this.go({ bar: bar?.label, since: bar?.since, until: bar?.until });
  }

  go(changes, { replace = false } = {}) {
    const query = `${queryOf({ ...Object.fromEntries(this.#address), ...changes })}`;
    location[replace ? "replace" : "assign"](query ? `#history?${query}` : "#history");
  }

  #change(changes) {
    this.go({ ...changes, bar: null, since: null, until: null });
  }

  #pick(...names) {
    return Object.fromEntries(names.map((name) => [name, this.#address.get(name)]));
  }
}

const option = ([value, label]) => h("option", { value }, label);
const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

/** An address may name something that is not on offer, and the control must still say so. */
function choose(select, value) {
  if (![...select.options].some((each) => each.value === value)) select.append(option([value, value]));
  select.value = value;
}

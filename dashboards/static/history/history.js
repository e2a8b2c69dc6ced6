// The History tab: filters, and the views that follow them.

import { api, h, setText } from "../dom.js";
import { Chart } from "./chart.js";
import { HeatMap } from "./heat.js";
import { SwitchList } from "./switches.js";
import { Timeline } from "./timeline.js";
import { Clock, KINDS } from "./words.js";

export { editPlaces } from "./editor.js";

const REFRESH_MS = 4000;
const PERIODS = { "24h": "Last 24 hours", "7d": "Last 7 days", "30d": "Last 30 days", "": "Any time", day: "One day…" };

export function mountHistory(element, page) {
  const clock = new Clock();
  const select = (label, options) =>
    h("select", { "aria-label": label, onchange: () => reload() }, options.map(option));
  const camera = select("Camera", [["", "All cameras"]]);
  const kind = select("Kind", [["", "All events"], ...Object.entries(KINDS).map(([key, { many }]) => [key, many])]);
  const zone = select("Zone or line", [["", "Anywhere"]]);
  const period = select("Period", Object.entries(PERIODS));
  const day = h("input", { type: "date", "aria-label": "Day", hidden: true, onchange: () => reload() });
  const starred = h("button", { "aria-pressed": "false", class: "toggle", onclick: () => {
    starred.ariaPressed = String(starred.ariaPressed !== "true");
    reload();
  } }, "★ Starred");
  const narrowed = h("button", { class: "toggle", "aria-pressed": "true", hidden: true, onclick: () => reload() });
  const download = h("a", { class: "button export" }, "Export CSV");
  const problem = h("p", { class: "problem", role: "alert" });

  const chart = new Chart(clock, (slot) => reload(slot));
  const timeline = new Timeline(clock, page, () => refresh());
  const heat = new HeatMap(page);
  const switches = new SwitchList(page);
  const side = h("details", { class: "side", open: matchMedia("(min-width: 1000px)").matches, ontoggle: () => refresh(true) },
    h("summary", {}, "Heat map and switches"), heat.element, switches.element);
  element.append(h("div", { class: "history" },
    h("div", { class: "filters" }, camera, kind, zone, period, day, starred, narrowed, download),
    problem, chart.element, side, timeline.element));

  let slot = null; // the chart's bar to which the timeline is narrowed
  let timer;

  function filters() {
    const oneDay = period.value === "day";
    const whole = {
      camera: camera.value, kind: kind.value, zone: zone.value,
      since: oneDay ? day.value : period.value, until: oneDay ? day.value : "",
    };
    const listed = { ...whole, ...slot?.span, starred: starred.ariaPressed === "true" ? "true" : "" };
    return { whole, listed };
  }

  function reload(chosen = null) {
    slot = chosen;
    day.hidden = period.value !== "day";
    day.value ||= clock.date(Date.now());
    narrowed.hidden = !slot;
    setText(narrowed, slot ? `${slot.label} ✕` : "");
    const query = queryOf(filters().listed);
    download.href = `api/events.csv?${query}`;
    timeline.reset(query);
    return refresh(true);
  }

  async function refresh(everything = false) {
    const { whole, listed } = filters();
    const counted = { ...whole, since: whole.since || "30d" };
    try {
      await Promise.all([
        timeline.refresh(),
        chart.load(queryOf(counted), whole.kind, Boolean(whole.until), slot),
        side.open && switches.refresh(),
        side.open && everything && heat.load(camera.value, queryOf({ since: listed.since, until: listed.until })),
      ]);
      setText(problem, "");
    } catch (error) {
      setText(problem, error.message);
    }
  }

  async function show() {
    timer = setInterval(() => document.hidden || refresh(), REFRESH_MS);
    const choices = await api("api/history").catch(() => ({ cameras: [], zones: [] }));
    clock.setZone(choices.time_zone);
    offer(camera, choices.cameras);
    offer(zone, choices.zones);
    zone.hidden = !choices.zones.length;
    await reload(slot);
  }

  return { show, hide: () => (clearInterval(timer), timeline.closePlayer()) };
}

const option = ([value, label]) => h("option", { value }, label);
const queryOf = (values) => new URLSearchParams(Object.entries(values).filter(([, value]) => value));

function offer(select, names) {
  const chosen = select.value;
  select.replaceChildren(select.firstChild, ...names.map((name) => option([name, name])));
  select.value = names.includes(chosen) ? chosen : "";
}

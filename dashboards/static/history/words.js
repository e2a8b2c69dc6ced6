// How events and times are put into words.

export const KINDS = {
  visit: { one: "Visit", many: "Visits" },
  dwell: { one: "Dwell", many: "Dwells" },
  crossing: { one: "Crossing", many: "Crossings" },
  camera: { one: "Camera", many: "Camera faults" },
};

export function title(event) {
  if (event.kind === "camera") return event.state === "live" ? "Camera recovered" : `Camera ${event.state}`;
  if (event.kind === "crossing") return `Crossed ${event.zone}, ${event.direction}`;
  if (event.kind === "dwell") return `Stayed in ${event.zone}`;
  return event.zones.length ? `Visit to ${event.zones.join(", ")}` : "Visit";
}

export function lasted(event) {
  if (!event.end) return "now";
  return event.kind === "crossing" || event.state === "live" ? "" : duration(event.duration_s);
}

export function duration(seconds) {
  const whole = Math.max(Math.round(seconds), 1);
  if (whole < 100) return `${whole} s`;
  const minutes = Math.round(whole / 60);
  return minutes < 100 ? `${minutes} min` : `${(minutes / 60).toFixed(1)} h`;
}

/** Shows times in the site's time zone if the topology names one, and else in the browser's. */
export class Clock {
  #formats;

  constructor() {
    this.setZone(null);
  }

  setZone(zone) {
    const format = (options, locale) => new Intl.DateTimeFormat(locale, { timeZone: zone ?? undefined, ...options });
    this.#formats = {
      time: format({ timeStyle: "medium" }),
      hour: format({ hour: "numeric", minute: "2-digit" }),
      day: format({ weekday: "short", day: "numeric", month: "short" }),
      parts: format({ dateStyle: "short", timeStyle: "short" }, "sv"), // 2027-01-02 09:15
    };
  }

  time = (moment) => this.#formats.time.format(new Date(moment));
  hour = (moment) => this.#formats.hour.format(new Date(moment));
  day = (moment) => this.#formats.day.format(new Date(moment));
  date = (moment) => this.#formats.parts.format(new Date(moment)).slice(0, 10);

  /** The start of the local hour, which is not on the hour in UTC everywhere. */
  hourStart(ms) {
    const minute = Number(this.#formats.parts.format(new Date(ms)).slice(-2));
    return ms - (ms % 60000) - minute * 60000;
  }

  heading(moment) {
    const date = this.date(moment);
    if (date === this.date(Date.now())) return "Today";
    return date === this.date(Date.now() - 86400000) ? "Yesterday" : this.day(moment);
  }
}

// Times in the site's time zone, whatever the browser's is.

export class Clock {
  zone;
  #formats;

  setZone(zone) {
    if (zone === this.zone) return;
    const format = (options, locale) => new Intl.DateTimeFormat(locale, { timeZone: zone, ...options });
    this.zone = zone;
    this.#formats = {
      time: format({ timeStyle: "medium" }),
      hour: format({ hour: "numeric", minute: "2-digit" }),
      parts: format({ dateStyle: "short", timeStyle: "medium" }, "sv"), // 2027-01-02 09:15:04
    };
  }

  time = (moment) => this.#formats.time.format(new Date(moment));
  hour = (moment) => this.#formats.hour.format(new Date(moment));
  date = (moment) => this.#parts(moment).slice(0, 10);
  forFileName = (moment) => this.#parts(moment).replaceAll(":", "-");

  /** The start of the local hour, which is not on the hour in UTC everywhere. */
  hourStart(ms) {
    return ms - (ms % 60000) - Number(this.#parts(ms).slice(-5, -3)) * 60000;
  }

  heading(moment) {
    const [date, today] = [this.date(moment), this.date(Date.now())];
    if (date === today) return "Today";
    return addDays(date, 1) === today ? "Yesterday" : dayName(date, date.slice(0, 4) !== today.slice(0, 4));
  }

  #parts(moment) {
    return this.#formats.parts.format(new Date(moment));
  }
}

// These take dates such as 2027-01-02, which belong to no time zone.

export const addDays = (date, days) => new Date(Date.parse(date) + days * 86400000).toISOString().slice(0, 10);

const named = (date, options) => new Date(date).toLocaleDateString(undefined, { timeZone: "UTC", ...options });

export const dayName = (date, withYear) =>
  named(date, { weekday: "short", day: "numeric", month: "short", year: withYear ? "numeric" : undefined });

export const monthName = (date) => named(date, { month: "short", year: "numeric" });

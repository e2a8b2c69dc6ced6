// How events are put into words.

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

/** A visit's best snapshot is known only at its end, so its address changes then. */
export const snapshotOf = (event) => event.snapshot && `${event.snapshot}${event.end ? "" : "?open"}`;

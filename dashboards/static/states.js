// A camera's state in the page's words and colours.

const STATES = {
  live: ["Live", "good"],
  starting: ["Starting", "idle"],
  obscured: ["Obscured", "warn"],
  stalled: ["Stalled", "bad"],
  frozen: ["Frozen", "bad"],
  unauthorised: ["Not authorised", "bad"],
  offline: ["Offline", "bad"],
  ended: ["Ended", "idle"],
  paused: ["Paused", "idle"],
  unreachable: ["No connection", "bad"],
};

export function describe(state) {
  const [label, tone] = STATES[state] ?? [state, "warn"];
  return { label, tone };
}

export const seconds = (value) => (value === null ? "–" : `${value.toFixed(1)} s`);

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
  blind: ["Not analysed", "warn"],
  waiting: ["Waiting for video", "idle"],
  connecting: ["Connecting", "idle"],
  unreachable: ["No connection", "bad"],
};

export function describe({ state, blind }) {
  const [label, tone] = STATES[blind ? "blind" : state] ?? [state, "warn"];
  return { label, tone };
}

export const seconds = (value) => (value === null ? "–" : `${value.toFixed(1)} s`);

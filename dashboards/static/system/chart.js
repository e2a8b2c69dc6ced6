// A small step chart of the last few minutes.

import { h } from "../dom.js";

const WIDTH = 300;
const HEIGHT = 60;
const MAX_GAP_MS = 5000; // longer without a sample leaves a hole, not a made-up line

/** `samples` are [time, value or null]; the chart covers `spanMs` up to the last of them. */
export function chart(label, samples, spanMs, format) {
  const [end, latest] = samples.at(-1);
  const peak = Math.max(0, ...samples.map(([, value]) => value ?? 0));
  const runs = [];
  let lastTime = -Infinity;
  for (const [time, value] of samples.filter(([, value]) => value !== null)) {
    const x = (WIDTH * (1 - (end - time) / spanMs)).toFixed(1);
    const y = (HEIGHT - 1 - (HEIGHT - 8) * (value / Math.max(peak, 1))).toFixed(1);
    if (time - lastTime > MAX_GAP_MS) runs.push({ x, path: `M${x} ${y}` });
    else runs.at(-1).path += `H${x}V${y}`;
    lastTime = time;
  }
  return h("figure", { class: "chart" },
    h("figcaption", {},
      h("span", { class: "muted" }, label),
      h("strong", {}, latest === null ? "–" : format(latest))),
    h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": true },
      runs.map(({ x, path }) => [
        h("path", { class: "area", d: `${path}V${HEIGHT}H${x}Z` }),
        h("path", { class: "trace", d: path }),
      ])),
    h("small", { class: "muted" }, `peak ${format(peak)}`));
}

// Draws the plan, the cameras' footprints and a dot for each person. Its units are metres.

import { h, setText } from "../dom.js";

const MARGIN = 0.04;
const DOT_PX = 9;
const TEXT_PX = 13;

export const cameraHue = (index) => (165 + index * 137.5) % 360;

export class FloorPlan {
  #ground = h("g");
  #people = h("g");
  #dots = new Map();
  #drawn = "";
  element = h("svg", { class: "floor-plan", role: "img", "aria-label": "The cameras' footprints, and where people are" }, this.#ground, this.#people);

  /** `map` is the reply of /api/map, or null if there is none that is fresh. */
  draw(map) {
    if (map) this.#drawGround(map);
    const pixel = 1 / (this.element.getScreenCTM()?.a || 1);
    this.element.style.fontSize = `${TEXT_PX * pixel}px`;
    const dots = new Map();
    for (const { person, at, cameras } of map?.people ?? []) {
      const dot = this.#dots.get(person) ?? h("circle", { class: "dot", fill: `hsl(${person % 360} 85% 66%)` }, h("title"));
      dot.setAttribute("r", DOT_PX * pixel);
      dot.style.transform = `translate(${at[0]}px, ${at[1]}px)`;
      setText(dot.firstChild, `Seen by ${cameras.join(", ")}`);
      if (!dot.isConnected) this.#people.append(dot);
      dots.set(person, dot);
    }
    for (const [person, dot] of this.#dots) if (!dots.has(person)) dot.remove();
    this.#dots = dots;
  }

  #drawGround({ plan, cameras }) {
    const state = JSON.stringify([plan, cameras]);
    if (state === this.#drawn) return;
    this.#drawn = state;
    const placed = Object.entries(cameras).map(([name, camera], index) => ({ name, hue: cameraHue(index), ...camera })).filter(({ footprint }) => footprint);
    // A measured camera may see far beyond the plan, which should still fill the screen.
    const corners = placed.filter(({ measured }) => !(plan?.image && measured)).flatMap(({ footprint }) => footprint);
    if (plan?.image) corners.push([0, 0], [plan.width_m, plan.height_m]);
    const [[left, width], [top, height]] = [0, 1].map((axis) => span(corners.map((corner) => corner[axis])));
    this.element.setAttribute("viewBox", `${left} ${top} ${width} ${height}`);
    this.#ground.replaceChildren(
      h("g", {}, plan?.image && h("image", { href: plan.image, width: plan.width_m, height: plan.height_m })),
      ...placed.map(({ footprint, hue, seeing }) =>
        h("polygon", { class: seeing ? "footprint" : "footprint unseen", points: footprint.join(" "), color: `hsl(${hue} 70% 60%)` })),
      ...placed.map(({ name, footprint, hue }) => {
        const [x, y] = labelPlace(footprint, placed);
        return h("text", { x, y, fill: `hsl(${hue} 70% 72%)` }, name);
      }));
  }
}

function span(values) {
  const [low, high] = values.length ? [Math.min(...values), Math.max(...values)] : [0, 1];
  const margin = MARGIN * (high - low || 1);
  return [low - margin, high - low + 2 * margin];
}

const middle = (points) => [0, 1].map((axis) => (Math.min(...points.map((p) => p[axis])) + Math.max(...points.map((p) => p[axis]))) / 2);

/** Near the corner that is farthest from the other footprints, so that names do not pile up. */
function labelPlace(footprint, placed) {
  const others = placed.filter((each) => each.footprint !== footprint).map((each) => middle(each.footprint));
  const clearance = ([x, y]) => Math.min(...others.map(([u, v]) => Math.hypot(x - u, y - v)));
  const corner = footprint.reduce((best, point) => (clearance(point) > clearance(best) ? point : best));
  return middle(footprint).map((value, axis) => 0.35 * value + 0.65 * corner[axis]);
}

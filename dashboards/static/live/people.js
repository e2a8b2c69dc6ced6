// The people in the large view, and the votes that made one person's score.

import { h, setText } from "../dom.js";
import { COLOURS, expertColour } from "./overlay.js";

const percent = (value) => `${Math.round(value * 100)}%`;
const change = (from, to) =>
  (Math.round(to * 100) - Math.round(from * 100)).toLocaleString("en", { signDisplay: "always" });

export class PeopleList {
  #person = null;
  #site = { experts: [], rule: "" };
  #onSelect;
  #buttons = new Map(); // by track, so that keyboard focus survives updates
  #people = null;
  #list = h("div", { class: "chips" });
  #hint = h("p", { class: "muted" });
  #votes = h("div", { class: "votes" });

  constructor(onSelect) {
    this.#onSelect = onSelect;
    this.element = h("section", { class: "card stack" },
      h("h3", {}, "In view"), this.#list, this.#hint, this.#votes);
  }

  get selected() {
    return this.#person?.track ?? null;
  }

  setSite(site) {
    this.#site = site;
  }

  clear() {
    this.#person = null;
    this.show(null);
  }

  select(person) {
    this.#person = person;
    this.show(this.#people);
    this.#onSelect();
  }

  /** `known` is null when it is not known who is in view. */
  show(known) {
    const people = known ?? [];
    this.#people = known;
    const present = new Map(people.map((person) => [person.track, person]));
    for (const [track, button] of this.#buttons) {
      if (present.has(track)) continue;
      button.remove();
      this.#buttons.delete(track);
    }
    for (const person of people) {
      const button = this.#buttons.get(person.track) ?? this.#addButton(person.track);
      button.ariaPressed = person.track === this.selected;
    }
    this.#person = present.get(this.selected) ?? this.#person;
    const nobody = known ? "Nobody." : "Unknown.";
    setText(this.#hint, people.length ? "Choose a person to see the votes." : nobody);
    this.#list.hidden = !people.length;
    this.#hint.hidden = Boolean(this.#person);
    this.#votes.hidden = !this.#person;
    if (this.#person) this.#showVotes(this.#person, present.has(this.selected));
  }

  #addButton(track) {
    const toggle = () =>
      this.select(track === this.selected ? null : this.#people.find((p) => p.track === track));
    const button = h("button", { onclick: toggle, "aria-label": `Person ${track}` }, `#${track}`);
    this.#buttons.set(track, button);
    this.#list.append(button);
    return button;
  }

  #showVotes({ track, score, votes, segmentation, fused }, inView) {
    const cast = new Map(Object.entries(votes));
    this.#votes.replaceChildren(
      h("strong", {}, `Person #${track}${inView ? "" : ", when last seen"}`),
      ...this.#site.experts.map((name, i) => bar(name, cast.get(name), expertColour(i), "no vote")),
      bar("Segmentation", segmentation, COLOURS.segmentation, "not checked"),
      bar(`Together (${this.#site.rule})`, fused, COLOURS.tracks),
      h("div", { class: "vote" }, h("span", {}, "Other frames, movement and size"), h("span", {}, change(fused, score))),
      bar("Score", score, COLOURS.people),
    );
  }
}

function bar(label, value, colour, otherwise) {
  const fill = h("i");
  fill.style.width = percent(value ?? 0);
  fill.style.background = colour;
  const known = typeof value === "number";
  return h("div", { class: "vote" },
    h("span", {}, label),
    h("span", { class: !known && "muted" }, known ? percent(value) : otherwise),
    h("div", { class: "bar" }, fill));
}

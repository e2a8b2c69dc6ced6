// Under an event: the same person's visits to each camera, or the visits that look most like it.

import { api, h, plural, setText } from "../dom.js";
import { Card } from "./timeline.js";

export class PersonPanel {
  #page;
  #open;
  #event = null;
  #similar = false;
  #shown = "";
  #heading = h("h3");
  #button = h("button", { onclick: () => this.#toggle() });
  #strip = h("div", { class: "strip" });
  element = h("section", { class: "person", hidden: true }, h("header", {}, this.#heading, this.#button), this.#strip);

  constructor(page, open) {
    [this.#page, this.#open] = [page, open];
  }

  /** A journey is fetched again each time, since it grows while its person walks on. */
  show(event) {
    const isNew = event?.id !== this.#event?.id;
    this.#event = event;
    this.element.hidden = !(this.#page.reidentify && event?.person);
    if (isNew) this.#start(false);
    else if (!this.#similar) this.#load();
  }

  #toggle() {
    this.#start(!this.#similar);
  }

  #start(similar) {
    [this.#similar, this.#shown] = [similar, ""];
    setText(this.#heading, similar ? "Most alike first" : "Journey");
    setText(this.#button, similar ? "Show journey" : "Find similar");
    this.#button.hidden = this.#event?.kind !== "visit";
    this.#say("Looking…");
    this.#load();
  }

  async #load() {
    if (this.element.hidden) return;
    const [{ id }, similar] = [this.#event, this.#similar];
    const isCurrent = () => id === this.#event?.id && similar === this.#similar;
    try {
      const { events } = await api(`api/events/${encodeURIComponent(id)}/${similar ? "similar" : "journey"}`);
      if (isCurrent()) this.#draw(events);
    } catch (error) {
      if (isCurrent()) this.#say(error.message);
    }
  }

  #draw(visits) {
    const state = JSON.stringify(visits.map(({ id, end, snapshot }) => [id, end, snapshot]));
    if (state === this.#shown) return;
    if (!visits.length) return this.#say(this.#similar ? "There is no other visit to compare with." : "No visit of theirs is stored.");
    const isFirst = !this.#shown;
    this.#shown = state;
    const cameras = new Set(visits.map(({ camera }) => camera)).size;
    if (!this.#similar) setText(this.#heading, `Journey: ${plural(visits.length, "visit")}, ${plural(cameras, "camera")}`);
    this.#strip.replaceChildren(...visits.map((visit) => {
      const card = new Card(this.#open);
      card.show(visit, this.#page.clock);
      card.element.ariaCurrent = visit.id === this.#event.id ? "true" : null;
      if (this.#similar) setText(card.element.querySelector(".what"), this.#page.clock.heading(visit.start));
      return card.element;
    }));
    const own = this.#strip.querySelector("[aria-current]");
    if (isFirst) this.#strip.scrollLeft = own ? own.offsetLeft - this.#strip.clientWidth / 2 : 0;
  }

  #say(text) {
    this.#shown = "";
    this.#strip.replaceChildren(h("p", { class: "muted" }, text));
  }
}

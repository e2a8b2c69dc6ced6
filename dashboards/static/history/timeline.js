// Thumbnails of events, newest first, under a heading for each day.

import { api, h, setText, tell } from "../dom.js";
import { lasted, snapshotOf, title } from "./words.js";

const PAGE = 60;
const MOST_SHOWN = 1200; // a page left open must not grow for ever

export class Timeline {
  #clock;
  #open;
  #query = null;
  #events = [];
  #next = null;
  #cards = new Map();
  #headings = new Map();
  #grid = h("div", { class: "thumbs" });
  #empty = h("p", { class: "empty", hidden: true }, "No events match. Try a longer period or fewer filters.");
  #more = h("button", { class: "more", hidden: true, onclick: () => this.#loadMore().catch(({ message }) => tell(message)) }, "Show older events");

  constructor(clock, open) {
    [this.#clock, this.#open] = [clock, open];
    this.element = h("div", { class: "timeline" }, this.#grid, this.#empty, this.#more);
    new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.#more.click(), { rootMargin: "300px" })
      .observe(this.#more);
  }

  reset(query) {
    [this.#query, this.#events, this.#next] = [new URLSearchParams(query), [], null];
    this.#draw();
    this.#empty.hidden = true; // That is not known yet.
  }

  /** Returns the listed event with that id, and those beside it. */
  find(id) {
    const index = this.#events.findIndex((event) => event.id === id);
    return index < 0 ? {} : { event: this.#events[index], newer: this.#events[index - 1], older: this.#events[index + 1] };
  }

  update(event, deleted) {
    const gone = deleted || (this.#query.has("starred") && !event.starred);
    this.#events = this.#events.flatMap((old) => (old.id !== event.id ? old : gone ? [] : event));
    this.#draw();
  }

  /** A period such as the last 24 hours moves on, and the older pages are not fetched again. */
  dropBefore(since) {
    this.#events = this.#events.filter(({ end }) => !(since && end && end < since));
    this.#draw();
  }

  /** Fetches the newest page, and keeps the older ones if they join on to it. */
  async refresh() {
    const reply = await this.#fetch("");
    if (!reply) return;
    const joint = this.#events.findIndex(({ id }) => id === reply.events.at(-1)?.id);
    const older = reply.next && joint >= 0 ? this.#events.slice(joint + 1) : [];
    const keep = older.length && (older.length < MOST_SHOWN || reply.events[0].id === this.#events[0].id);
    this.#events = keep ? [...reply.events, ...older] : reply.events;
    if (!keep) this.#next = reply.next;
    this.#draw();
  }

  async #loadMore() {
    const cursor = this.#next;
    const reply = cursor && (await this.#fetch(`&cursor=${cursor}`));
    if (!reply || cursor !== this.#next) return;
    this.#events.push(...reply.events);
    this.#next = reply.next;
    this.#draw();
  }

  /** Null if the filters changed while it was on its way. */
  async #fetch(more) {
    const query = this.#query;
    const reply = query && (await api(`api/events?${query}&limit=${PAGE}${more}`));
    return query === this.#query ? reply : null;
  }

  #draw() {
    const [cards, headings, wanted] = [new Map(), new Map(), []];
    for (const event of this.#events) {
      const date = this.#clock.date(event.start);
      if (!headings.has(date)) {
        headings.set(date, this.#headings.get(date) ?? h("h3"));
        setText(headings.get(date), this.#clock.heading(event.start));
        wanted.push(headings.get(date));
      }
      const card = this.#cards.get(event.id) ?? new Card(this.#open);
      card.show(event, this.#clock);
      cards.set(event.id, card);
      wanted.push(card.element);
    }
    [this.#cards, this.#headings] = [cards, headings];
    // Elements that stay are not touched, so focus and loaded pictures survive a refresh.
    const kept = new Set(wanted);
    for (const child of [...this.#grid.children]) if (!kept.has(child)) child.remove();
    wanted.forEach((child, index) => {
      if (this.#grid.children[index] !== child) this.#grid.insertBefore(child, this.#grid.children[index] ?? null);
    });
    this.#empty.hidden = this.#events.length > 0;
    this.#more.hidden = !this.#next;
  }
}

export class Card {
  #event;
  #shown = "";
  #image = h("img", { alt: "", loading: "lazy" });

  constructor(open) {
    this.element = h("button", { class: "thumb", onclick: () => open(this.#event) });
  }

  show(event, clock) {
    this.#event = event;
    const [length, state] = [lasted(event), JSON.stringify({ ...event, duration_s: 0 })];
    if (state === this.#shown) return;
    this.#shown = state;
    const source = snapshotOf(event);
    if (source && this.#image.getAttribute("src") !== source) this.#image.src = source;
    this.element.dataset.kind = event.state === "live" ? "recovery" : event.kind;
    this.element.replaceChildren(
      h("span", { class: "picture" },
        source ? this.#image : h("span", { class: "muted" }, event.reason ?? "No picture"),
        event.starred && h("span", { class: "star", role: "img", "aria-label": "Starred" }, "★"),
        length && h("span", { class: event.end ? "length" : "length now" }, length)),
      h("span", { class: "what" }, title(event)),
      h("span", { class: "where muted" }, h("span", {}, event.camera), h("time", { datetime: event.start }, clock.time(event.start))));
  }
}

// Thumbnails of events, newest first, under a heading for each day.

import { api, h, setText } from "../dom.js";
import { EventPlayer } from "./player.js";
import { lasted, title } from "./words.js";

const PAGE = 60;
const MOST_SHOWN = 1200; // a page left open must not grow for ever

export class Timeline {
  #clock;
  #player;
  #query = null;
  #events = [];
  #next = null;
  #cards = new Map();
  #headings = new Map();
  #grid = h("div", { class: "thumbs" });
  #empty = h("p", { class: "empty", hidden: true }, "No events match. Try a longer period or fewer filters.");
  #more = h("button", { class: "more", hidden: true, onclick: () => this.#loadMore() }, "Show older events");

  constructor(clock, page, changed) {
    this.#clock = clock;
    this.#player = new EventPlayer(clock, page, {
      neighbour: (event, by) => this.#events[this.#events.findIndex(({ id }) => id === event.id) + by],
      changed: (event, deleted) => {
        this.#events = this.#events.flatMap((old) => (old.id !== event.id ? old : deleted ? [] : event));
        this.#draw();
        changed();
      },
    });
    this.element = h("div", { class: "timeline" }, this.#grid, this.#empty, this.#more, this.#player.element);
    new IntersectionObserver(([{ isIntersecting }]) => isIntersecting && this.#loadMore(), { rootMargin: "300px" })
      .observe(this.#more);
  }

  reset(query) {
    [this.#query, this.#events, this.#next] = [query, [], null];
  }

  closePlayer() {
    this.#player.close();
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
      const card = this.#cards.get(event.id) ?? new Card((chosen) => this.#player.open(chosen));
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

class Card {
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
    // A visit's best snapshot is known only at its end.
    const source = event.snapshot && `${event.snapshot}${event.end ? "" : "?open"}`;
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

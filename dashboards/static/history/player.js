// One event in a dialog: its clip, and what can be done with it.

import { api, h, plural, request, save, setText, tell } from "../dom.js";
import { askToDelete } from "./deletion.js";
import { PersonPanel } from "./person.js";
import { lasted, snapshotOf, title } from "./words.js";

const CLIP_WAIT_MS = 120000; // a clip may share the file of a longer event that is still going on

export class EventPlayer {
  #page;
  #list;
  #id = null;
  #event = null;
  #screen = h("div", { class: "playback" });
  #words = h("div", { class: "words" });
  #actions = h("div", { class: "actions" });
  #problem = h("p", { class: "problem", role: "alert" });
  #person;
  #drawn = {};

  /** `list` can `open` an event or null, `find` one and its neighbours, and is told when one has `changed`. */
  constructor(page, list) {
    [this.#page, this.#list] = [page, list];
    this.#person = new PersonPanel(page, list.open);
    this.element = h("dialog", {
      class: "event-player",
      "aria-label": "Event",
      onclose: () => this.#id && !this.element.open && list.open(null),
      onclick: ({ target }) => target === this.element && list.open(null),
      onkeydown: ({ key, target }) => target.tagName !== "VIDEO" && this.#step({ ArrowLeft: "newer", ArrowRight: "older" }[key]),
    },
    h("header", {}, this.#words, h("button", { class: "quiet", "aria-label": "Close", onclick: () => list.open(null) }, "✕")),
    this.#screen, this.#problem, this.#actions, this.#person.element);
  }

  /** Opens on the event with that id, or with null closes. */
  show(id) {
    if (id === this.#id) return;
    this.#id = id;
    setText(this.#problem, "");
    this.#draw(id && this.#list.find(id).event);
    if (!id) return this.element.close();
    if (!this.element.open) this.element.showModal();
    if (!this.#event) this.refresh();
  }

  /** An event that is still going on gains an end, a better snapshot and a clip. */
  async refresh() {
    const id = this.#id;
    if (!id) return;
    try {
      const event = await api(`api/events/${encodeURIComponent(id)}`);
      if (id === this.#id) this.#draw(event);
    } catch (error) {
      if (id !== this.#id) return;
      if (error.status === 404) this.#draw(null);
      setText(this.#problem, error.message);
    }
  }

  #draw(event) {
    if (event && !this.#event) setText(this.#problem, "");
    this.#event = event;
    this.#person.show(event);
    const { newer, older } = event ? this.#list.find(event.id) : {};
    // Each part is made again only if it would differ, so that a clip plays on and focus stays.
    const part = (name, element, state, make) => {
      const wanted = JSON.stringify(event && [event.id, ...state()]);
      if (wanted === this.#drawn[name]) return;
      this.#drawn[name] = wanted;
      const focused = [...element.children].indexOf(document.activeElement);
      element.replaceChildren(...(event ? make().filter(Boolean) : []));
      if (focused >= 0) (element.children[focused]?.disabled === false ? element.children[focused] : this.element).focus();
    };
    part("screen", this.#screen, () => [event.clip ?? [event.snapshot, event.end, isRecent(event)]], () => [screenFor(event)]);
    part("words", this.#words, () => [title(event), event.end], () => this.#describe(event));
    part("actions", this.#actions, () => [event.starred, event.clip, event.snapshot, !newer, !older], () => this.#buttons(event, { newer, older }));
  }

  #describe(event) {
    const { clock } = this.#page;
    const when = `${clock.heading(event.start)} ${clock.time(event.start)}`;
    const facts = [event.camera, when, event.end ? lasted(event) : "still going on", event.reason];
    return [h("h2", {}, title(event)), h("span", { class: "muted" }, facts.filter(Boolean).join(" · "))];
  }

  #buttons(event, neighbours) {
    const { admin } = this.#page;
    const step = (way, label, sign) =>
      h("button", { "aria-label": label, title: label, disabled: !neighbours[way], onclick: () => this.#step(way) }, sign);
    const action = (attributes, label, act) => h("button", { ...attributes, onclick: () =>
      act(this.#event).then(() => setText(this.#problem, ""), (error) => setText(this.#problem, error.message)) }, label);
    return [
      step("newer", "Newer event", "←"), step("older", "Older event", "→"), h("span"),
      admin && action({ class: "toggle", "aria-pressed": String(event.starred), title: "Starred events are kept for good" }, "★ Star", this.#star),
      (event.clip || event.snapshot) && action({}, "Download", this.#download),
      admin && action({ class: "danger" }, "Delete", this.#delete),
    ];
  }

  #step(way) {
    const event = way && this.#list.find(this.#id)[way];
    if (event) this.#list.open(event);
  }

  #star = async ({ id, starred }) => {
    const event = await api(`api/events/${id}`, { method: "PATCH", body: { starred: !starred } });
    if (id === this.#id) this.#draw(event);
    this.#list.changed(event, false);
  };

  #download = async ({ camera, start, clip, snapshot }) => {
    const response = await request(clip ?? snapshot, { signal: null });
    save(await response.blob(), `${camera} ${this.#page.clock.forFileName(start)}.${clip ? "mp4" : "jpg"}`);
  };

  #delete = async (event) => {
    const chosen = await askToDelete(event, this.#page.clock);
    for (const each of chosen) {
      await api(`api/events/${each.id}`, { method: "DELETE" });
      if (each === event) this.#list.open(null);
      this.#list.changed(each, true);
    }
    if (chosen.length) tell(`Deleted ${plural(chosen.length, "event")}.`);
  };
}

const isRecent = (event) => !event.end || Date.now() - Date.parse(event.end) < CLIP_WAIT_MS;

function screenFor(event) {
  const still = (note) =>
    h("figure", {}, event.snapshot && h("img", { src: snapshotOf(event), alt: title(event) }), h("figcaption", { class: "muted" }, note));
  if (!event.clip) return still(isRecent(event) ? "The clip is not ready yet." : "There is no clip of this event.");
  const video = h("video", { src: event.clip, controls: true, autoplay: true, playsinline: true });
  video.muted = true;
  // Clips are in the camera's own codec. If this browser lacks it, the server converts.
  video.onerror = () => {
    video.onerror = () => video.replaceWith(still("The clip cannot be played here. Download it instead."));
    video.src = `${event.clip}?codec=h264`;
  };
  return video;
}

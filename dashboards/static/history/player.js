// One event in a dialog: its clip, and what can be done with it.

import { api, h, setText } from "../dom.js";
import { lasted, title } from "./words.js";

const CLIP_WAIT_MS = 120000; // a clip may share the file of a longer event that is still going on

export class EventPlayer {
  #clock;
  #page;
  #list;
  #event = null;
  #screen = h("div", { class: "playback" });
  #words = h("div", { class: "words" });
  #actions = h("div", { class: "actions" });
  #problem = h("p", { class: "problem", role: "alert" });

  /** `list` gives an event's `neighbour`, and is told when one has `changed`. */
  constructor(clock, page, list) {
    [this.#clock, this.#page, this.#list] = [clock, page, list];
    this.element = h("dialog", {
      class: "event-player",
      "aria-label": "Event",
      onclose: () => this.#screen.replaceChildren(),
      onclick: ({ target }) => target === this.element && this.close(),
      onkeydown: ({ key, target }) => target.tagName !== "VIDEO" && this.#step({ ArrowLeft: -1, ArrowRight: 1 }[key]),
    },
    h("header", {}, this.#words, h("button", { class: "quiet", "aria-label": "Close", onclick: () => this.close() }, "✕")),
    this.#screen, this.#problem, this.#actions);
  }

  open(event) {
    this.#screen.replaceChildren(screenFor(event));
    this.#describe(event);
    if (!this.element.open) this.element.showModal();
  }

  close() {
    this.element.close();
  }

  #describe(event) {
    this.#event = event;
    const { admin } = this.#page;
    const when = `${this.#clock.heading(event.start)} ${this.#clock.time(event.start)}`;
    const facts = [event.camera, when, event.end ? lasted(event) : "still going on", event.reason];
    this.#words.replaceChildren(h("h2", {}, title(event)), h("span", { class: "muted" }, facts.filter(Boolean).join(" · ")));
    const step = (by, label, sign) =>
      h("button", { "aria-label": label, title: label, disabled: !this.#list.neighbour(event, by), onclick: () => this.#step(by) }, sign);
    const file = event.clip ?? event.snapshot;
    const name = `${event.camera} ${event.start.slice(0, 19).replaceAll(":", "-")}.${event.clip ? "mp4" : "jpg"}`;
    const focused = [...this.#actions.children].indexOf(document.activeElement);
    this.#actions.replaceChildren(...[
      step(-1, "Newer event", "←"), step(1, "Older event", "→"), h("span"),
      admin && h("button", { class: "toggle", "aria-pressed": String(event.starred), title: "Starred events are kept for good",
        onclick: () => this.#change({ method: "PATCH", body: { starred: !event.starred } }) }, "★ Star"),
      file && h("a", { class: "button", href: file, download: name }, "Download"),
      admin && h("button", { class: "danger", onclick: () => confirm("Delete this event, its snapshot and its clip?") && this.#change({ method: "DELETE" }) }, "Delete"),
    ].filter(Boolean));
    if (focused >= 0) (this.#actions.children[focused]?.disabled ? this.element : this.#actions.children[focused])?.focus();
    setText(this.#problem, "");
  }

  #step(by) {
    const event = by && this.#list.neighbour(this.#event, by);
    if (event) this.open(event);
  }

  async #change(options) {
    try {
      const event = await api(`api/events/${this.#event.id}`, options);
      this.#list.changed(event ?? this.#event, !event);
      if (event) this.#describe(event);
      else this.close();
    } catch (error) {
      setText(this.#problem, error.message);
    }
  }
}

function screenFor(event) {
  const still = (note) =>
    h("figure", {}, event.snapshot && h("img", { src: event.snapshot, alt: title(event) }), h("figcaption", { class: "muted" }, note));
  const recent = !event.end || Date.now() - Date.parse(event.end) < CLIP_WAIT_MS;
  if (!event.clip) return still(recent ? "The clip is not ready yet." : "There is no clip of this event.");
  const video = h("video", { src: event.clip, controls: true, autoplay: true, playsinline: true });
  video.muted = true;
  // Clips are in the camera's own codec. If this browser lacks it, the server converts.
  video.onerror = () => {
    video.onerror = () => video.replaceWith(still("The clip cannot be played here. Download it instead."));
    video.src = `${event.clip}?codec=h264`;
  };
  return video;
}

// Asks before an event is deleted, and names the other events that hold the same video.

import { api, h, plural } from "../dom.js";
import { title } from "./words.js";

/** Resolves to the events that the user chose to delete, which may be none. */
export async function askToDelete(event, clock) {
  const { events: others } = await api(`api/events/${event.id}/shared`);
  return new Promise((resolve) => {
    let chosen = [];
    const choice = (label, events) =>
      h("button", { class: events.length > 0 && "danger", onclick: () => ((chosen = events), dialog.close()) }, label);
    const dialog = h("dialog", { class: "question", "aria-label": "Delete", onclose: () => (dialog.remove(), resolve(chosen)) },
      h("h2", {}, "Delete this event, its snapshot and its clip?"),
      others.length > 0 && [
        h("p", {}, `The same video is in ${plural(others.length, "other event")}, and stays until each is deleted:`),
        h("ul", {}, others.map((other) =>
          h("li", {}, `${title(other)}, ${clock.time(other.start)}`, other.starred && " ★"))),
      ],
      h("div", { class: "buttons" }, choice("Cancel", []),
        others.length ? [choice("Delete only this", [event]), choice(`Delete all ${others.length + 1}`, [...others, event])]
          : choice("Delete for good", [event])));
    document.body.append(dialog);
    dialog.showModal();
  });
}

// The site's count, in words.

import { plural } from "../dom.js";

export function peopleNow({ people, unseen }) {
  if (people === null) return "Count unknown";
  return `${unseen.length ? "At least " : ""}${plural(people, "person", "people")}`;
}

/** Says why the count is a lower bound, if it is. */
export function whyAtLeast({ unseen }) {
  if (!unseen.length) return "";
  const names = unseen.length > 3 ? plural(unseen.length, "camera") : unseen.join(", ");
  return `${names} cannot see, so there may be more.`;
}

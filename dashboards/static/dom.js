// Building elements and calling the API. Nothing here parses HTML, so text stays text.

const TIMEOUT_MS = 8000;
const CHANGE_TIMEOUT_MS = 30_000; // a change may wait for an earlier one
const NOTICE_MS = 5000;
const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(
  "svg g defs marker path line polyline polygon rect circle ellipse text title image".split(" "),
);

/** An element. `on…` attributes are listeners; false, null and undefined are left out. */
export function h(tag, attributes, ...children) {
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS(SVG, tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (absent(value)) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else element.setAttribute(name, value === true && !name.startsWith("aria-") ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => !absent(child)));
  return element;
}

const absent = (value) => value === false || value === null || value === undefined;

/** Leaves the element alone if nothing changed, which keeps selections and spares screen readers. */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function plural(count, one, many = `${one}s`) {
  return `${count} ${count === 1 ? one : many}`;
}

/** A successful response, or else an Error with the server's message and `status`. */
export async function request(path, { body, ...options } = {}) {
  if (body !== undefined) {
    options.body = JSON.stringify(body);
    options.headers = { "Content-Type": "application/json" };
  }
  const signal = AbortSignal.timeout(options.method ? CHANGE_TIMEOUT_MS : TIMEOUT_MS);
  const response = await fetch(path, { signal, ...options }).catch(() => {
    throw new Error("Passerby is not answering. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) location.replace(`login${location.search}${location.hash}`);
  const reply = await response.json().catch(() => ({}));
  const error = new Error(reply.error ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json();
}

/** Has the browser save a Blob, or what is at an address, without leaving the page. */
export function save(file, name) {
  const href = file instanceof Blob ? URL.createObjectURL(file) : file;
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
  tell(`Saving ${name}`);
}

/** Says for a few seconds how an action went. */
export function tell(text) {
  const notice = h("p", {}, text);
  document.getElementById("notice").replaceChildren(notice);
  setTimeout(() => notice.remove(), NOTICE_MS);
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

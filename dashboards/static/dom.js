// Building elements and calling the API. Nothing here parses HTML, so text stays text.

const SVG = "http://www.w3.org/2000/svg";
const SVG_TAGS = new Set(
  "svg g defs marker path line polyline polygon rect circle ellipse text title".split(" "),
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
  const response = await fetch(path, options);
  if (response.ok) return response;
  if (response.status === 401) location.replace("login");
  const reply = await response.json().catch(() => ({}));
  const error = new Error(reply.error ?? `The server answered ${response.status}.`);
  throw Object.assign(error, { status: response.status });
}

export async function api(path, options) {
  const response = await request(path, options);
  return response.status === 204 ? null : response.json();
}

export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

// Chooses the view from the address, and keeps all views told about the site.

import { api, h, plural, setText, sleep } from "./dom.js";
import { Wall } from "./live/wall.js";
import { SystemPanel } from "./system/panel.js";

const POLL_MS = 1000;
const SITE_EVERY = 5; // polls; the topology seldom changes
const TIMEOUT_MS = 8000;
const CAMERA_HASH = "#camera/";

const byId = (id) => document.getElementById(id);
const page = { admin: false, cameras: {} };
const wall = new Wall(byId("live"), page, loadSite);
const system = new SystemPanel(byId("system"));
let historyView = null;
let view = null;

async function loadSite() {
  const site = await api("api/site", { signal: AbortSignal.timeout(TIMEOUT_MS) });
  page.admin = site.admin;
  page.cameras = Object.fromEntries(site.cameras.map((camera) => [camera.name, camera]));
  document.title = site.name === "passerby" ? "Passerby" : `${site.name} · Passerby`;
  wall.setSite(site);
}

async function route() {
  const hash = location.hash;
  const previous = view;
  view = ["history", "system"].find((name) => hash.startsWith(`#${name}`)) ?? "live";
  for (const link of document.querySelectorAll("nav [data-view]")) {
    const current = link.dataset.view === view;
    link.ariaCurrent = current ? "page" : null;
    byId(link.dataset.view).hidden = !current;
  }
  wall.enlarge(cameraIn(hash));
  system.draw();
  if (view === previous) return;
  if (previous === "history") (await historyView).hide();
  if (view === "history") {
    historyView ??= import("./history/history.js").then((module) =>
      module.mountHistory(byId("history"), page),
    );
    (await historyView).show();
  }
}

function cameraIn(hash) {
  try {
    return hash.startsWith(CAMERA_HASH) ? decodeURIComponent(hash.slice(CAMERA_HASH.length)) : null;
  } catch {
    return null; // a mistyped address shows the grid
  }
}

/** `status` is null while the site does not answer. */
function show(status) {
  wall.setStatus(status);
  system.add(status);
  setText(byId("summary"), status ? summarise(Object.values(status.cameras)) : "");
  const problems = status?.problems ?? ["Passerby is not answering. Reconnecting…"];
  if (byId("problems").textContent !== problems.join("")) {
    byId("problems").replaceChildren(...problems.map((problem) => h("p", {}, problem)));
  }
}

function summarise(cameras) {
  const live = cameras.filter((camera) => camera.state === "live").length;
  return `${live} of ${plural(cameras.length, "camera")} live`;
}

async function poll() {
  for (let turn = 0; ; await sleep(POLL_MS)) {
    if (document.hidden && view) continue;
    let status = null;
    try {
      if (turn++ % SITE_EVERY === 0) await loadSite();
      if (!view) route();
      status = await api("api/status", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    } catch {
      turn = 0;
    }
    show(status);
  }
}

addEventListener("hashchange", route);
poll();

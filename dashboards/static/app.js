// Chooses the view from the address, and keeps all views told about the site.

import { Clock } from "./clock.js";
import { api, h, plural, setText, sleep } from "./dom.js";
import { Wall } from "./live/wall.js";
import { peopleNow } from "./map/count.js";
import { SystemPanel } from "./system/panel.js";

const POLL_MS = 1000;
const SITE_EVERY = 3; // polls; the topology seldom changes
const TICK_MS = 250;
const STALE_MS = 3000; // a status older than this is not shown, even while a request is under way
const CAMERA_HASH = "#camera/";

const byId = (id) => document.getElementById(id);
/** What the views share. A view with unsaved work replaces `mayLeave`. */
const page = { admin: false, reidentify: false, cameras: {}, clock: new Clock(), mayLeave: () => true };
const wall = new Wall(byId("live"), page, loadSite);
const system = new SystemPanel(byId("system"));
let historyView = null;
let mapView = null;
let view = null;
let rights = null;
let latest = { status: null, at: 0 };
let awaitedSince = Date.now();

async function loadSite() {
  const site = await api("api/site");
  const before = rights;
  page.admin = site.admin;
  page.reidentify = site.reidentify;
  page.cameras = Object.fromEntries(site.cameras.map((camera) => [camera.name, camera]));
  page.clock.setZone(site.time_zone);
  rights = JSON.stringify([site.user, site.time_zone, Object.keys(page.cameras)]);
  document.title = site.name === "passerby" ? "Passerby" : `${site.name} · Passerby`;
  wall.setSite(site);
  if (rights !== before) historyView?.then((history) => history.startAfresh());
}

async function route() {
  const hash = location.hash;
  view = ["map", "history", "system"].find((name) => hash.startsWith(`#${name}`)) ?? "live";
  for (const link of document.querySelectorAll("nav [data-view]")) {
    const current = link.dataset.view === view;
    link.ariaCurrent = current ? "page" : null;
    byId(link.dataset.view).hidden = !current;
  }
  wall.show(cameraIn(hash), Number(hash.match(/^#page\/(\d+)$/)?.[1] ?? 1));
  system.draw();
  if (view === "map") {
    mapView ??= import("./map/map.js").then(({ SiteMap }) => new SiteMap(byId("map"), page, loadSite));
    mapView.catch(() => byId("map").replaceChildren(h("p", { class: "empty" }, "The map could not be loaded. Reload the page.")));
  }
  if (view === "history") {
    historyView ??= import("./history/history.js").then(({ History }) => new History(byId("history"), page));
  }
  historyView?.then(
    (history) => history.follow(),
    () => byId("history").replaceChildren(h("p", { class: "empty" }, "History could not be loaded. Reload the page.")),
  );
}

function cameraIn(hash) {
  try {
    return hash.startsWith(CAMERA_HASH) ? decodeURIComponent(hash.slice(CAMERA_HASH.length)) : null;
  } catch {
    return null; // a mistyped address shows the grid
  }
}

/** Runs on its own timer, so that a request that hangs cannot keep an old status on show. */
function show() {
  const status = Date.now() - latest.at < STALE_MS ? latest.status : null;
  const lost = !status && Date.now() - awaitedSince >= STALE_MS;
  wall.setStatus(status, lost);
  system.setStatus(status);
  mapView?.then((map) => map.setStatus(status), () => {}); // `route` has said if it failed
  setText(byId("count"), status && page.reidentify ? peopleNow(status) : "");
  setText(byId("summary"), status ? summarise(Object.values(status.cameras)) : "");
  const problems = lost ? ["Passerby is not answering. Reconnecting…"] : (status?.problems ?? []);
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
    try {
      if (turn++ % SITE_EVERY === 0) await loadSite();
      if (!view) route();
      const at = Date.now();
      latest = { status: await api("api/status"), at };
    } catch {
      turn = 0;
    }
    show();
  }
}

addEventListener("hashchange", ({ oldURL }) => {
  if (!page.mayLeave()) history.pushState(null, "", oldURL);
  else if (view) route();
});
document.addEventListener("visibilitychange", () => {
  awaitedSince = Date.now();
  show();
});
setInterval(() => document.hidden || show(), TICK_MS);
poll();

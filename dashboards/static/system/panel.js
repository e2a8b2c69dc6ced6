// Pools, cameras and nodes, over the time that the page has been open.

import { h, plural } from "../dom.js";
import { describe, seconds } from "../states.js";
import { chart } from "./chart.js";

const MIN_SPAN_MS = 60_000;
const MAX_SPAN_MS = 600_000;

const tenths = (value) => value.toFixed(1);
const sum = (values) => values.reduce((a, b) => a + b, 0);

export class SystemPanel {
  #root;
  #status = null;
  #samples = [];
  #overview = h("div", { class: "card charts" });
  #pools = h("div", { class: "pools" });
  #cameras = h("div", { class: "card table", tabindex: 0 });
  #nodes = h("div", { class: "card table", tabindex: 0 });
  #span = h("span", { class: "muted" });

  constructor(root) {
    this.#root = root;
    root.append(
      h("h2", {}, "Site ", this.#span), this.#overview,
      h("h2", {}, "Pools"), this.#pools,
      h("h2", {}, "Cameras"), this.#cameras,
      h("h2", {}, "Nodes"), this.#nodes,
    );
  }

  /** `status` is null while there is no fresh one. */
  setStatus(status) {
    if (status === this.#status) return;
    const time = Date.now();
    this.#status = status;
    this.#root.classList.toggle("stale", !status);
    this.#samples = this.#samples.filter((sample) => sample.time > time - MAX_SPAN_MS);
    this.#samples.push(status ? sampleOf(status, time) : { time, pools: new Map() });
    this.draw();
  }

  draw() {
    if (this.#root.hidden || !this.#samples.length) return;
    const samples = this.#samples;
    const spanMs = Math.max(samples.at(-1).time - samples[0].time, MIN_SPAN_MS);
    const plot = (label, pick, format) =>
      chart(label, samples.map((sample) => [sample.time, pick(sample) ?? null]), spanMs, format);
    const minutes = Math.round(spanMs / 60_000);
    this.#span.textContent = `over the last ${minutes > 1 ? `${minutes} minutes` : "minute"}`;
    this.#overview.replaceChildren(
      plot("Cameras live", (sample) => sample.live, String),
      plot("Frames a second", (sample) => sample.fps, tenths),
      plot("Longest delay", (sample) => sample.delay, seconds),
      plot("Nodes", (sample) => sample.nodes, String),
    );
    if (!this.#status) {
      for (const part of [this.#pools, this.#cameras, this.#nodes]) part.replaceChildren(h("p", { class: "empty" }, "No connection."));
      return;
    }
    const pools = Object.entries(this.#status.pools);
    this.#pools.replaceChildren(...pools.map(([name, pool]) => poolCard(name, pool, plot)));
    this.#cameras.replaceChildren(cameraTable(this.#status.cameras));
    this.#nodes.replaceChildren(nodeTable(this.#status.nodes));
  }
}

function sampleOf(status, time) {
  const cameras = Object.values(status.cameras);
  const delays = cameras.map((camera) => camera.latency_s).filter((delay) => delay !== null);
  return {
    time,
    live: cameras.filter((camera) => camera.state === "live").length,
    fps: sum(cameras.map((camera) => camera.fps)),
    delay: delays.length ? Math.max(...delays) : null,
    nodes: status.nodes.length || null,
    pools: new Map(Object.entries(status.pools)),
  };
}

function poolCard(name, pool, plot) {
  const field = (key) => (sample) => sample.pools.get(name)?.[key];
  const badge = (text) => h("span", { class: "badge" }, text);
  return h("section", { class: "card" },
    h("header", {},
      h("strong", {}, name),
      pool.wanted > pool.replicas && badge(`${pool.wanted} wanted`),
      pool.restarts > 0 && badge(plural(pool.restarts, "restart")),
      pool.provider ? badge(pool.provider.replace("ExecutionProvider", "")) : null),
    h("div", { class: "charts" },
      plot("Replicas", field("replicas"), String),
      plot("Busy", field("load"), (load) => load.toFixed(2)),
      plot("Queue", field("queue"), tenths)));
}

function cameraTable(cameras) {
  const note = (text) => h("div", { class: "muted reason" }, text);
  const rows = Object.entries(cameras).map(([name, camera]) => {
    const { label, tone } = describe(camera);
    const state = h("span", { class: "state", "data-tone": tone }, label);
    return [
      name, [state, note(camera.reason)],
      camera.people ?? "unknown", tenths(camera.fps), seconds(camera.latency_s),
      camera.shed, camera.late, camera.damaged, camera.uncut, camera.reconnects,
      camera.restarts, [camera.decoder, camera.asleep && ", asleep", note(camera.awake_reason)], camera.node,
    ];
  });
  const heads =
    "Camera State People fps Delay Shed Late Damaged Uncut Reconnects Restarts Decoder Node";
  return table(heads.split(" "), rows);
}

function nodeTable(nodes) {
  if (!nodes.length) return h("p", { class: "empty" }, "No nodes to show.");
  const rows = nodes.map((node) => [node.address, node.cpus, node.cameras, node.replicas]);
  return table(["Address", "CPUs", "Cameras", "Replicas"], rows);
}

function table(heads, rows) {
  return h("table", {},
    h("thead", {}, h("tr", {}, heads.map((head) => h("th", { scope: "col" }, head)))),
    h("tbody", {}, rows.map((row) => h("tr", {}, row.map((cell) => h("td", {}, cell))))));
}

// The grid of cameras, and the large view of one of them.

import { h, setText } from "../dom.js";
import { Connection } from "./connection.js";
import { Details } from "./details.js";
import { Tile, cameraHash } from "./tile.js";

const PER_PAGE = 36; // what one session carries
const MIN_TILE_PX = 300;
const FOOTER_PX = 40;
const UNREACHABLE = { state: "unreachable", reason: "", people: null, latency_s: null };
const UNREPORTED = { ...UNREACHABLE, state: "starting" };

export class Wall {
  #root;
  #grid = h("div", { class: "grid" });
  #pageLabel = h("span", { class: "muted" });
  #pager;
  #details;
  #site = { cameras: [], ice_servers: [] };
  #first = 0;
  #tiles = [];
  #large = null;
  #connection = null;
  #watcher = new IntersectionObserver((entries) => this.#seen(entries));

  constructor(root, page, reloadSite) {
    this.#root = root;
    this.#details = new Details(page, {
      reloadSite,
      changed: () => this.#connection?.steer(),
      step: (by) => this.#step(by),
    });
    this.#pager = h("div", { class: "pager", hidden: true },
      h("button", { onclick: () => this.#turn(-1) }, "Previous"),
      this.#pageLabel,
      h("button", { onclick: () => this.#turn(1) }, "Next"));
    root.append(this.#grid, this.#details.element, this.#pager);
    new ResizeObserver(() => this.#fit()).observe(root);
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener("pagehide", () => this.#connection?.close());
    addEventListener("pageshow", ({ persisted }) => persisted && this.#connect());
    document.addEventListener("visibilitychange", () => this.#connection?.steer());
  }

  setSite(site) {
    this.#site = site;
    this.#details.setSite(site);
    this.#arrange();
  }

  setStatus(status) {
    const cameras = new Map(Object.entries(status?.cameras ?? {}));
    for (const tile of this.#tiles) {
      const own = status ? (cameras.get(tile.name) ?? UNREPORTED) : UNREACHABLE;
      tile.setStatus(own, this.#connection.problem);
    }
    this.#details.transport = this.#connection?.transport;
  }

  /** Shows one camera large, or with null the grid. */
  enlarge(name) {
    const left = this.#tiles.find((tile) => tile.details);
    this.#large = name;
    this.#arrange();
    if (name === null) left?.link.focus();
  }

  #arrange() {
    const all = this.#site.cameras;
    const large = all.findIndex((camera) => camera.name === this.#large);
    if (large >= 0) this.#first = large - (large % PER_PAGE);
    if (this.#first >= all.length) this.#first = 0;
    const cameras = all.slice(this.#first, this.#first + PER_PAGE);
    const names = (list) => list.map(({ name }) => name).join("\n");
    if (names(cameras) !== names(this.#tiles)) this.#rebuild(cameras);

    this.#root.classList.toggle("large", large >= 0);
    this.#tiles.forEach((tile, index) => {
      tile.configure(cameras[index]);
      tile.element.hidden = large >= 0 && tile.name !== this.#large;
    });
    this.#details.open(this.#tiles.find((tile) => tile.name === this.#large) ?? null);
    this.#pager.hidden = all.length <= PER_PAGE || large >= 0;
    setText(this.#pageLabel, `${this.#first + 1}–${this.#first + cameras.length} of ${all.length}`);
    this.#connection?.steer();
  }

  #rebuild(cameras) {
    this.#watcher.disconnect();
    this.#tiles = cameras.map((camera) => new Tile(camera));
    this.#grid.replaceChildren(...this.#tiles.map((tile) => tile.element));
    for (const tile of this.#tiles) this.#watcher.observe(tile.element);
    this.#fit();
    this.#connect();
  }

  #connect() {
    this.#connection?.close();
    const tiles = this.#tiles;
    this.#connection = tiles.length ? new Connection(tiles, this.#site.ice_servers) : null;
  }

  #seen(entries) {
    for (const { target, isIntersecting } of entries) {
      const tile = this.#tiles.find(({ element }) => element === target);
      if (tile) tile.onScreen = isIntersecting;
    }
    this.#connection?.steer();
  }

  /** The largest tiles that all fit the window; if those are too small, the grid scrolls. */
  #fit() {
    const gap = parseFloat(getComputedStyle(this.#grid).columnGap);
    const [width, height] = [this.#root.offsetWidth - gap, this.#root.offsetHeight - gap];
    const count = this.#tiles.length;
    let best = { columns: Math.max(Math.floor(width / (MIN_TILE_PX + gap)), 1), size: Infinity };
    for (let columns = 1, largest = MIN_TILE_PX; columns <= count; columns++) {
      const tallest = height / Math.ceil(count / columns) - gap - FOOTER_PX;
      const size = Math.min(width / columns - gap, (tallest * 16) / 9);
      if (size > largest && width > 2 * MIN_TILE_PX) [best, largest] = [{ columns, size }, size];
    }
    this.#grid.style.setProperty("--columns", best.columns);
    this.#grid.style.setProperty("--size", best.size < Infinity ? `${best.size}px` : "1fr");
  }

  #turn(by) {
    const pages = Math.ceil(this.#site.cameras.length / PER_PAGE);
    this.#first = ((this.#first / PER_PAGE + by + pages) % pages) * PER_PAGE;
    this.#arrange();
  }

  #step(by) {
    const names = this.#site.cameras.map(({ name }) => name);
    location.replace(cameraHash(names.at((names.indexOf(this.#large) + by) % names.length)));
  }

  #key(event) {
    const typing = event.target.matches("input:not([type=checkbox]), select, textarea");
    const chord = event.altKey || event.ctrlKey || event.metaKey;
    if (this.#root.hidden || this.#details.editing || typing || chord) return;
    const columns = Number(this.#grid.style.getPropertyValue("--columns"));
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
    if (!this.#root.classList.contains("large")) {
      if (!by) return;
      const focused = this.#tiles.findIndex(({ link }) => link === document.activeElement);
      this.#tiles[focused < 0 ? 0 : focused + by]?.link.focus();
    } else if (event.key === "Escape") location.hash = "";
    else if (event.key === "f") this.#details.fullScreen();
    else if (["ArrowLeft", "ArrowRight"].includes(event.key)) this.#step(by);
    else return;
    event.preventDefault();
  }
}

// The grid of cameras, and the large view of one of them.

import { h, setText } from "../dom.js";
import { Connection } from "./connection.js";
import { Details } from "./details.js";
import { Tile, cameraHash } from "./tile.js";

const PER_PAGE = 36; // what one session carries
const MAX_CONNECTIONS = 3; // each takes a viewer's place, and over HTTP one of a browser's six
const MIN_TILE_PX = 300;
const FOOTER_PX = 40;
const UNREACHABLE = { state: "unreachable", reason: "", people: null, latency_s: null };
const CONNECTING = { ...UNREACHABLE, state: "connecting" };

export class Wall {
  #root;
  #grid = h("div", { class: "grid" });
  #pageLabel = h("span", { class: "muted" });
  #pager;
  #details;
  #site = { cameras: [], ice_servers: [] };
  #page = 1;
  #tiles = [];
  #large = null;
  #connections = [];
  #watcher = new IntersectionObserver((entries) => this.#seen(entries));

  constructor(root, page, reloadSite) {
    this.#root = root;
    this.#details = new Details(page, {
      reloadSite,
      changed: () => this.#steer(),
      fullScreen: () => this.#fullScreen(),
      step: (by) => this.#step(by),
    });
    this.#pager = h("div", { class: "pager", hidden: true },
      h("button", { onclick: () => this.#turn(-1) }, "Previous"),
      this.#pageLabel,
      h("button", { onclick: () => this.#turn(1) }, "Next"));
    root.append(this.#grid, this.#details.element, this.#pager);
    new ResizeObserver(() => this.#fit()).observe(root);
    addEventListener("keydown", (event) => this.#key(event));
    addEventListener("pagehide", () => this.#disconnect());
    addEventListener("pageshow", ({ persisted }) => persisted && this.#connect());
    document.addEventListener("visibilitychange", () => this.#steer());
  }

  setSite(site) {
    this.#site = site;
    this.#details.setSite(site);
    this.#arrange();
  }

  /** `status` is null while there is no fresh one, and `lost` once it is overdue. */
  setStatus(status, lost) {
    const cameras = new Map(Object.entries(status?.cameras ?? {}));
    for (const tile of this.#tiles) {
      const connection = this.#connections.find((each) => each.has(tile));
      if (tile.details) this.#details.transport = connection?.transport;
      tile.setStatus(cameras.get(tile.name) ?? (lost ? UNREACHABLE : CONNECTING), connection?.problem);
    }
  }

  /** Shows one camera large, or with null a page of the grid. */
  show(name, page) {
    const left = this.#tiles.find((tile) => tile.details);
    [this.#large, this.#page] = [name, page];
    this.#arrange();
    if (name === null) left?.link.focus();
  }

  get #pages() {
    return Math.ceil(this.#site.cameras.length / PER_PAGE);
  }

  #arrange() {
    const all = this.#site.cameras;
    const large = all.findIndex((camera) => camera.name === this.#large);
    if (large >= 0) this.#page = Math.floor(large / PER_PAGE) + 1;
    if (!this.#page || this.#page > this.#pages) this.#page = 1;
    const first = (this.#page - 1) * PER_PAGE;
    const cameras = all.slice(first, first + PER_PAGE);
    const names = (list) => list.map(({ name }) => name).join("\n");
    if (names(cameras) !== names(this.#tiles)) this.#setTiles(cameras);

    if (large < 0 && document.fullscreenElement === this.#grid) document.exitFullscreen();
    this.#root.classList.toggle("large", large >= 0);
    this.#tiles.forEach((tile, index) => {
      tile.configure(cameras[index]);
      tile.element.hidden = large >= 0 && tile.name !== this.#large;
    });
    this.#details.open(this.#tiles.find((tile) => tile.name === this.#large) ?? null);
    this.#pager.hidden = all.length <= PER_PAGE || large >= 0;
    setText(this.#pageLabel, `${first + 1}–${first + cameras.length} of ${all.length}`);
    this.#steer();
  }

  /** Tiles that stay are left playing. */
  #setTiles(cameras) {
    const before = this.#tiles;
    this.#tiles = cameras.map((camera) => before.find(({ name }) => name === camera.name) ?? new Tile(camera));
    for (const { element } of before.filter((tile) => !this.#tiles.includes(tile))) {
      this.#watcher.unobserve(element);
      element.remove();
    }
    this.#tiles.forEach(({ element }, index) => {
      if (this.#grid.children[index] !== element) this.#grid.insertBefore(element, this.#grid.children[index] ?? null);
      this.#watcher.observe(element);
    });
    this.#fit();
    this.#connect();
  }

  /** A session's cameras are fixed, so those that came later get one of their own. */
  #connect() {
    this.#connections = this.#connections.filter((connection) => connection.keepOnly(this.#tiles));
    const unserved = () => this.#tiles.filter((tile) => !this.#connections.some((each) => each.has(tile)));
    if (!unserved().length) return;
    if (this.#connections.length >= MAX_CONNECTIONS) this.#disconnect();
    this.#connections.push(new Connection(unserved(), this.#site.ice_servers));
  }

  #disconnect() {
    for (const connection of this.#connections.splice(0)) connection.close();
  }

  #steer() {
    for (const connection of this.#connections) connection.steer();
  }

  /** The grid goes full screen, not the tile, so that the arrow keys can change the camera. */
  #fullScreen() {
    if (document.fullscreenElement) document.exitFullscreen();
    else this.#grid.requestFullscreen?.();
  }

  #seen(entries) {
    for (const { target, isIntersecting } of entries) {
      const tile = this.#tiles.find(({ element }) => element === target);
      if (tile) tile.onScreen = isIntersecting;
    }
    this.#steer();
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
    location.hash = `#page/${((this.#page - 1 + by + this.#pages) % this.#pages) + 1}`;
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
    else if (event.key === "f") this.#fullScreen();
    else if (["ArrowLeft", "ArrowRight"].includes(event.key)) this.#step(by);
    else return;
    event.preventDefault();
  }
}

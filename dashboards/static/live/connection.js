// Keeps one session open for the cameras on the page, over WebRTC or else over HTTP.

import { api, sleep } from "../dom.js";
import { openHttp } from "./http-link.js";
import { NoWebRtc, openWebRtc } from "./webrtc-link.js";

const SILENCE_MS = 8000; // the server beats every 2 s
const FIRST_RETRY_MS = 250;
const MAX_RETRY_MS = 4000;

export class Connection {
  /** Why the server refuses a session, if it does. */
  problem = "";
  #tiles;
  #iceServers;
  #forced = new URLSearchParams(location.search).get("transport");
  #attempt = null;
  #closed = false;
  #session = null;
  #told = "";
  #telling = false;

  constructor(tiles, iceServers) {
    this.#tiles = new Map(tiles.map((tile) => [tile.name, tile]));
    this.#iceServers = iceServers;
    this.transport = this.#forced === "http" ? "http" : "webrtc";
    this.#run();
  }

  has(tile) {
    return this.#tiles.get(tile.name) === tile;
  }

  /** Lets go of every tile but these, and closes if none is left. Returns whether any is. */
  keepOnly(tiles) {
    for (const [name, tile] of this.#tiles) if (!tiles.includes(tile)) this.#tiles.delete(name);
    if (!this.#tiles.size) this.close();
    return this.#tiles.size > 0;
  }

  close() {
    this.#closed = true;
    this.#attempt.abort();
  }

  /** Tells the server what the tiles now wish for. One request at a time keeps them in order. */
  async steer() {
    if (this.#telling) return;
    this.#telling = true;
    const attempt = this.#attempt;
    try {
      while (this.#session && this.#told !== JSON.stringify(this.#wishes())) {
        const wishes = this.#wishes();
        this.#told = JSON.stringify(wishes);
        await api(`api/live/sessions/${this.#session}`, { method: "PUT", body: { wishes } });
      }
    } catch {
      attempt.abort();
    }
    this.#telling = false;
  }

  #wishes() {
    const tiles = [...this.#tiles.values()].filter((tile) => tile.wish);
    return Object.fromEntries(tiles.map((tile) => [tile.name, tile.wish]));
  }

  async #run() {
    let retryMs = FIRST_RETRY_MS;
    while (!this.#closed) {
      const started = performance.now();
      try {
        await this.#connect();
      } catch (error) {
        this.problem = error.status ? error.message : "";
        if (error instanceof NoWebRtc && this.#forced !== "webrtc") {
          this.transport = "http";
          continue;
        }
      }
      if (performance.now() - started > SILENCE_MS) retryMs = FIRST_RETRY_MS;
      await sleep(retryMs);
      retryMs = Math.min(retryMs * 2, MAX_RETRY_MS);
    }
  }

  /** Lasts as long as one session does. */
  async #connect() {
    const attempt = (this.#attempt = new AbortController());
    let watchdog;
    const heard = () => {
      clearTimeout(watchdog);
      watchdog = setTimeout(() => attempt.abort(), SILENCE_MS);
    };
    const wishes = this.#wishes();
    this.#told = JSON.stringify(wishes);
    heard();
    attempt.signal.addEventListener("abort", () => this.#leave());
    try {
      await (this.transport === "http" ? openHttp : openWebRtc)({
        tiles: [...this.#tiles.values()],
        opening: { cameras: [...this.#tiles.keys()], wishes },
        iceServers: this.#iceServers,
        signal: attempt.signal,
        receive: (message) => {
          heard();
          this.#receive(message);
        },
      });
    } finally {
      clearTimeout(watchdog);
      attempt.abort();
    }
  }

  #receive(message) {
    if (message.session) {
      this.#session = message.session;
      this.problem = "";
      this.steer();
    } else {
      this.#tiles.get(message.camera)?.receive(message);
    }
  }

  #leave() {
    if (!this.#session) return;
    fetch(`api/live/sessions/${this.#session}`, { method: "DELETE", keepalive: true }).catch(
      () => {}, // the server also notices by itself
    );
    this.#session = null;
  }
}

// Decides whether the frame on screen is live, by when the server meant it to be shown.

const HOLD_MS = 2000; // how long a frame stays live, unless the stream's frames are further apart
const MAX_HOLD_MS = 25_000;
const MAX_LATE_MS = 2500; // a frame that is shown later than this has that much less time
const SMOOTHING = 0.1;
const JUMP_S = 0.25;
const OFFSET_SPAN_MS = 30_000;

export class Freshness {
  /** How far the picture on screen is behind the stream, over the last second or so. */
  behindS = null;
  #offsets = []; // the page's clock minus the server's, as each message gave it
  #dues = [];
  #until = 0;

  get isLive() {
    return Date.now() < this.#until;
  }

  /** Takes the server's clock from a message. The quickest message gives the truest offset. */
  hear(sentS) {
    const now = Date.now(); // unlike `performance.now`, this runs on while a laptop sleeps
    this.#offsets = this.#offsets.filter(({ at }) => Math.abs(now - at) < OFFSET_SPAN_MS);
    this.#offsets.push({ at: now, offset: now - 1000 * sentS });
  }

  /** A time on the server's clock, on the page's. */
  local(serverS) {
    return 1000 * serverS + Math.min(...this.#offsets.map(({ offset }) => offset));
  }

  shown({ dueS, arrivedS }) {
    const behindS = (Date.now() - this.local(arrivedS)) / 1000;
    // A joiner's first frames are old ones, played fast.
    this.behindS = Math.abs(behindS - this.behindS) < JUMP_S ? this.behindS + SMOOTHING * (behindS - this.behindS) : behindS;
    const dues = (this.#dues = dueS > this.#dues.at(-1) ? [...this.#dues.slice(-2), dueS] : [dueS]);
    // The shorter of two gaps, so that an outage is not taken for a slow stream.
    const gapMs = dues.length < 3 ? 0 : 1000 * Math.min(dues[1] - dues[0], dues[2] - dues[1]);
    const holdMs = Math.min(Math.max(2 * gapMs, HOLD_MS), MAX_HOLD_MS);
    this.#until = Math.min(Date.now(), this.local(dueS) + MAX_LATE_MS) + holdMs;
  }
}

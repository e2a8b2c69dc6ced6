// Plays H.264 frames in a tile's <video> through Media Source Extensions.

import { CLOCK_RATE, fragment, header, parameterSets, units } from "./mp4.js";

const MAX_DURATION = CLOCK_RATE / 2;
const HURRY_S = 0.5; // with more than this in hand, play a little faster
const JUMP_S = 1.5;
const KEEP_S = 30; // longer than any GOP: removing a keyframe removes all that depends on it
const MAX_QUEUE = 600;
const MAX_STAMPS = 1000;

export class Player {
  #tile;
  #source = null;
  #buffer = null;
  #sets = "";
  #queue = [];
  #time = 0;
  #lastStamp = null;
  #stamps = new Map(); // by media time

  constructor(tile) {
    this.#tile = tile;
  }

  add({ data, key, stamp, width, height }) {
    const nals = units(data);
    if (this.#tile.video.error || this.#queue.length > MAX_QUEUE) this.#sets = "";
    const sets = key && parameterSets(nals);
    if (sets && this.#sets !== `${sets.sps}`) this.#start(sets, width, height);
    if (!this.#sets) return;

    // The next stamp is not known yet, and a hole would stop playback. So frames lie end to end
    // on a timeline of their own, each as long as the gap before it.
    const gap = this.#lastStamp === null ? 0 : (stamp - this.#lastStamp) >>> 0;
    const duration = Math.min(gap || CLOCK_RATE / 100, MAX_DURATION);
    this.#stamps.set(this.#time, stamp);
    if (this.#stamps.size > MAX_STAMPS) this.#stamps.delete(this.#stamps.keys().next().value);
    this.#queue.push(fragment(nals, key, this.#time, duration));
    this.#time += duration;
    this.#lastStamp = stamp;
    this.#flush();
  }

  /** A new source for each new picture format, and after any error. */
  #start(sets, width, height) {
    const source = (this.#source = new (window.MediaSource ?? window.ManagedMediaSource)());
    const stamps = (this.#stamps = new Map());
    const url = URL.createObjectURL(source);
    this.#sets = `${sets.sps}`;
    this.#queue = [header(sets, width, height)];
    this.#buffer = this.#lastStamp = null;
    this.#time = 0;
    const opened = () => {
      URL.revokeObjectURL(url);
      if (source !== this.#source) return;
      this.#buffer = source.addSourceBuffer(`video/mp4; codecs="${sets.codec}"`);
      this.#buffer.onupdateend = () => this.#flush();
      this.#flush();
    };
    source.addEventListener("sourceopen", opened, { once: true });
    this.#tile.attach(url, ({ mediaTime }) => {
      // Older Safari gives no media time, and the element's own is seldom just a frame's.
      const time = Math.round((mediaTime || this.#tile.video.currentTime) * CLOCK_RATE);
      return stamps.get(time) ?? stamps.get([...stamps.keys()].findLast((start) => start <= time));
    });
  }

  #flush() {
    const buffer = this.#buffer;
    const video = this.#tile.video;
    if (!buffer || buffer.updating || this.#source.readyState !== "open" || video.error) return;
    if (buffer.buffered.length) {
      this.#stayLive(video, buffer.buffered.end(buffer.buffered.length - 1));
      if (video.currentTime - buffer.buffered.start(0) > 2 * KEEP_S) {
        buffer.remove(0, video.currentTime - KEEP_S);
        return;
      }
    }
    if (!this.#queue.length) return;
    try {
      buffer.appendBuffer(this.#queue.shift());
    } catch {
      this.#sets = ""; // the buffer is full: start afresh at the next keyframe
    }
  }

  #stayLive(video, end) {
    const inHand = end - video.currentTime;
    if (inHand > JUMP_S && !video.seeking) video.currentTime = end - HURRY_S / 2;
    if (inHand > HURRY_S) video.playbackRate = 1.1;
    else if (inHand < HURRY_S / 2) video.playbackRate = 1;
  }
}

// One camera's recent records, and what they say about the frame with a given stamp.

const KEEP_S = 8; // behind the frame on screen; the length of a track's tail
const MAX_RECORDS = 2000;
const MAX_STAMPS = 4000;
const STILL_GAP_S = 2.6; // a still scene gives a record only every 2 s
const SLACK_S = 0.002; // pts are rounded to the millisecond
const STILL_SPEED = 0.25; // heights a second: a third of a walking pace

export class Timeline {
  #records = [];
  #frames = new Map(); // by stamp
  #intervalS = 0.2;

  set detectFps(rate) {
    this.#intervalS = 1 / rate;
  }

  addStamps(stamps) {
    for (const [stamp, pts, dueS, arrivedS] of stamps) this.#frames.set(stamp, { pts, dueS, arrivedS });
    for (const stamp of this.#frames.keys()) {
      if (this.#frames.size <= MAX_STAMPS) break;
      this.#frames.delete(stamp);
    }
  }

  /** The `pts` of the frame with that stamp, when the server meant it to be shown, and when it came. */
  frame(stamp) {
    return this.#frames.get(stamp);
  }

  addRecord(record) {
    const records = this.#records;
    // Going back means that records are being sent again, or that the camera's actor restarted.
    while (records.length && records.at(-1).pts_s >= record.pts_s) records.pop();
    records.push(record);
    if (records.length > MAX_RECORDS) records.shift();
  }

  /**
   * The scene on a frame: its `pts`, the `record` at or before it, the `past` records up to that
   * one, and the `people`, each moved part of the way to the next record. Null when not known.
   */
  at(stamp) {
    const pts = this.frame(stamp)?.pts;
    const index = this.#records.findLastIndex((record) => record.pts_s <= pts + SLACK_S);
    if (index < 0) return null;
    const past = this.#records.slice(0, index + 1).filter((old) => old.pts_s > pts - KEEP_S);
    const [record, next] = this.#records.slice(index, index + 2);
    const age = pts - record.pts_s;
    const maxGap = Math.max(STILL_GAP_S, 1.5 * this.#intervalS);
    if (age > maxGap) return null;

    const gap = next ? next.pts_s - record.pts_s : Infinity;
    const people = record.people.flatMap((person) => {
      const later = gap <= maxGap && find(next, person.track);
      if (later) return { ...person, box: between(person.box, later.box, age / gap) };
      // With nothing to glide to, carry on as before, but only briefly if they are moving.
      const previous = this.#records[index - 1];
      const before = find(previous, person.track);
      const since = record.pts_s - previous?.pts_s;
      if (before && heightsMoved(before.box, person.box) < STILL_SPEED * since) return person;
      if (age >= this.#intervalS) return [];
      if (!before) return person;
      return { ...person, box: between(before.box, person.box, 1 + age / since) };
    });
    return { pts, record, past, people: record.unknown ? [] : people };
  }
}

export const find = (record, track) => record?.people.find((person) => person.track === track);

const between = (from, to, share) => from.map((value, i) => value + (to[i] - value) * share);

const heightsMoved = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]) / to[3];

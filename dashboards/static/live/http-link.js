// A session in one endless HTTP response. The parts are laid out in live/http_link.py.

import { request } from "../dom.js";
import { Player } from "./player.js";

const HEADER_BYTES = 14;
const TEXT = 0;
const KEYFRAME = 1;

/** Resolves when the session is over. */
export async function openHttp({ tiles, opening, signal, receive }) {
  const response = await request("api/live/http", { method: "POST", body: opening, signal });
  const players = tiles.map((tile) => new Player(tile));
  const decoder = new TextDecoder();
  for await (const [header, data] of parts(response.body.getReader())) {
    const kind = header.getUint8(4);
    if (kind === TEXT) {
      decoder.decode(data).split("\n").forEach((line) => receive(JSON.parse(line)));
    } else {
      players[header.getUint8(5)].add({
        data,
        key: kind === KEYFRAME,
        stamp: header.getUint32(6),
        width: header.getUint16(10),
        height: header.getUint16(12),
      });
    }
  }
}

async function* parts(reader) {
  let chunk = new Uint8Array();
  async function read(length) {
    const bytes = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      if (!chunk.length) chunk = (await reader.read()).value;
      if (!chunk) return null;
      const taken = chunk.subarray(0, length - filled);
      bytes.set(taken, filled);
      filled += taken.length;
      chunk = chunk.subarray(taken.length);
    }
    return bytes;
  }
  for (let bytes; (bytes = await read(HEADER_BYTES)); ) {
    const header = new DataView(bytes.buffer);
    const data = await read(header.getUint32(0));
    if (!data) return;
    yield [header, data];
  }
}

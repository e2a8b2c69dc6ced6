// Wraps Annex B H.264 as fragmented MP4 (ISO/IEC 14496-12 and -15), one frame to a fragment.

export const CLOCK_RATE = 90000;

const SPS = 7;
const PPS = 8;
const TRACK = 1;

const u16 = (value) => [(value >>> 8) & 255, value & 255];
const u32 = (...values) => values.flatMap((value) => [...u16(value >>> 16), ...u16(value)]);
const zeros = (count) => new Uint8Array(count);
const ascii = (text) => [...text].map((letter) => letter.charCodeAt(0));
const IDENTITY = u32(0x10000, 0, 0, 0, 0x10000, 0, 0, 0, 0x40000000);

function join(...parts) {
  const bytes = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return bytes;
}

function box(type, ...parts) {
  const length = parts.reduce((sum, part) => sum + part.length, 8);
  return join(u32(length), ascii(type), ...parts);
}

/** The NAL units of a frame, without their start codes. */
export function units(data) {
  const starts = [];
  for (let at = data.indexOf(1, 2); at >= 0; at = data.indexOf(1, at + 1)) {
    if (data[at - 1] === 0 && data[at - 2] === 0) starts.push(at + 1);
  }
  return starts.map((start, index) => {
    let end = index + 1 < starts.length ? starts[index + 1] - 3 : data.length;
    while (end > start && data[end - 1] === 0) end--;
    return data.subarray(start, end);
  });
}

export function parameterSets(nals) {
  const [sps, pps] = [SPS, PPS].map((type) => nals.find((nal) => (nal[0] & 31) === type));
  if (!sps || !pps) return null;
  const profile = [...sps.subarray(1, 4)].map((byte) => byte.toString(16).padStart(2, "0"));
  return { sps, pps, codec: `avc1.${profile.join("")}` };
}

/** The initialisation segment. Its duration of zero marks the stream as live. */
export function header({ sps, pps }, width, height) {
  const avcC = box("avcC", [1, sps[1], sps[2], sps[3], 0xff, 0xe1], u16(sps.length), sps, [1],
    u16(pps.length), pps);
  const avc1 = box("avc1", zeros(6), u16(1), zeros(16), u16(width), u16(height),
    u32(0x480000, 0x480000, 0), u16(1), zeros(32), u16(24), u16(0xffff), avcC);
  const samples = box("stbl", box("stsd", u32(0, 1), avc1), box("stts", u32(0, 0)),
    box("stsc", u32(0, 0)), box("stsz", u32(0, 0, 0)), box("stco", u32(0, 0)));
  const media = box("mdia",
    box("mdhd", u32(0, 0, 0, CLOCK_RATE, 0, 0x55c40000)),
    box("hdlr", u32(0, 0), ascii("vide"), zeros(13)),
    box("minf", box("vmhd", u32(1, 0, 0)),
      box("dinf", box("dref", u32(0, 1), box("url ", u32(1)))), samples));
  const track = box("trak",
    box("tkhd", u32(3, 0, 0, TRACK), zeros(24), IDENTITY, u32(width << 16, height << 16)), media);
  return join(
    box("ftyp", ascii("isom"), u32(0), ascii("isomiso5avc1")),
    box("moov",
      box("mvhd", u32(0, 0, 0, CLOCK_RATE, 0, 0x10000, 0x1000000, 0, 0), IDENTITY, zeros(24),
        u32(TRACK + 1)),
      track, box("mvex", box("trex", u32(0, TRACK, 1, 0, 0, 0)))),
  );
}

let sequence = 0;

export function fragment(nals, key, time, duration) {
  const mdat = box("mdat", ...nals.flatMap((nal) => [u32(nal.length), nal]));
  const flags = key ? 0x2000000 : 0x1010000; // depends on no other frame; or does, and is no sync
  const moof = (dataOffset) => box("moof",
    box("mfhd", u32(0, sequence)),
    box("traf",
      box("tfhd", u32(0x20000, TRACK)),
      box("tfdt", u32(0x1000000, Math.floor(time / 2 ** 32), time % 2 ** 32)),
      box("trun", u32(0x701, 1, dataOffset, duration, mdat.length - 8, flags))));
  sequence++;
  return join(moof(moof(0).length + 8), mdat);
}

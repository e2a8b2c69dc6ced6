// A session over one peer connection: a track for each camera, and a data channel.

import { api, sleep } from "../dom.js";

const ICE_MS = 2500; // a path that works is found in well under a second
const RELAYED_ICE_MS = 5000;
const GATHER_MS = 1000;
const BASELINE = ["packetization-mode=1", "profile-level-id=42"]; // browsers differ in the order

/** WebRTC does not work from here, though HTTP may. */
export class NoWebRtc extends Error {}

/** Resolves when the session is over. */
export async function openWebRtc({ tiles, opening, iceServers, signal, receive }) {
  const codecs = window.RTCRtpReceiver?.getCapabilities("video").codecs ?? [];
  const h264 = codecs.filter(({ sdpFmtpLine }) => BASELINE.every((part) => sdpFmtpLine?.includes(part)));
  if (!h264.length) throw new NoWebRtc("This browser has no H.264 over WebRTC.");
  const repairs = codecs.filter((codec) => codec.mimeType === "video/rtx");

  const peer = new RTCPeerConnection({ iceServers, bundlePolicy: "max-bundle" });
  signal.addEventListener("abort", () => peer.close());
  for (const tile of tiles) {
    const transceiver = peer.addTransceiver("video", { direction: "recvonly" });
    transceiver.setCodecPreferences?.([...h264, ...repairs]);
    tile.attach(new MediaStream([transceiver.receiver.track]), (frame) => frame.rtpTimestamp);
  }
  const channel = peer.createDataChannel("overlay", { negotiated: true, id: 0 });
  channel.onmessage = ({ data }) => data.split("\n").forEach((line) => receive(JSON.parse(line)));

  await peer.setLocalDescription();
  // Without ICE servers the server needs no candidates: it learns our address from our checks.
  if (iceServers.length) await sleep(GATHER_MS);
  const body = { ...opening, offer: peer.localDescription.sdp };
  const { session, answer } = await api("api/live/webrtc", { method: "POST", body, signal }).catch(
    (error) => Promise.reject(error.status === 400 ? new NoWebRtc(error.message) : error),
  );
  receive({ session });
  await peer.setRemoteDescription({ type: "answer", sdp: answer });

  await new Promise((resolve, reject) => {
    const lose = () => reject(new NoWebRtc("No UDP path to the server."));
    let opened = false;
    const end = () => (opened ? resolve() : lose());
    channel.onopen = () => (opened = true);
    channel.onclose = end;
    signal.addEventListener("abort", end);
    peer.onconnectionstatechange = () => peer.connectionState === "failed" && end();
    const waiting = () => ["new", "checking"].includes(peer.iceConnectionState);
    setTimeout(() => waiting() && lose(), iceServers.length ? RELAYED_ICE_MS : ICE_MS);
  });
}

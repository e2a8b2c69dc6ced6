"""A session over one peer connection: a track for each camera, and a data channel."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import av
from aiortc import (
    MediaStreamTrack,
    RTCBundlePolicy,
    RTCConfiguration,
    RTCIceServer,
    RTCPeerConnection,
    RTCRtpSender,
    RTCSessionDescription,
    rtcrtpsender,
)

from dashboards.server.live import ice
from dashboards.server.live.playout import CLOCK_RATE, Playout
from dashboards.server.live.session import Session
from passerby.config.viewer import ViewerSettings
from passerby.errors import InputError

MAX_BUFFERED_BYTES = 512 * 1024
_TIME_BASE = Fraction(1, CLOCK_RATE)


class _StampTimeline(rtcrtpsender.RtpTimeline):
    """Sends stamps as they are. aiortc would add a random origin, which the page cannot know."""

    def timestamp(self, encoder_timestamp: int) -> int:
        return encoder_timestamp


rtcrtpsender.RtpTimeline = _StampTimeline  # type: ignore[misc]


class _Passthrough(MediaStreamTrack):
    kind = "video"

    def __init__(self, playout: Playout) -> None:
        super().__init__()
        self._playout = playout

    async def recv(self) -> "av.Packet[Any]":
        frame = await self._playout.next()
        packet = av.Packet(frame.packet.data)
        packet.pts, packet.time_base = frame.stamp, _TIME_BASE
        return packet


class WebRtcLink:
    def __init__(
        self, session: Session, settings: ViewerSettings, listening_on: Sequence[str]
    ) -> None:
        self._session = session
        addresses = ice.local_addresses(listening_on)
        # A reload may have added ICE servers, but it does not move a server off loopback.
        servers = [] if addresses == ["127.0.0.1"] else _ice_servers(settings)
        self._through_nat = bool(servers)
        # Without a list, even an empty one, aiortc would ask a public STUN server.
        self._peer = RTCPeerConnection(
            RTCConfiguration(iceServers=servers, bundlePolicy=RTCBundlePolicy.MAX_BUNDLE)
        )
        codecs = RTCRtpSender.getCapabilities("video").codecs
        h264 = [codec for codec in codecs if codec.mimeType in ("video/H264", "video/rtx")]
        for playout in session.playouts.values():
            transceiver = self._peer.addTransceiver(_Passthrough(playout), "sendonly")
            transceiver.setCodecPreferences(h264)
        self._channel = self._peer.createDataChannel("overlay", negotiated=True, id=0)
        self._channel.on("open", lambda: session.connect(self))
        self._channel.on("close", session.end)
        self._peer.on("connectionstatechange", self._end_if_lost)
        self._transport = self._channel.transport.transport
        ice.confine(self._transport.transport._connection, addresses, settings)

    async def answer(self, offer: str) -> str:
        sdp = ice.without_candidates(offer, keep_public=self._through_nat)
        try:
            self._check_sections(sdp)
            await self._peer.setRemoteDescription(RTCSessionDescription(sdp, "offer"))
            self._check_bundled()
            await self._peer.setLocalDescription(await self._peer.createAnswer())
        except Exception as error:  # aiortc's parser raises whatever a malformed line leads to
            raise InputError(
                "offer: it must bundle an H.264 video section for each camera, then a data channel."
            ) from error
        return self._peer.localDescription.sdp

    def send(self, text: str) -> bool:
        channel = self._channel
        if channel.readyState != "open" or channel.bufferedAmount > MAX_BUFFERED_BYTES:
            return False
        channel.send(text)
        return True

    async def close_after_session(self) -> None:
        await self._session.ended.wait()
        await self._peer.close()

    def _check_sections(self, sdp: str) -> None:
        kinds = [line.split()[0] for line in sdp.splitlines() if line.startswith("m=")]
        if kinds != ["m=video"] * len(self._session.playouts) + ["m=application"]:
            raise ValueError("unexpected sections")
        if "H264/90000" not in sdp:
            raise ValueError("no codec in common")

    def _check_bundled(self) -> None:
        """Any other transport would gather on every address of the machine."""
        senders = self._peer.getSenders()
        if {self._channel.transport.transport, *(s.transport for s in senders)} != {
            self._transport
        }:
            raise ValueError("more than one transport")

    def _end_if_lost(self) -> None:
        if self._peer.connectionState in ("failed", "closed"):
            self._session.end()


def _ice_servers(settings: ViewerSettings) -> list[RTCIceServer]:
    return [
        RTCIceServer(s.url, s.username, s.password.get_secret_value() if s.password else None)
        for s in settings.ice_servers
    ]

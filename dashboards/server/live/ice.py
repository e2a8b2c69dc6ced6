"""Decides where WebRTC listens and whom it contacts. aioice has no options for either."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

from aioice import ice
from aioice.candidate import Candidate, candidate_foundation, candidate_priority

from passerby.config.viewer import ViewerSettings, is_loopback

GATHER_S = 2
"""How long a STUN or TURN server may take to answer."""


def local_addresses(listening_on: Sequence[str]) -> list[str]:
    """WebRTC listens where the web server does, and nowhere else."""
    if all(is_loopback(address) for address in listening_on):
        return ["127.0.0.1"]
    if any(ip_address(address).is_unspecified for address in listening_on):
        ipv6 = "::" in listening_on
        return [*ice.get_host_addresses(use_ipv4=True, use_ipv6=ipv6), "127.0.0.1"]
    return list(listening_on)


def without_candidates(offer: str, keep_public: bool) -> str:
    """Leaves the first move to the browser, whose checks show where it is.

    So an offer cannot make the server send anywhere, and no mDNS name is looked up. Only through
    a NAT must both ends send, to the candidates that an ICE server gave the browser.
    """

    def keep(line: str) -> bool:
        if line.startswith("a=candidate"):
            public = re.fullmatch(r"\S+ \d+ \S+ \d+ [\da-f.:]+ \d+ typ (srflx|relay)\b.*", line)
            return keep_public and public is not None
        return not line.startswith("a=end-of-candidates")

    return "".join(f"{line}\r\n" for line in offer.splitlines() if keep(line))


def confine(connection: ice.Connection, own: Sequence[str], settings: ViewerSettings) -> None:
    """Makes a connection gather on the `own` addresses only, within the port range."""
    gather_relayed = connection.get_component_candidates

    async def gather(component: int, addresses: list[str]) -> list[Candidate]:
        bound = [await _bind(connection, address, settings.udp_ports) for address in own]
        protocols = [protocol for protocol in bound if protocol]
        connection._protocols += protocols
        found = [protocol.local_candidate for protocol in protocols]
        outward = [p for p in protocols if not is_loopback(p.local_candidate.host)]
        if settings.public_address:
            ports = {protocol.local_candidate.port for protocol in outward}
            found += [_host_candidate(str(settings.public_address), port) for port in ports]
        if connection.stun_server:
            found += await _reflexive(outward, connection.stun_server)
        return [*found, *await gather_relayed(component, [], GATHER_S)]

    connection.get_component_candidates = gather


async def _bind(
    connection: ice.Connection, address: str, ports: tuple[int, int] | None
) -> ice.StunProtocol | None:
    first, last = ports or (0, 0)
    for port in range(first, last + 1):
        with suppress(OSError):
            transport, protocol = await asyncio.get_running_loop().create_datagram_endpoint(
                lambda: ice.StunProtocol(connection), local_addr=(address, port)
            )
            protocol.local_candidate = _host_candidate(*transport.get_extra_info("sockname")[:2])
            return protocol
    return None


def _host_candidate(host: str, port: int) -> Candidate:
    return Candidate(
        foundation=candidate_foundation("host", "udp", host),
        component=1,
        transport="udp",
        priority=candidate_priority(1, "host"),
        host=host,
        port=port,
        type="host",
    )


async def _reflexive(
    protocols: Sequence[ice.StunProtocol], server: tuple[str, int]
) -> list[Candidate]:
    queries = [
        asyncio.wait_for(ice.server_reflexive_candidate(protocol, server), GATHER_S)
        for protocol in protocols
        if ip_address(protocol.local_candidate.host).version == 4
    ]
    answers = await asyncio.gather(*queries, return_exceptions=True)
    return [answer[0] for answer in answers if not isinstance(answer, BaseException)]

"""Tries receivers for `passerby check`, and sends nothing that one of them could act on."""

import asyncio
import ssl
from collections.abc import Sequence
from contextlib import suppress

import aiomqtt

from passerby.config.events import Receiver
from passerby.notify.failures import Undelivered, from_error
from passerby.notify.mqtt import broker_client, broker_failure


async def probe_receivers(
    receivers: Sequence[Receiver], timeout_s: float
) -> list[Undelivered | None]:
    """Returns each receiver's failure, or None if it has none. All are tried at once."""
    return await asyncio.gather(*(_probe(receiver, timeout_s) for receiver in receivers))


async def _probe(receiver: Receiver, timeout_s: float) -> Undelivered | None:
    try:
        async with asyncio.timeout(timeout_s):
            await (_log_in if receiver.mqtt else _connect)(receiver)
    except aiomqtt.MqttError as error:
        return broker_failure(error, receiver)
    except (OSError, UnicodeError) as error:
        return from_error(error, receiver)
    return None


async def _log_in(receiver: Receiver) -> None:
    """Uses no will and not the site's client id, so a site that is running stays online."""
    async with broker_client(receiver):
        pass


async def _connect(receiver: Receiver) -> None:
    """Makes no request, since some webhooks fire on any method, HEAD included."""
    context = ssl.create_default_context() if receiver.uses_tls else None
    _, connection = await asyncio.open_connection(*receiver.host_and_port, ssl=context)
    connection.transport.abort()
    with suppress(OSError):
        await connection.wait_closed()

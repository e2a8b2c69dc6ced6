"""Posts events as JSON, signed as the Standard Webhooks specification describes."""

import asyncio
import binascii
import hmac
import json
import secrets
import time
from base64 import b64decode, b64encode
from contextlib import suppress

import aiohttp

from passerby.config.events import Receiver
from passerby.notify.failures import from_error, from_status
from passerby.notify.outbox import Notification
from passerby.storage.folder import Folder

TIMEOUT_S = 10.0


def sign(secret: str, event: str, timestamp: str, body: bytes) -> str:
    """Returns the `webhook-signature` header.

    A secret that starts with `whsec_` is a key in base64.
    """
    key = secret.encode()
    if secret.startswith("whsec_"):
        with suppress(binascii.Error):
            key = b64decode(key.removeprefix(b"whsec_") + b"==")
    digest = hmac.digest(key, f"{event}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{b64encode(digest).decode()}"


class Webhook:
    def __init__(self, receiver: Receiver, folder: Folder) -> None:
        self._receiver, self._folder = receiver, folder
        self._ready: asyncio.Future[tuple[aiohttp.ClientSession, str]] = asyncio.Future()

    async def run(self) -> None:
        given = self._receiver.secret
        secret = given.get_secret_value() if given else secrets.token_hex()
        with suppress(OSError):  # If the site's secret cannot be stored, nobody knows it anyway.
            secret = secret if given else await asyncio.to_thread(self._folder.webhook_secret)
        async with aiohttp.ClientSession(
            headers={k: v.get_secret_value() for k, v in self._receiver.headers.items()},
            timeout=aiohttp.ClientTimeout(TIMEOUT_S),
        ) as session:
            self._ready.set_result((session, secret))
            await asyncio.Future()

    async def send(self, notification: Notification) -> None:
        session, secret = await self._ready
        content = notification.body
        if self._receiver.attach_snapshot and notification.snapshot:
            content = {**content, "snapshot_base64": b64encode(notification.snapshot).decode()}
        body, event, now = json.dumps(content).encode(), content["id"], str(int(time.time()))
        headers = {
            "content-type": "application/json",
            "webhook-id": event,
            "webhook-timestamp": now,
            "webhook-signature": sign(secret, event, now, body),
        }
        try:
            async with session.post(
                self._receiver.address, data=body, headers=headers, allow_redirects=False
            ) as reply:
                status = reply.status
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise from_error(error, self._receiver) from None
        if not 200 <= status < 300:
            raise from_status(status)

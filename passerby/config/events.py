"""The `notify` and `retention` sections."""

import re
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field, SecretStr, model_validator

from passerby.config.places import one_or_more
from passerby.config.section import Name, Section

Kind = Literal["visit", "dwell", "crossing", "camera"]
Topic = Annotated[str, Field(pattern=r"^[\w-]+(/[\w-]+)*$", max_length=200)]

_SCHEMES = {"webhook": ("http", "https"), "mqtt": ("mqtt", "mqtts")}
_USUAL_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}
_OWN_KEYS = {
    "webhook": {"secret", "headers", "attach_snapshot"},
    "mqtt": {"username", "password", "topic", "discovery", "discovery_prefix"},
}


class Receiver(Section):
    webhook: SecretStr | None = None
    """An http(s):// address that gets one signed POST for each event."""
    secret: SecretStr | None = Field(None, min_length=1)
    """Signs the webhook. By default one is generated, in `data_dir/webhook-secret`."""
    headers: dict[str, SecretStr] = Field({})
    """Sent with each POST."""
    attach_snapshot: bool = False
    """Put the JPEG in the POST's body, in base64."""
    mqtt: SecretStr | None = None
    """A broker's mqtt:// or mqtts:// address."""
    username: str | None = None
    """The user name at the broker."""
    password: SecretStr | None = None
    """The password at the broker. Any character may stand here as it is."""
    topic: Topic | None = None
    """The start of every topic; by default, the site's name."""
    discovery: bool = True
    """Announce the cameras to Home Assistant."""
    discovery_prefix: Topic = "homeassistant"
    """Where Home Assistant listens for announcements."""
    kinds: Annotated[tuple[Kind, ...], BeforeValidator(one_or_more)] = ()
    """Send only these kinds of event."""
    cameras: Annotated[tuple[Name, ...], BeforeValidator(one_or_more)] = ()
    """Send only these cameras' events."""
    zones: Annotated[tuple[Name, ...], BeforeValidator(one_or_more)] = ()
    """Send only events in these zones or on these lines, and camera faults."""

    @property
    def address(self) -> str:
        """The whole address, with any secret in it."""
        given = self.webhook or self.mqtt
        return given.get_secret_value().strip() if given else ""

    @property
    def label(self) -> str:
        """Scheme, host and port: all of the address that may be shown."""
        parts = urlsplit(self.address)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def destination(self) -> tuple[str, str, str, str | None]:
        """The address without its login, and the topic. Entries that agree in it share a queue."""
        scheme, _, rest = self.address.partition("://")
        host, slash, path = rest.partition("/")
        return scheme, host.rpartition("@")[2], slash + path, self.topic

    @property
    def uses_tls(self) -> bool:
        return urlsplit(self.address).scheme.endswith("s")

    @property
    def host_and_port(self) -> tuple[str, int]:
        parts = urlsplit(self.address)
        return parts.hostname or "", parts.port or _USUAL_PORTS[parts.scheme]

    def settings_unlike(self, other: "Receiver") -> list[str]:
        """Returns the keys, filters apart, that this entry gives and the other has otherwise."""
        given = self.model_fields_set & set().union(*_OWN_KEYS.values())
        return sorted(key for key in given if getattr(self, key) != getattr(other, key))

    @model_validator(mode="after")
    def _one_address(self) -> Self:
        if (self.webhook is None) == (self.mqtt is None):
            raise ValueError("give either `webhook` or `mqtt`, and start each receiver with a dash")
        own, other = ("mqtt", "webhook") if self.webhook is None else ("webhook", "mqtt")
        if stray := sorted(self.model_fields_set & _OWN_KEYS[other]):
            raise ValueError(f"`{stray[0]}` belongs with `{other}`, not `{own}`. Remove it")
        if not _is_address(self.address, _SCHEMES[own]):
            forms = " or ".join(f"{scheme}://HOST:PORT" for scheme in _SCHEMES[own])
            raise ValueError(f"`{own}` is not an address. Write it as {forms}")
        for name, value in self.headers.items():
            if (
                not re.fullmatch(r"[\w-]+", name, re.A)
                or not value.get_secret_value().isprintable()
            ):
                raise ValueError(f"the header {name!r} needs a one-word name and a one-line value")
        return self


def _is_address(address: str, schemes: tuple[str, ...]) -> bool:
    try:
        parts = urlsplit(address)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:  # its text would repeat part of the address, which may be a password
        return False


class Retention(Section):
    days: float = Field(30, gt=0)
    """How long events are kept."""
    clip_days: float | None = Field(None, gt=0)
    """How long their clips are kept, where that is less."""
    max_gb: float = Field(10, gt=0)
    """Past this size, the camera that holds most loses its oldest clips, then its oldest events."""
    min_free_gb: float = Field(0.5, ge=0)
    """With less than this free on the disk, each new clip replaces old ones."""

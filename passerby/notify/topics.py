"""The MQTT topics of a site, their payloads, and their announcements to Home Assistant."""

import hashlib
import json
import re
from collections.abc import Iterable
from typing import Any

from passerby.config.events import Receiver
from passerby.messages.status import SiteCount
from passerby.notify.camera_state import CameraState

UNKNOWN = "None"
"""The payload that Home Assistant shows as unknown."""

Entity = tuple[str, str, str, dict[str, Any]]
"""Its component, topic and label, and any more of its configuration."""


def slug(name: str) -> str:
    """Returns a name as one level of a topic.

    One that had to be changed gets a digest, to stay unique.
    """
    plain = re.sub(r"[^A-Za-z0-9_-]+", "_", name)
    return name if plain == name else f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:6]}"


class Topics:
    def __init__(self, receiver: Receiver, site: str) -> None:
        self.root = receiver.topic or slug(site)
        self.availability = f"{self.root}/availability"
        self.events = f"{self.root}/events"
        self.commands = f"{self.root}/+/+/set"
        self.home_assistant = f"{receiver.discovery_prefix}/status"
        self.announced = f"{receiver.discovery_prefix}/+/{slug(self.root)}/+/config"
        self._site, self._receiver = site, receiver

    def camera(self, name: str) -> str:
        return f"{self.root}/{slug(name)}"

    def snapshot(self, name: str) -> str:
        return f"{self.camera(name)}/snapshot"

    def state(self, name: str, zones: Iterable[str], now: CameraState) -> dict[str, str]:
        """Returns every topic that describes one camera, with its payload."""
        base = self.camera(name)
        payloads: dict[str, str] = {}
        counts = {f"{base}/zones/{slug(zone)}": now.zones.get(zone, 0) for zone in zones}
        for topic, count in {base: now.people, **counts}.items():
            payloads[f"{topic}/count"] = str(count) if now.known else UNKNOWN
            payloads[f"{topic}/occupancy"] = _on_off(count > 0) if now.known else UNKNOWN
        return payloads | {
            f"{base}/availability": "online" if now.known else "offline",
            f"{base}/state": now.state,
            f"{base}/pause": _on_off(now.switches.paused),
            f"{base}/notify": _on_off(now.switches.notify),
        }

    def announcements(self, name: str, zones: Iterable[str]) -> dict[str, str]:
        """Returns one Home Assistant device for the camera, with an entity for each of its
        topics."""
        if not self._receiver.discovery:
            return {}
        base = self.camera(name)
        seeing = [{"topic": self.availability}, {"topic": f"{base}/availability"}]
        entities: list[Entity] = [
            ("sensor", f"{base}/state", "State", {"entity_category": "diagnostic"}),
            ("image", self.snapshot(name), "Last person", {"content_type": "image/jpeg"}),
            ("switch", f"{base}/pause", "Pause", {"command_topic": f"{base}/pause/set"}),
            ("switch", f"{base}/notify", "Notify", {"command_topic": f"{base}/notify/set"}),
        ]
        for topic, place in [(base, ""), *((f"{base}/zones/{slug(z)}", f" in {z}") for z in zones)]:
            occupancy = {"device_class": "occupancy", "availability": seeing}
            count = {"state_class": "measurement", "availability": seeing}
            entities.append(("binary_sensor", f"{topic}/occupancy", f"Occupancy{place}", occupancy))
            entities.append(("sensor", f"{topic}/count", f"People{place}", count))
        return self._device(base, name, entities)

    def site(self, count: SiteCount) -> dict[str, str]:
        """Returns the topics of the whole site, and its Home Assistant device.

        They have one level, and a camera's have more, so no camera's name can clash with them.
        """
        now, today, partial = (
            f"{self.root}/{n}" for n in ("people", "people_today", "lower_bound")
        )
        entities: list[Entity] = [
            ("sensor", now, "People on site", {"state_class": "measurement"}),
            ("sensor", today, "People today", {"icon": "mdi:account-multiple"}),
            ("binary_sensor", partial, "Count is a lower bound", {"device_class": "problem"}),
        ]
        device = self._device(self.root, self._site, entities) if self._receiver.discovery else {}
        return device | {
            now: UNKNOWN if count.people is None else str(count.people),
            today: UNKNOWN if count.people_today is None else str(count.people_today),
            partial: _on_off(bool(count.unseen)),
        }

    def _device(self, base: str, name: str, entities: list[Entity]) -> dict[str, str]:
        device = {"identifiers": [slug(base)], "name": name, "manufacturer": "Passerby"}
        return {
            self.announced.replace("+", component, 1).replace("+", slug(topic), 1): json.dumps(
                {
                    "name": label,
                    "unique_id": slug(topic),
                    "image_topic" if component == "image" else "state_topic": topic,
                    "device": device,
                    "origin": {"name": "Passerby"},
                    "availability": [{"topic": self.availability}],
                    "availability_mode": "all",
                    **more,
                }
            )
            for component, topic, label, more in entities
        }


def _on_off(on: bool) -> str:
    return "ON" if on else "OFF"

"""Records of made-up people in made-up rooms, with no pictures. The tests use them too."""

import cmath
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from passerby import Person, Record
from passerby.messages.records import FEATURES

WIDTH, HEIGHT, FOCAL_PX = 1280, 720, 1000
PERSON_M = 1.7
FPS = 5


@dataclass(frozen=True)
class Walker:
    times_s: Sequence[float]
    places: Sequence[complex]
    """Metres from the middle of the room."""
    appearance: bytes

    def at(self, time_s: float) -> complex | None:
        is_there = self.times_s[0] <= time_s <= self.times_s[-1]
        return complex(np.interp(time_s, self.times_s, self.places)) if is_there else None


def clothes(seed: int, likeness: float = 1.0, view: int = 0) -> bytes:
    """Returns an appearance. Different views of one seed have about that likeness."""
    own, other = np.random.default_rng(seed), np.random.default_rng([seed, view, 1])
    shares = math.sqrt(likeness), math.sqrt(1 - likeness)
    features = shares[0] * own.normal(size=FEATURES) + shares[1] * other.normal(size=FEATURES)
    colours = own.uniform(-100, 100, 12)
    return np.concatenate([features * 25, colours]).clip(-127, 127).astype(np.int8).tobytes()


def wanderer(seed: int, start_s: float, end_s: float) -> Walker:
    """Someone who walks from one random place to the next."""
    random = np.random.default_rng(seed)
    times_s, places = [start_s], [complex(*random.uniform(-2.5, 2.5, 2))]
    while times_s[-1] < end_s:
        places.append(complex(*random.uniform(-2.5, 2.5, 2)))
        times_s.append(times_s[-1] + 0.5 + abs(places[-1] - places[-2]) / random.uniform(0.8, 1.4))
    return Walker(times_s, places, clothes(seed))


@dataclass(frozen=True)
class Pinhole:
    """A camera that looks at the middle of a room."""

    name: str
    degrees: float = 0
    lag_s: float = 0
    distance_m: float = 8
    height_m: float = 3.5

    def pixel(self, place: complex, up_m: float = 0) -> tuple[float, float]:
        seen = place * cmath.rect(1, -math.radians(self.degrees)) + 1j * self.distance_m
        tilt = math.atan2(self.height_m - 0.5, self.distance_m)
        ray = complex(seen.imag, self.height_m - up_m) * cmath.rect(1, -tilt)
        scale = FOCAL_PX / ray.real
        return WIDTH / 2 + seen.real * scale, HEIGHT / 2 + ray.imag * scale

    @property
    def floor(self) -> list[tuple[float, ...]]:
        corners = (-2 - 2j, 2 - 2j, 2 + 2j, -2 + 2j)
        return [(*np.divide(self.pixel(at), (WIDTH, HEIGHT)), at.real, -at.imag) for at in corners]

    def film(
        self, walkers: Sequence[Walker], end_s: float, start_s: float = 0, fps: float = FPS
    ) -> Iterator[Record]:
        """Each walker's track is their number, from 1. Boxes are a little off, as real ones are."""
        random = np.random.default_rng([*self.name.encode()])
        for frame in range(round(start_s * fps), round(end_s * fps)):
            people = []
            for track, walker in enumerate(walkers, 1):
                if (place := walker.at(frame / fps - self.lag_s)) is not None:
                    (x, y), (_, top) = self.pixel(place), self.pixel(place, PERSON_M)
                    tall = y - top
                    left, top, height = (random.normal((x, top, tall), 0.015 * tall)).tolist()
                    box = left - tall / 6, top, tall / 3, height
                    people.append(Person(box, 0.9, track, {}, None, appearance=walker.appearance))
            yield Record(self.name, frame, frame / fps, frame / fps, WIDTH, HEIGHT, tuple(people))

"""A constant-velocity Kalman filter for one box. Lengths of noise are in person heights."""

import math

from passerby.detections import Box
from passerby.tracking.tuning import Tuning


class Motion:
    """Both axes have the same noise, so they share one covariance."""

    def __init__(self, box: Box, at_s: float, tuning: Tuning) -> None:
        self._tuning = tuning
        x, y, self.width, self.height = box
        self.x, self.y = x + self.width / 2, y + self.height / 2
        self.vx = self.vy = 0.0
        self.at_s = at_s
        self._place, self._cross, self._speed = (
            self._tuning.box_noise**2,
            0.0,
            self._tuning.first_speed**2,
        )

    def box(self, at_s: float) -> Box:
        ahead_s = at_s - self.at_s
        left = self.x + self.vx * ahead_s - self.width / 2
        top = self.y + self.vy * ahead_s - self.height / 2
        return left, top, self.width, self.height

    def variance(self, at_s: float) -> float:
        """Returns the variance of the next box's centre about the predicted one."""
        return self._predicted(at_s - self.at_s)[0] + self._tuning.box_noise**2

    def observe(self, box: Box, at_s: float, noise: float = 1.0) -> None:
        """Takes in a box whose error is `noise` times the usual."""
        dt = at_s - self.at_s
        place, cross, speed = self._predicted(dt)
        total = place + (self._tuning.box_noise * noise) ** 2
        x, y = self.x + self.vx * dt, self.y + self.vy * dt
        off_x, off_y = box[0] + box[2] / 2 - x, box[1] + box[3] / 2 - y
        self.x, self.y = x + off_x * place / total, y + off_y * place / total
        self.vx += off_x * cross / total
        self.vy += off_y * cross / total
        self._place, self._cross = place * (1 - place / total), cross * (1 - place / total)
        self._speed = speed - cross**2 / total
        if (
            dt > self._tuning.reappearing_s
        ):  # out of sight, they may have turned, or be someone else
            self._speed = max(self._speed, (self._tuning.first_speed / 2) ** 2)
        self.width += self._tuning.size_gain / noise * (box[2] - self.width)
        self.height += self._tuning.size_gain / noise * (box[3] - self.height)
        self.at_s = at_s

    def rest(self, at_s: float) -> None:
        """Nothing has moved here: the person is where they were, and may set off any way."""
        self.vx = self.vy = self._cross = 0.0
        self._speed, self.at_s = (self._tuning.first_speed / 2) ** 2, at_s

    def _predicted(self, dt: float) -> tuple[float, float, float]:
        # Someone who runs turns more sharply too.
        pace = math.hypot(self.vx, self.vy) / max(self.width, self.height) / self._tuning.brisk
        push = (self._tuning.acceleration * max(pace, 1) ** 1.5) ** 2
        return (
            self._place + 2 * dt * self._cross + dt**2 * self._speed + push * dt**3 / 3,
            self._cross + dt * self._speed + push * dt**2 / 2,
            self._speed + push * dt,
        )

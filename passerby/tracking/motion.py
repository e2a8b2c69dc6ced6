"""A constant-velocity Kalman filter for one box. Lengths of noise are in person heights."""

from passerby.detections import Box

BOX_NOISE = 0.05  # of a detector's box centre
ACCELERATION = 0.18  # heights a second, gained or lost over a second
FIRST_SPEED = 0.8  # heights a second: a new person may be walking in any direction
REAPPEARING_S = 0.7
SIZE_GAIN = 0.6


class Motion:
    """Both axes have the same noise, so they share one covariance."""

    def __init__(self, box: Box, at_s: float) -> None:
        x, y, self.width, self.height = box
        self.x, self.y = x + self.width / 2, y + self.height / 2
        self.vx = self.vy = 0.0
        self.at_s = at_s
        self._place, self._cross, self._speed = BOX_NOISE**2, 0.0, FIRST_SPEED**2

    def box(self, at_s: float) -> Box:
        ahead_s = at_s - self.at_s
        left = self.x + self.vx * ahead_s - self.width / 2
        top = self.y + self.vy * ahead_s - self.height / 2
        return left, top, self.width, self.height

    def variance(self, at_s: float) -> float:
        """Of the next box's centre about the predicted one."""
        return self._predicted(at_s - self.at_s)[0] + BOX_NOISE**2

    def observe(self, box: Box, at_s: float, noise: float = 1.0) -> None:
        """Takes in a box whose error is `noise` times the usual."""
        dt = at_s - self.at_s
        place, cross, speed = self._predicted(dt)
        total = place + (BOX_NOISE * noise) ** 2
        x, y = self.x + self.vx * dt, self.y + self.vy * dt
        off_x, off_y = box[0] + box[2] / 2 - x, box[1] + box[3] / 2 - y
        self.x, self.y = x + off_x * place / total, y + off_y * place / total
        self.vx += off_x * cross / total
        self.vy += off_y * cross / total
        self._place, self._cross = place * (1 - place / total), cross * (1 - place / total)
        self._speed = speed - cross**2 / total
        if dt > REAPPEARING_S:  # out of sight, they may have turned, or be someone else
            self._speed = max(self._speed, (FIRST_SPEED / 2) ** 2)
        self.width += SIZE_GAIN / noise * (box[2] - self.width)
        self.height += SIZE_GAIN / noise * (box[3] - self.height)
        self.at_s = at_s

    def rest(self, at_s: float) -> None:
        """Nothing has moved here: the person is where they were, and may set off any way."""
        self.vx = self.vy = self._cross = 0.0
        self._speed, self.at_s = (FIRST_SPEED / 2) ** 2, at_s

    def _predicted(self, dt: float) -> tuple[float, float, float]:
        push = ACCELERATION**2
        return (
            self._place + 2 * dt * self._cross + dt**2 * self._speed + push * dt**3 / 3,
            self._cross + dt * self._speed + push * dt**2 / 2,
            self._speed + push * dt,
        )

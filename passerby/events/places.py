"""Whether one person is in a zone or has crossed a line, steady while they linger on its edge."""

from datetime import datetime, tzinfo

from passerby.config.places import DAY_MINUTES, WEEK_MINUTES, Line, Zone, weekly_spans
from passerby.events.geometry import EDGE, Sighting, inside, locate, near

MARGIN = 0.07
"""Of the person's height. The feet of someone who stands still waver by up to about 0.04."""
STEADY_S = 0.35
"""A change of side that lasts less than this is the box flickering."""
LEAVE_S = 1.0
"""Legs hidden for a moment lift the feet out of a zone; that must not restart a dwell."""


def armed(zone: Zone, time_s: float, time_zone: tzinfo | None) -> bool:
    """Whether a moment is within a zone's hours, by the site's wall clock."""
    if not zone.hours:
        return True
    now = datetime.fromtimestamp(time_s, time_zone)
    minute = now.weekday() * DAY_MINUTES + now.hour * 60 + now.minute
    spans = (span for period in zone.hours for span in weekly_spans(period))
    return any((minute - start) % WEEK_MINUTES < length for start, length in spans)


class Stay:
    """One person and one zone."""

    def __init__(self, zone: Zone, period_s: float) -> None:
        self.zone = zone
        self.within = False
        self.leaving = False
        self._period_s = period_s
        self._changed_s: float | None = None

    def step(self, sighting: Sighting) -> None:
        feet, outline = sighting.feet, self.zone.points
        within = inside(feet, outline) or (
            self.within and near(feet, outline, MARGIN * sighting.box[3], sighting.aspect)
        )
        if within == self.within:
            self._changed_s = None
        else:
            if self._changed_s is None:
                self._changed_s = sighting.pts_s
            lasted_s = sighting.pts_s - self._changed_s + self._period_s
            if lasted_s >= (STEADY_S if within else LEAVE_S):
                self.within, self._changed_s = within, None
        self.leaving = self.within and not within


class Passage:
    """One person and one line. Sides are 1 and -1, and 0 until the person has been clear of it."""

    def __init__(self, line: Line, period_s: float) -> None:
        self.line = line
        self._period_s = period_s
        self._side = 0
        self._last: tuple[float, float] | None = None
        self._turned: Sighting | None = None
        """The first sighting after the feet last passed the line or its extension."""
        self._between_ends = False
        self._clear_s: float | None = None
        """Since when the feet have been clear of the line on the other side."""
        self._sightings_over = 0

    def step(self, sighting: Sighting) -> tuple[Sighting, str] | None:
        """Returns when and which way the person crossed, once that is certain."""
        feet = sighting.feet
        along, across = locate(feet, *self.line.points, sighting.aspect)
        side = 1 if across > 0 else -1
        if self._last and (self._last[1] > 0) != (across > 0):
            share = self._last[1] / (self._last[1] - across)
            self._between_ends = 0 <= self._last[0] + share * (along - self._last[0]) <= 1
            self._turned, self._sightings_over = sighting, 0
        self._last = along, across
        self._sightings_over += 1
        # Past a line that runs along the picture's bottom there may be no room for the margin.
        clear = abs(across) > MARGIN * sighting.box[3] or (
            feet[1] >= 1 - EDGE and self._runs_along_bottom()
        )
        if clear and not self._side:
            self._side = side
        if not clear or side == self._side:
            self._clear_s = None
            return None
        if self._clear_s is None:
            self._clear_s = sighting.pts_s
        steady = sighting.pts_s - self._clear_s + self._period_s / 2 >= STEADY_S
        return self._settle() if steady else None

    def finish(self) -> tuple[Sighting, str] | None:
        """Returns the crossing of someone who vanished just past the line, as through a door."""
        return self._settle() if self._clear_s is not None and self._sightings_over > 1 else None

    def _settle(self) -> tuple[Sighting, str] | None:
        self._side, self._clear_s = -self._side, None
        if self._turned and self._between_ends:
            return self._turned, "in" if self._side > 0 else "out"
        return None

    def _runs_along_bottom(self) -> bool:
        (ax, ay), (bx, by) = self.line.points
        return abs(bx - ax) > 4 * abs(by - ay)

"""Zones, lines and masks. Points are fractions of the picture."""

import re
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from passerby.config.section import Fraction, Section

Point = tuple[Fraction, Fraction]

DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
DAY_MINUTES = 24 * 60
WEEK_MINUTES = 7 * DAY_MINUTES
_PERIOD = re.compile(r"(?P<days>[a-z, -]*?) *(?:(\d\d?):(\d\d)-(\d\d?):(\d\d))?")


@lru_cache(maxsize=1024)
def weekly_spans(period: str) -> tuple[tuple[int, int], ...]:
    """Returns each start and length of a period such as `mon-fri 18:00-08:00`, in minutes from
    Monday."""
    match = _PERIOD.fullmatch(re.sub(r"\s*[-–]\s*", "-", period.strip().lower()))
    if not match or not match[0]:
        raise ValueError(f"cannot read {period!r}. Write it like 'mon-fri 18:00-08:00'")
    start, length = 0, DAY_MINUTES
    if match[2]:
        start, end = _minutes(match[2], match[3]), _minutes(match[4], match[5])
        length = (end - start) % DAY_MINUTES or DAY_MINUTES
    days: list[int] = []
    for run in match["days"].replace(",", " ").split() or ["mon-sun"]:
        first, _, last = run.partition("-")
        count = (_day(last or first) - _day(first)) % 7 + 1
        days += [(_day(first) + step) % 7 for step in range(count)]
    return tuple((day * DAY_MINUTES + start, length) for day in days)


def _minutes(hour: str, minute: str) -> int:
    minutes = int(hour) * 60 + int(minute)
    if int(minute) > 59 or minutes > DAY_MINUTES:
        raise ValueError(f"{hour}:{minute} is not a time of day. Use 00:00 to 24:00")
    return minutes


def _day(word: str) -> int:
    for index, day in enumerate(DAYS):
        if len(word) >= 3 and day.startswith(word):
            return index
    raise ValueError(f"{word!r} is not a day. Use mon, tue, wed, thu, fri, sat or sun")


def _readable(period: str) -> str:
    weekly_spans(period)
    return period


def one_or_more(value: Any) -> Any:
    """Lets a single word stand for a list of one."""
    return [value] if isinstance(value, str) else value


def _encloses(points: tuple[Point, ...]) -> tuple[Point, ...]:
    x, y = points[0]
    if not any(
        abs((ax - x) * (by - y) - (ay - y) * (bx - x)) > 1e-9
        for ax, ay in points
        for bx, by in points
    ):
        raise ValueError("the points lie on one line and enclose nothing. Move one of them")
    return points


def _apart(points: tuple[Point, Point]) -> tuple[Point, Point]:
    if points[0] == points[1]:
        raise ValueError("both ends are the same point. Move one of them")
    return points


Outline = Annotated[
    tuple[Point, ...], Field(min_length=3, max_length=100), AfterValidator(_encloses)
]
Period = Annotated[str, Field(max_length=100), AfterValidator(_readable)]


class Zone(Section):
    points: Outline
    """The corners. Anyone whose feet are inside is in the zone."""
    dwell_s: float | None = Field(None, gt=0)
    """Report anyone who stays this long."""
    hours: Annotated[tuple[Period, ...], BeforeValidator(one_or_more)] = ()
    """When the zone makes events, such as `mon-fri 18:00-08:00`; by default, always."""


class Line(Section):
    points: Annotated[tuple[Point, Point], AfterValidator(_apart)]
    """Across a line drawn from top to bottom, left to right is `in`. Swap the points to turn it."""


class Mask(Section):
    points: Outline
    """Anyone whose feet are inside is ignored."""

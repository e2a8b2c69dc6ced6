"""Which cameras see the same floor: those whose `floor` points say so, and those found to."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from passerby.messages.site import Overlap, SiteSetup
from passerby.site.coincidence import LEAST_ROWS, needed
from passerby.site.discovery import best_lag_s, discover
from passerby.site.homography import flat, from_floor_points, project
from passerby.site.link import Link
from passerby.site.trails import View

Pair = tuple[str, str]
"""Two cameras, in the order of their names."""

STUDY_S = 10.0  # seconds of walking in one camera that pay for one study of a pair
FIRST_STUDIES = 5  # which each camera may have at once, so that a new site links up quickly
FIRST_WAIT_STEPS, LONGEST_WAIT_STEPS = 12, 1000  # new steps in both cameras between two studies
BACKOFF, SOUND = 1.3, 5  # The wait grows with each study, and once an overlap is found.
CELL_M = 3.0  # Cameras with `floor` points are linked once they see feet in neighbouring cells.
KEPT_EVIDENCE = 0.8  # a refit with a smaller share of the evidence has seen less of the floor


@dataclass
class _Studies:
    """How the study of one pair stands."""

    count: int = 0
    steps: tuple[int, int] = (0, 0)
    """How many steps each camera had seen by the last one."""
    since_tick: int = 0
    """Earlier steps are from before a camera was moved."""
    lead: Overlap | None = None
    """What the last one found, without enough evidence."""


class Overlaps:
    def __init__(self, views: Mapping[str, View], setup: SiteSetup) -> None:
        self._views = views
        self._floors = {name: from_floor_points(at) for name, at in setup.floors.items() if at}
        self._links: dict[Pair, Link] = {}
        self._studies: dict[Pair, _Studies] = defaultdict(_Studies)
        self._hints: dict[str, Counter[str]] = defaultdict(Counter)
        self._cells: dict[tuple[int, int], set[str]] = defaultdict(set)
        self._allowed = dict.fromkeys(views, float(FIRST_STUDIES))
        self._tried = 0
        self._walked = dict.fromkeys(views, 0)
        for overlap in setup.learnt.overlaps:
            pair = overlap.first, overlap.second
            if set(pair) <= views.keys() and not self._is_given(pair):
                self._link(overlap)

    @property
    def links(self) -> Iterable[Link]:
        return self._links.values()

    @property
    def learnt(self) -> tuple[Overlap, ...]:
        return tuple(link.overlap for pair, link in self._links.items() if not self._is_given(pair))

    @property
    def disagreeing(self) -> tuple[Pair, ...]:
        return tuple(pair for pair, link in self._links.items() if not link.holds)

    def hint(self, one: str, other: str) -> None:
        """Notes that two cameras show people who look alike, so that they are studied sooner."""
        self._hints[one][other] += 1
        self._hints[other][one] += 1

    def drop_moved(self) -> tuple[Pair, ...]:
        """Forgets the learnt overlaps that no longer hold, and returns their cameras."""
        moved = tuple(pair for pair in self.disagreeing if not self._is_given(pair))
        for pair in moved:
            self._studies[pair] = _Studies(since_tick=self._links.pop(pair).first.tick)
        return moved

    def study(self, view: View, elapsed_s: float) -> None:
        """Studies a camera with one other, if its walkers have paid for that.

        So the cost is in step with the cameras, though the pairs are many more.
        """
        name = view.name
        if name in self._floors:
            self._link_by_floor(view)
        if view.steps_taken == self._walked[name]:
            return
        self._walked[name] = view.steps_taken
        self._allowed[name] = min(self._allowed[name] + elapsed_s / STUDY_S, FIRST_STUDIES)
        if self._allowed[name] >= 1 and (pair := self._most_promising(name)):
            self._allowed[name] -= 1
            self._study(pair)

    def _most_promising(self, name: str) -> Pair | None:
        hints, best, most = self._hints[name], None, 0.0
        for other in self._views:
            pair = (name, other) if name < other else (other, name)
            if other == name or (self._is_given(pair) and pair not in self._links):
                continue
            studies = self._studies[pair]
            promise = (1 + 2 * hints[other]) / (1 + studies.count) ** 2
            if promise > most and self._is_due(pair, studies):
                best, most = pair, promise
        return best

    def _is_due(self, pair: Pair, studies: _Studies) -> bool:
        wait = min(FIRST_WAIT_STEPS * BACKOFF ** min(studies.count, 50), LONGEST_WAIT_STEPS)
        if not self._is_given(pair):
            wait = (
                wait * SOUND if pair in self._links else wait if studies.count else 2 * LEAST_ROWS
            )
        return all(
            self._views[name].steps_taken >= before + wait
            for name, before in zip(pair, studies.steps, strict=True)
        )

    def _study(self, pair: Pair) -> None:
        first, second = (self._views[name] for name in pair)
        studies, link = self._studies[pair], self._links.get(pair)
        studies.count, studies.steps = studies.count + 1, (first.steps_taken, second.steps_taken)
        if link and self._is_given(pair):
            link.overlap = replace(link.overlap, lag_s=best_lag_s(first, second, link.overlap))
        elif link:
            found = discover(first, second, studies.since_tick, link.overlap, afresh=False)
            if found and found.evidence >= KEPT_EVIDENCE * link.overlap.evidence:
                link.overlap = found
        else:
            found = discover(first, second, studies.since_tick, studies.lead, afresh=True)
            self._tried += bool(found)
            studies.lead = found if found and found.evidence > 0 else None
            if found and found.evidence >= needed(self._tried):
                self._link(found)

    def _is_given(self, pair: Pair) -> bool:
        return pair[0] in self._floors and pair[1] in self._floors

    def _link(self, overlap: Overlap) -> None:
        first, second = self._views[overlap.first], self._views[overlap.second]
        self._links[first.name, second.name] = Link(overlap, first, second)

    def _link_by_floor(self, view: View) -> None:
        for trail in view.present:
            if not (at := project(flat(self._floors[view.name]), trail.last.x, trail.last.y)):
                continue
            x, y = round(at[0] / CELL_M), round(at[1] / CELL_M)
            self._cells[x, y].add(view.name)
            around = (self._cells.get((x + i, y + j), ()) for i in (-1, 0, 1) for j in (-1, 0, 1))
            for other in sorted(set().union(*around) - {view.name}):
                first, second = sorted((view.name, other))
                if (first, second) not in self._links:
                    homography = np.linalg.inv(self._floors[second]) @ self._floors[first]
                    self._link(Overlap(first, second, flat(homography)))

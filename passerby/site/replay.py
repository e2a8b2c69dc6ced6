"""Gives recorded video's people their ids, with hindsight, and the same ids on every run."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from passerby.config.topology import Topology
from passerby.messages.records import Person, Record
from passerby.messages.site import Change, Learnt
from passerby.site.layout import Layout
from passerby.site.roster import Roster, setup_for
from passerby.site.tracker import SiteTracker

BATCH_S = 0.4
HINDSIGHT_S = 20.0  # for which a record is held, so that it gains from what is found out later


class SiteReplay:
    """Recordings start at the same moment, and their records come in the order of `pts_s`."""

    def __init__(self, topology: Topology, salt: Callable[[str], str], learnt: Learnt) -> None:
        setup = setup_for(topology, learnt)
        self._topology, self.roster = topology, Roster(salt)
        self.tracker, self._layout = SiteTracker(setup), Layout(setup)

    def identify(
        self, records: Iterable[Record], hindsight_s: float = HINDSIGHT_S
    ) -> Iterator[Record]:
        """Yields the records with `person` and `at`. With no hindsight, they are a live site's."""
        held: deque[Record] = deque()
        changes: dict[tuple[str, int], list[Change]] = defaultdict(list)
        for _, group in groupby(records, lambda record: (record.pts_s + 1e-3) // BATCH_S):
            batch = list(group)
            held += (self.roster.label(record, self._layout) for record in batch)
            while held and held[0].pts_s <= batch[-1].pts_s - hindsight_s:
                yield _corrected(held.popleft(), changes)
            for change in self._track(batch):
                changes[change.camera, change.track].append(change)
        yield from (_corrected(record, changes) for record in held)

    def _track(self, batch: list[Record]) -> tuple[Change, ...]:
        shown = (each.above(self._topology.min_score(each.camera)) for each in batch)
        frames = [self.roster.frame(each, each.pts_s) for each in shown if not each.unknown]
        changes = self.tracker.update(frames).changes
        self.roster.apply(changes)
        return changes


def identify_site(
    topology: Topology, salt: Callable[[str], str], records: Callable[[], Iterable[Record]]
) -> Iterator[Record]:
    """Reads several cameras' records twice, so that their overlaps are known from the start."""
    learnt = Learnt()
    if len(topology.cameras) > 1:
        rehearsal = SiteReplay(topology, salt, learnt)
        deque(rehearsal.identify(records(), hindsight_s=0), maxlen=0)
        learnt = Learnt(rehearsal.tracker.learnt.overlaps)
    return SiteReplay(topology, salt, learnt).identify(records())


def _corrected(record: Record, changes: dict[tuple[str, int], list[Change]]) -> Record:
    def corrected(person: Person) -> Person:
        for change in reversed(changes.get((record.camera, person.track), ())):
            if change.since_s <= record.pts_s:
                return person if person.person == change.new else replace(person, person=change.new)
        return person

    return replace(record, people=tuple(map(corrected, record.people)))

"""The site tracker: cameras' tracks in, and who is who out. It has no clock but the frames'."""

import math
from collections.abc import Sequence

from passerby.messages.site import Change, Learnt, SiteFrame, SiteReply, SiteSetup
from passerby.site.gaps import EXPECTED, Gaps
from passerby.site.ground import estimate_ground
from passerby.site.ids import person_id
from passerby.site.overlaps import Overlaps
from passerby.site.people import People
from passerby.site.trails import STEPS, Trail, View

SILENT_S = 6.0  # after which a camera's last frame no longer says who is there
MEMORY_S = 300.0  # for which someone who has gone can be recognised
MAX_TRAILS = 500  # of one camera, in that time
SEARCH_AGES_S = (0.8, 2.5, 6.0)  # at which a newcomer is looked for among those who have gone
FIRST_GROUND_STEPS = 8  # The ground is estimated again whenever the steps have doubled.
SAVE_S = 60.0  # between two replies with what was learnt, unless the map has changed
REDRAW_S = 0.05  # for each camera, between two changes of the map: the hub lays it out anew


class SiteTracker:
    def __init__(self, setup: SiteSetup) -> None:
        self._views = {name: View(name) for name in setup.floors}
        self._overlaps = Overlaps(self._views, setup)
        self._people = People(self._is_present, _parted_id)
        ways = [way for way in setup.learnt.transits if {way.start, way.end} <= setup.floors.keys()]
        self._gaps = Gaps(self._people, ways)
        self._grounds = {n: g for n, g in setup.learnt.grounds.items() if n in self._views}
        self._ground_steps = {
            name: STEPS // 10 if name in self._grounds else FIRST_GROUND_STEPS
            for name in self._views
        }
        self._now_s = self._saved_s = -math.inf
        self._is_map_new = False

    @property
    def learnt(self) -> Learnt:
        return Learnt(self._overlaps.learnt, dict(self._grounds), self._gaps.transits)

    def update(self, frames: Sequence[SiteFrame]) -> SiteReply:
        """Takes in frames, each camera's in order. Some cameras may be seconds behind others."""
        before_s = {frame.camera: self._views[frame.camera].time_s for frame in frames}
        corrections = self._add(frames)
        views, overlaps = [self._views[name] for name in before_s], self._overlaps
        linked = len(overlaps.learnt)
        for view in views:
            self._forget_old(view)
            self._people.part_doubles(view.present)
            overlaps.study(view, min(abs(view.time_s - before_s[view.name]), SILENT_S))
            self._study_ground(view)
        self._people.weigh(each for link in overlaps.links for each in link.compare())
        for view in views:
            for trail in view.present:
                self._recognise(trail, view)
        moved = overlaps.drop_moved()
        self._is_map_new |= bool(moved) or len(overlaps.learnt) != linked
        changes = (*corrections, *self._people.take_changes())
        return SiteReply(changes, self._news(), moved, overlaps.disagreeing)

    def _add(self, frames: Sequence[SiteFrame]) -> list[Change]:
        """Returns corrections of the ids that the frames have, as after a restart of the hub."""
        corrections = {}
        for frame in frames:
            view = self._views[frame.camera]
            before = view.present
            for trail in view.add(frame):
                self._people.add(trail)
            for trail in before:
                if trail.last_s != frame.time_s:
                    self._gaps.remember(trail)
            for trail, sighting in zip(view.present, frame.sightings, strict=True):
                if trail.person != sighting.person:
                    ids = sighting.person, trail.person
                    corrections[trail] = Change(view.name, trail.track, *ids, trail.since_s)
        self._now_s = max((frame.time_s for frame in frames), default=self._now_s)
        return list(corrections.values())

    def _is_present(self, trail: Trail) -> bool:
        return trail.last_s == self._views[trail.camera].time_s > self._now_s - SILENT_S

    def _forget_old(self, view: View) -> None:
        gone = [trail for trail in view.trails.values() if trail.last_s != view.time_s]
        for number, trail in enumerate(gone):
            if abs(view.time_s - trail.last_s) > MEMORY_S or number < len(gone) - MAX_TRAILS:
                del view.trails[trail.track]
                self._people.forget(trail)
                self._gaps.forget(trail)

    def _recognise(self, trail: Trail, view: View) -> None:
        due = SEARCH_AGES_S[trail.searches :]
        if not (due and trail.appearances and trail.last_s - trail.first_s >= due[0]):
            return
        trail.searches += 1
        self._gaps.remember(trail)
        lookalikes = [
            (other, alike)
            for other, alike in self._gaps.lookalikes(trail)
            if trail.first_s - other.last_s < MEMORY_S
        ]
        for other, alike in lookalikes[:3]:
            if alike > EXPECTED and other.camera != view.name and self._is_present(other):
                self._overlaps.hint(view.name, other.camera)
        self._gaps.bridge(trail, lookalikes, view.aspect)

    def _study_ground(self, view: View) -> None:
        if view.steps_taken >= self._ground_steps[view.name]:
            self._ground_steps[view.name] = view.steps_taken + min(view.steps_taken, STEPS)
            if ground := estimate_ground(view.steps, view.aspect):
                self._is_map_new |= view.steps_taken < STEPS
                self._grounds[view.name] = ground

    def _news(self) -> Learnt | None:
        wait_s = REDRAW_S * len(self._views) if self._is_map_new else SAVE_S
        if abs(self._now_s - self._saved_s) < min(wait_s, SAVE_S):
            return None
        self._is_map_new, self._saved_s = False, self._now_s
        return self.learnt


def _parted_id(trail: Trail) -> int:
    return person_id(str(trail.person), trail.track, round(trail.last_s, 3))

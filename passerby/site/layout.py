"""Where the cameras lie on the map: by their `floor` points, or else by what was learnt."""

from collections import defaultdict, deque
from dataclasses import dataclass

import numpy as np

from passerby.messages.site import Point, SiteSetup
from passerby.site.homography import Array, flat, from_floor_points, matrix, outline

GAP_M = 2.0  # between groups of cameras whose places are not known
BEYOND = 1.25  # a footprint reaches this many times as far as the farthest feet
BEHIND = 0.6  # and comes this near, as a share of the nearest
_GRID = np.stack([*np.mgrid[0:1:33j, 0:1:33j].reshape(2, -1), np.ones(33 * 33)])


@dataclass(frozen=True)
class Placement:
    homography: tuple[float, ...]
    """Takes the picture to the map."""
    footprint: tuple[Point, ...]


class Layout:
    """It knows only of the cameras in the setup's `floors`, so it can be shown to their viewer."""

    def __init__(self, setup: SiteSetup) -> None:
        self._floors, self._grounds = setup.floors, setup.learnt.grounds
        self.neighbours: dict[str, dict[str, Array]] = defaultdict(dict)
        """For each camera: those that it was found to overlap, and their mappings to it."""
        for each in setup.learnt.overlaps:
            if each.first in setup.floors and each.second in setup.floors:
                self.neighbours[each.second][each.first] = matrix(each.homography)
                self.neighbours[each.first][each.second] = np.linalg.pinv(matrix(each.homography))
        self._placements: dict[float, dict[str, Placement]] = {}
        given = {name: from_floor_points(points) for name, points in setup.floors.items() if points}
        self.metres = {name: flat(each) for name, each in self._spread(given).items()}
        """The mappings to true metres: of cameras with `floor` points, and those linked to them."""

    def may_overlap(self, camera: str) -> bool:
        return camera in self.metres or camera in self.neighbours

    def placements(self, beside_m: float = 0) -> dict[str, Placement]:
        """Groups with no `floor` points stand in rows, to the right of the rest and `beside_m`."""
        if beside_m not in self._placements:
            self._placements[beside_m] = self._arrange(beside_m)
        return self._placements[beside_m]

    def _arrange(self, beside_m: float) -> dict[str, Placement]:
        placed = {name: self._place(name, matrix(each)) for name, each in self.metres.items()}
        left = max([beside_m, *(x for each in placed.values() for x, _ in each.footprint)]) + GAP_M
        groups = self._loose_groups()
        corners = [
            np.concatenate([self._place(name, each).footprint for name, each in group.items()])
            for group in groups
        ]
        sizes = [np.ptp(each, axis=0) + GAP_M for each in corners]
        row_m = 1.5 * np.sqrt(sum(width * height for width, height in sizes))
        x = y = bottom = 0.0
        for group, points, (width, height) in zip(groups, corners, sizes, strict=True):
            if x > row_m - width / 2:
                x, y = 0.0, bottom
            across, down = np.array([left + x, y]) - points.min(axis=0)
            shift = matrix((1, 0, across, 0, 1, down, 0, 0, 1))
            placed |= {name: self._place(name, shift @ each) for name, each in group.items()}
            x, bottom = x + width, max(bottom, y + height)
        return placed

    def _loose_groups(self) -> list[dict[str, Array]]:
        groups, placed = [], set(self.metres)
        for name in self._floors:
            if name in self._grounds and name not in placed:
                groups.append(self._spread({name: matrix(self._grounds[name].homography)}))
                placed |= groups[-1].keys()
        return groups

    def _spread(self, known: dict[str, Array]) -> dict[str, Array]:
        """Adds the cameras that overlaps lead to, each by the shortest way."""
        waiting = deque(known)
        while waiting:
            name = waiting.popleft()
            for other, to_this in self.neighbours.get(name, {}).items():
                if other not in known:
                    known[other] = known[name] @ to_this
                    waiting.append(other)
        return known

    def _place(self, name: str, homography: Array) -> Placement:
        """The footprint is the part of the picture at about the distances where people walk."""
        ground = self._grounds.get(name)
        known = [*(point[:2] for point in self._floors[name]), *(ground.walked if ground else ())]
        feet = np.array(known or [(0.5, 0.9)])
        nearness = feet @ homography[2, :2] + homography[2, 2]
        farthest = max(nearness.min(), nearness.max() / 8)
        mapped = homography @ _GRID
        seen = mapped[:, (mapped[2] > farthest / BEYOND) & (mapped[2] < nearness.max() / BEHIND)]
        footprint = outline((seen[:2] / seen[2]).T) if seen.size else ((0.0, 0.0),)
        return Placement(flat(homography), footprint)

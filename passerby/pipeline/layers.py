"""What went into a record, for the viewers who ask to see it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from passerby.config.topology import SEGMENTATION
from passerby.detections import Box, Boxes, Detections, as_boxes, cover, share_inside
from passerby.fusion.candidates import COVERED_SHARE
from passerby.fusion.mhsc import matches
from passerby.messages.looks import Doubt, View
from passerby.messages.records import Layers, Patch
from passerby.tracking.track import Track

Scale = tuple[float, float]


class SecondOpinions:
    """Keeps what each pool with `when: doubt` last saw of each track.

    Such an answer comes after its frame's record, and counts until the next. So it is shown in the
    later records, moved to where the track then is.
    """

    def __init__(self) -> None:
        self._seen = WeakKeyDictionary[Track, dict[str, tuple[Box, View]]]()

    def note(self, track: Track, doubt: Doubt, view: View) -> None:
        """Keeps the track's own part of a view, which may answer several doubts."""
        found = view.found[matches(as_boxes(doubt.box), view.found.boxes)[0]]
        patches = [p for p in view.patches if share_inside(doubt.box, p.region) >= COVERED_SHARE]
        own = replace(view, found=found, patches=tuple(patches[:1]))
        self._seen.setdefault(track, {})[doubt.pool] = doubt.box, own

    def about(self, places: Mapping[Track, Box]) -> Iterator[tuple[str, View]]:
        """Yields each pool's view of the tracks that now have those boxes."""
        for track, now in places.items():
            for pool, (then, view) in self._seen.get(track, {}).items():
                found = replace(view.found, boxes=_moved(view.found.boxes, then, now))
                patches = tuple(
                    Patch(tuple(_moved(as_boxes(p.region), then, now)[0].tolist()), p.confidence)
                    for p in view.patches
                )
                yield pool, replace(view, crops=(), found=found, patches=patches)


def layers_of(
    views: Iterable[tuple[str, View]], masked: Sequence[Box], shown: Sequence[Box], scale: Scale
) -> Layers:
    """Returns the pools' views, scaled. The segmentation of the `masked` people is left out, except
    where it is that of people who are `shown`."""
    factor = np.array(scale * 2, np.float32)
    found: dict[str, list[Detections]] = defaultdict(list)
    regions, patches = set(), []
    for pool, view in views:
        if pool != SEGMENTATION:
            found[pool].append(replace(view.found, boxes=view.found.boxes * factor))
        regions |= {crop.region for crop in view.crops}
        for patch in view.patches:
            hidden = _cells_in(patch, masked) & ~_cells_in(patch, shown)
            patches.append(Patch(scaled(patch.region, scale), patch.confidence * ~hidden))
    experts = {pool: Detections.concatenate(parts) for pool, parts in found.items()}
    return Layers(experts, as_boxes(sorted(regions)) * factor, tuple(patches))


def scaled(box: Box, scale: Scale) -> Box:
    return box[0] * scale[0], box[1] * scale[1], box[2] * scale[0], box[3] * scale[1]


def _moved(boxes: Boxes, then: Box, now: Box) -> Boxes:
    """Returns the boxes as they lie on `now`, given how they lay on `then`."""
    growth = np.tile(np.divide(now[2:], then[2:]), 2)
    return as_boxes((boxes - (*then[:2], 0, 0)) * growth + (*now[:2], 0, 0))


def _cells_in(patch: Patch, boxes: Sequence[Box]) -> np.ndarray:
    """Returns which of a patch's cells any of the boxes touches."""
    rows, columns = patch.confidence.shape
    cells = _moved(as_boxes(boxes), patch.region, (0, 0, columns, rows))
    down, across = cover(cells[:, 1], cells[:, 3], rows), cover(cells[:, 0], cells[:, 2], columns)
    touched: np.ndarray = down.T @ across > 0
    return touched

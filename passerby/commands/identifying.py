"""The last step of `passerby detect`. Its cameras run at their own pace, or one after another, so
their people can be followed across them only once all have ended."""

from base64 import b64decode
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

from passerby.config.topology import Topology
from passerby.hub.outputs import RecordFile
from passerby.messages.plan import Output
from passerby.messages.records import Record
from passerby.messages.wire import unpack
from passerby.site.replay import identify_site
from passerby.storage.folder import Folder
from passerby.storage.people import correct_replayed
from passerby.storage.replays import fingerprint, salts
from passerby.storage.store import Store


class Spool:
    """A file of packed records, which is read in the order of their time in the video."""

    def __init__(self, path: Path) -> None:
        self._path, places, offset = path, [], 0
        with path.open("rb") as file:
            for line in file:
                record = unpack(b64decode(line), Record)
                places.append((record.pts_s, record.camera, offset))
                offset += len(line)
        self._offsets = [offset for *_, offset in sorted(places)]

    def records(self) -> Iterator[Record]:
        with self._path.open("rb") as file:
            for offset in self._offsets:
                file.seek(offset)
                yield unpack(b64decode(file.readline()), Record)


def identify(topology: Topology, spool: Path, outputs: Sequence[Output]) -> None:
    """Writes the records anew with their final ids, and gives those to the stored events."""
    records = identify_site(topology, salts(topology.cameras).__getitem__, Spool(spool).records)
    files = [RecordFile(output, replace=True) for output in outputs]
    ids: dict[tuple[str, int], Counter[int]] = defaultdict(Counter)
    for record in records:
        min_score = topology.min_score(record.camera)
        for file in files:
            file.write([record], min_score)
        for person in record.above(min_score).people:
            ids[record.camera, person.track][person.person or 0] += 1
    if topology.data_dir:
        people = {track: counts.most_common(1)[0][0] for track, counts in ids.items()}
        videos = {name: fingerprint(camera.source) for name, camera in topology.cameras.items()}
        folder = Folder(topology.data_dir)
        folder.lock()
        try:
            with closing(Store(folder)) as store:
                correct_replayed(store, videos, people)
        finally:
            folder.unlock()

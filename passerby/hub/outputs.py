"""Files of records. Each batch is one write of whole lines, so none is ever half written."""

import asyncio
import os
import time
from base64 import b64encode
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from io import FileIO

import structlog

from passerby.errors import PasserbyError
from passerby.evaluation.mot import mot_lines
from passerby.messages.mode import Mode
from passerby.messages.plan import Output
from passerby.messages.records import Record
from passerby.messages.wire import pack
from passerby.tasks import Notices

MAX_WAITING = 20_000  # records, which is five minutes of a dozen busy cameras
SLOW_S = 5.0
CLOSE_S = 2.0
_RENDER: dict[str, Callable[[Record], bytes]] = {
    "jsonl": lambda record: f"{record.as_json()}\n".encode(),
    "mot": lambda record: mot_lines(record).encode(),
    "packed": lambda record: b64encode(pack(record)) + b"\n",
}

log = structlog.get_logger()


class RecordFile:
    """A live site appends, so that a restart loses nothing. A replay replaces the file, but only
    once it has a record to put there."""

    def __init__(self, output: Output, *, replace: bool) -> None:
        self._output, self._replace = output, replace
        self._file: FileIO | None = None

    def write(self, records: Sequence[Record], min_score: float) -> None:
        output = self._output
        floor = min_score if output.min_score is None else output.min_score
        data = b"".join(_RENDER[output.format](record.above(floor)) for record in records)
        written = 0
        try:
            self._file = self._file or output.path.open("ab", buffering=0)
            if self._replace and records and output.path.is_file():
                self._file.truncate(0)
                self._replace = False
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            if self._file and written and self._file.seekable():
                os.truncate(self._file.fileno(), self._file.tell() - written)
            self._file = None  # A pipe's next reader needs it opened again.
            raise PasserbyError(f"cannot write {output.path} ({error.strerror}).") from None


class Outputs:
    """Writes on a thread, so that a slow disk or reader holds up nothing else."""

    def __init__(self, outputs: Sequence[Output], mode: Mode, notices: Notices) -> None:
        self._files = [RecordFile(output, replace=not mode.realtime) for output in outputs]
        self._heals, self._notices = mode.heals, notices
        self._thread = ThreadPoolExecutor(1, "records")
        self._waiting: deque[tuple[Future[None], int, float]] = deque()
        """Each write that has not ended, with its number of records and when it was asked for."""
        self._failure: BaseException | None = None
        self._count = self._lost = 0
        self.write((), 0)

    @property
    def problem(self) -> str | None:
        self._settle()
        if self._failure:
            return (
                f"--out: {self._failure} {self._lost} records are lost. Check its disk or reader."
            )
        if self._waiting and time.monotonic() - self._waiting[0][2] > SLOW_S:
            return (
                f"--out is not taking records: {self._count} wait in memory, and {self._lost} "
                "are lost. Check its disk or reader."
            )
        return None

    def write(self, records: Sequence[Record], min_score: float) -> None:
        self._settle()
        if self._count + len(records) > MAX_WAITING and self._heals:
            self._lost += len(records)
        elif self._files and (records or not (self._waiting or self._failure)):
            self._count += len(records)
            job = self._thread.submit(self._write, records, min_score)
            self._waiting.append((job, len(records), time.monotonic()))

    async def flush(self) -> None:
        """Returns when all is written. In a mode that does not heal, it raises if that failed."""
        if self._waiting:
            await asyncio.wait([asyncio.wrap_future(self._thread.submit(int))])
        self._settle()
        if self._failure and not self._heals:
            raise self._failure

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.flush(), CLOSE_S)
        if self._count or self._lost:
            log.error("records were lost", count=self._count + self._lost)

    def _write(self, records: Sequence[Record], min_score: float) -> None:
        for file in self._files:
            file.write(records, min_score)

    def _settle(self) -> None:
        while self._waiting and self._waiting[0][0].done():
            job, count, _ = self._waiting.popleft()
            self._count -= count
            if failure := job.exception():
                self._lost += count
                if not self._failure:
                    log.error("records are being lost", reason=str(failure))
            if failure or (count and self._heals):
                self._failure = failure
        if self._lost and not (self._failure or self._waiting):
            self._notices.add(f"--out works again. It lost {self._lost} records while it did not.")
            self._lost = 0

"""Files of records. Each batch is one write of whole lines, so none is ever half written."""

import os
from collections.abc import Sequence

from passerby.errors import InputError, PasserbyError
from passerby.evaluation.mot import mot_lines
from passerby.messages.plan import Output
from passerby.messages.records import Record


class RecordFile:
    """A live site appends, so that a restart loses nothing. A replay replaces the file, but only
    once it has a record to put there."""

    def __init__(self, output: Output, *, replace: bool) -> None:
        self._stale = replace and output.path.is_file()
        self._output = output
        try:
            self._file = output.path.open("ab", buffering=0)
        except OSError as error:
            raise InputError(f"--out: cannot write {output.path} ({error.strerror}).") from None

    def write(self, records: Sequence[Record], min_score: float) -> None:
        output = self._output
        render = mot_lines if output.format == "mot" else lambda record: record.as_json() + "\n"
        floor = min_score if output.min_score is None else output.min_score
        data = "".join(render(record.above(floor)) for record in records).encode()
        written = 0
        try:
            if self._stale:
                self._file.truncate(0)
                self._stale = False
            while written < len(data):
                written += self._file.write(data[written:])
        except OSError as error:
            if written and self._file.seekable():
                os.truncate(self._file.fileno(), self._file.tell() - written)
            raise PasserbyError(f"cannot write {output.path} ({error.strerror}).") from None

    def close(self) -> None:
        self._file.close()

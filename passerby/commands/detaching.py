"""`--detach`: the command goes on in the background, once it has told how the start went."""

import os
import pickle
import signal
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from passerby.errors import PasserbyError

MAX_LOG_BYTES = 10 << 20  # a longer log is emptied at the next start


def detach(serve: Callable[[Callable[[str], None]], None], log: Path) -> str:
    """Runs `serve` in a session of its own. Gives the address that it announces, or its error."""
    reading, writing = os.pipe()
    if child := os.fork():
        os.close(writing)
        try:
            with os.fdopen(reading, "rb") as pipe:
                outcome = pickle.load(pipe)
        except KeyboardInterrupt:
            os.kill(child, signal.SIGTERM)
            raise
        except EOFError:
            raise PasserbyError(f"The site ended as it started. See {log}.") from None
        if isinstance(outcome, PasserbyError):
            os.waitpid(child, 0)
            raise outcome
        return str(outcome)

    def tell(outcome: object) -> None:
        with suppress(BrokenPipeError):  # the start has been told already
            os.write(writing, pickle.dumps(outcome))

    os.close(reading)
    os.setsid()
    mode = "ab" if log.stat().st_size < MAX_LOG_BYTES else "wb"
    with Path(os.devnull).open("rb") as nothing, log.open(mode) as output:
        for source, stream in ((nothing, 0), (output, 1), (output, 2)):
            os.dup2(source.fileno(), stream)
    try:
        serve(tell)
    except PasserbyError as error:
        tell(error)
        raise
    sys.exit()

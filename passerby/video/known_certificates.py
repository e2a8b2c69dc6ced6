"""The certificates that cameras on a private network showed first, kept in the state folder."""

import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import platformdirs

from passerby.errors import PasserbyError

Remember = Callable[[str, str, bool], str]
"""Is `remember`, on this machine or on the hub's."""


def remember(place: str, fingerprint: str, accepted: bool) -> str:
    """Returns the fingerprint that is trusted at a host and port.

    That is the one given if it is the first there, or if the owner has accepted it.
    """
    folder = platformdirs.user_state_path("passerby") / "certificates"
    path = folder / f"{quote(place, safe='')}.txt"
    try:
        if not path.exists() or (accepted and _read(path) != fingerprint):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                new = Path(scratch, "new")
                new.write_text(fingerprint + "\n")
                with suppress(FileExistsError):  # Another stream of the same camera came first.
                    new.replace(path) if accepted else path.hardlink_to(new)
        return _read(path)
    except OSError as error:
        raise PasserbyError(
            f"its certificate cannot be remembered in {folder} ({error.strerror}). "
            "Name another state folder in XDG_STATE_HOME, or give the camera a `fingerprint`"
        ) from None


def _read(path: Path) -> str:
    return path.read_text(errors="replace").strip()

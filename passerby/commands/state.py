"""The user's state folder: each site's token and log, and the sockets of running commands."""

import os
import secrets
from pathlib import Path
from urllib.parse import quote

import platformdirs

from passerby.errors import InputError

TOKEN_VARIABLE = "PASSERBY_TOKEN"


def state_folder(name: str) -> Path:
    """Returns a folder that only this user can enter."""
    folder = platformdirs.user_state_path("passerby") / name
    try:
        folder.mkdir(0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"{folder}: it cannot be made ({error.strerror}). Name another in XDG_STATE_HOME."
        ) from None
    return folder


def site_file(folder: str, site: str, suffix: str) -> Path:
    path = state_folder(folder) / (quote(site, safe=" ")[:200] + suffix)
    path.touch(0o600)
    return path


def site_token(site: str) -> tuple[str, Path | None]:
    """Returns the site's token and, unless the user chose it, the file that keeps it between
    runs."""
    if chosen := os.environ.get(TOKEN_VARIABLE):
        return chosen, None
    path = site_file("tokens", site, ".txt")
    if not (token := path.read_text(encoding="utf-8-sig").strip()):
        token = secrets.token_urlsafe(24)
        path.write_text(token + "\n")
    return token, path

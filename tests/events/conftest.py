import pytest

from passerby.events.folder import Folder
from passerby.events.store import Store


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def store(folder):
    locked = Folder(folder)
    locked.lock()
    store = Store(locked)
    store.db.execute("PRAGMA synchronous = OFF")
    yield store
    store.close()
    locked.unlock()

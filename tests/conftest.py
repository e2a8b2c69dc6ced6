import shutil

import pytest
from hypothesis import settings

import passerby  # noqa: F401  (turns off ONNX Runtime's telemetry before a test imports it)
from passerby.storage.folder import Folder
from passerby.storage.store import Store

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def program():
    """Finds a system program, or skips the test with its name."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"{name} is not installed")

    return find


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


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail any test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"not run: {report.longrepr}"
    return report


@pytest.fixture(scope="session", autouse=True)
def _own_user_folders(tmp_path_factory):
    """No test reads or writes the user's own data, state or models."""
    with pytest.MonkeyPatch.context() as patch:
        for kind in ("DATA", "STATE", "CACHE"):
            patch.setenv(f"XDG_{kind}_HOME", str(tmp_path_factory.mktemp(kind.lower())))
        yield

import shutil

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def program():
    """Finds a system program, or skips the test with its name."""

    def find(name):
        return shutil.which(name) or pytest.skip(f"{name} is not installed")

    return find

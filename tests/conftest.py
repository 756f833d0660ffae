from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    """Gives the path of a public data file, or skips the test where that file is absent."""

    def locate(name):
        if not (path := SHARED_DATA / name).exists():
            pytest.skip(f"../shared/data/{name} is absent; public data is not part of the project")
        return path

    return locate

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public track files."""
    if not os.environ.get("BARD_TEST_DATA"):
        pytest.skip("set BARD_TEST_DATA to the folder of public track files")
    return Path(os.environ["BARD_TEST_DATA"])

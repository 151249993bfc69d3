import pytest

import bard
from benchmarks.movies import brownian_movie


@pytest.fixture(scope="session")
def frames():
    return brownian_movie(6, 12, shape=(48, 64), placement="grid").frames


@pytest.fixture(scope="session")
def expected(frames):
    return bard.track(frames)

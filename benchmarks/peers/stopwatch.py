"""The clock of the scripts that run in the peers' environment."""

import os
from collections.abc import Callable


def cpu_seconds(call: Callable[[], object]) -> float:
    """User and system time of this process and of the children that end during the call."""
    before = sum(os.times()[:4])
    call()
    return sum(os.times()[:4]) - before

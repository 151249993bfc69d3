"""Time and memory of a call, or of a fresh process."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Cost(NamedTuple):
    cpu_s: float
    wall_s: float
    peak_gb: float = float("nan")


def warm(call: Callable[[], Any], repeats: int = 3) -> Cost:
    """The least of some runs, after one that is not counted."""
    call()
    runs = []
    for _ in range(repeats):
        cpu, wall = time.process_time(), time.perf_counter()
        call()
        runs.append((time.process_time() - cpu, time.perf_counter() - wall))
    return Cost(*map(min, zip(*runs, strict=True)))


def of_process(
    *arguments: Any, environment: Mapping[str, str] | None = None, stderr: Any = None
) -> Cost:
    """Of `python arguments...`, start-up included. Memory is as Linux counts it."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)],
        env={**os.environ, **(environment or {})},
        stdout=subprocess.DEVNULL,
        stderr=stderr,
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, time.perf_counter() - start, usage.ru_maxrss / 1e6)

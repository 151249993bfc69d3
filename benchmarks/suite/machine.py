"""The hardware and the versions that a measurement was made with."""

import os
import platform
import re
import tomllib
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

from benchmarks import peers

_PROJECT = Path(__file__).parents[2] / "pyproject.toml"
PACKAGES = ("numpy", "scipy", "numba", "pandas", "trackpy", "scikit-learn")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    named = info.exists() and re.search(r"model name\s*: (.*)", info.read_text())
    return named[1] if named else platform.machine()


def describe() -> dict[str, Any]:
    installed = {each.name: each.version for each in metadata.distributions()}
    return {
        "hardware": {
            "processor": _processor(),
            "cores": joblib.cpu_count(),
            "memory_gb": round(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30),
            "system": platform.system(),
        },
        "versions": {
            "bard": tomllib.loads(_PROJECT.read_text(encoding="utf-8"))["project"]["version"],
            "Python": platform.python_version(),
            **{name: installed.get(name, "not installed") for name in PACKAGES},
            **{name: peers.version(name) or "not installed" for name in peers.VARIABLES},
        },
    }

"""How bard compiles: one decorator, one disk cache."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs

# Named one by one, since `fastmath=True` would also assume that NaN and infinity never occur.
_FAST_MATH = {"contract", "arcp", "nsz"}
# A kernel may call compiled code in its own part of the package, and in these.
_SHARED = ("compiled", "likelihood")


@cache
def _cache_folder(stage: str) -> Path:
    """A folder for this very source: numba misses changes to a callee in another file."""
    digest = hashlib.sha256()
    for name in sorted({stage, *_SHARED}):
        home = Path(__file__).parents[1] / name
        for path in sorted(home.glob("*.py")) or home.parent.glob(f"{name}.py"):
            source = path.read_bytes()
            if name == "compiled" or b"bard.compiled" in source:
                digest.update(source)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("bard")
    return Path(root, digest.hexdigest()[:16])


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    kernel = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    folder = _cache_folder(function.__module__.split(".")[1])
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    with suppress(RuntimeError):  # No folder is writable: compile on every run.
        kernel.enable_caching()
    numba.config.CACHE_DIR = users_folder
    return kernel


def helper(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that only compiled code calls, and that allocates no array.

    Without reference counts, passing arrays around costs nothing.
    """
    return _internal(function, forceinline=False)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """A `helper` so small or so hot that it is always merged into its callers."""
    return _internal(function, forceinline=True)


def _internal(function: Callable[..., Any], forceinline: bool) -> Callable[..., Any]:
    return numba.njit(
        function,
        fastmath=_FAST_MATH,
        error_model="numpy",
        forceinline=forceinline,
        no_cpython_wrapper=True,
        no_cfunc_wrapper=True,
        _nrt=False,
    )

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


@cache
def _cache_folder() -> Path:
    """A folder for this very source: numba misses changes to a callee in another file."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        source = path.read_bytes()
        if path.parent.name == "compiled" or b"bard.compiled" in source or path.name == "job.py":
            digest.update(source)
    root = numba.config.CACHE_DIR or platformdirs.user_cache_dir("bard")
    return Path(root, digest.hexdigest()[:16])


def jit(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    kernel = numba.njit(function, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    users_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_cache_folder())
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

"""How the cores are shared among files.

A large file keeps all cores busy in compiled code. A small one spends half its time in Python, so
small files go side by side: in threads, or in processes where there are enough to repay the start.
"""

import copyreg
import os
import signal
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from dataclasses import fields
from functools import partial
from typing import Any, TypeVar

from bard.errors import BardError
from bard.models import BUILT_IN, Model, find_model

Progress = Callable[[float], None] | None
_Out = TypeVar("_Out")

_FILES_PER_WORKER, _FILES_FOR_PROCESSES = 4, 250


def over_files(
    task: Callable[[Any, int, Progress], _Out],
    files: Sequence[Any],
    sizes: Sequence[int],
    workers: int,
    progress: Progress,
    models: Sequence[Model],
) -> Iterator[_Out]:
    """`task(file, workers, progress)` for each file, in order. Sizes are numbers of tracks."""
    if sum(sizes) < _FILES_PER_WORKER * workers * max(sizes):
        yield from (task(file, workers, progress) for file in files)
        return
    # A user's own model may hold anything, so it stays in this process.
    results = side_by_side(partial(_alone, task), files, workers, all(map(is_built_in, models)))
    for size, result in zip(sizes, results, strict=True):
        if progress:
            progress(size)
        yield result


def side_by_side(
    task: Callable[[Any], _Out], files: Sequence[Any], workers: int, portable: bool = True
) -> Iterator[_Out]:
    """`task(file)` for each file, in order, on a core each."""
    # The first compiles the kernels and fits the modes, which would otherwise be done by all.
    yield from map(task, files[:1])
    if workers == 1:
        yield from map(task, files[1:])
    elif portable and len(files) >= _FILES_FOR_PROCESSES:
        yield from _in_processes(task, files[1:], workers)
    else:
        pool = ThreadPoolExecutor(workers)
        try:
            yield from pool.map(task, files[1:])
        finally:
            pool.shutdown(cancel_futures=True)


def is_built_in(model: Model) -> bool:
    return model.name.removesuffix("+drift") in BUILT_IN and find_model(model.name) == model


def _alone(task: Callable[[Any, int, Progress], _Out], file: Any) -> _Out:
    return task(file, 1, None)


def _in_processes(
    task: Callable[[Any], _Out], files: Sequence[Any], workers: int
) -> Iterator[_Out]:
    from joblib import Parallel, delayed

    run = Parallel(
        workers,
        backend="loky",
        return_as="generator",
        max_nbytes=None,
        initializer=_follow,
        initargs=(os.getpid(),),
        idle_worker_timeout=10,
    )
    try:
        yield from run(map(delayed(task), files))
    except BrokenExecutor as error:
        raise BardError("a process was killed, perhaps for memory: use fewer workers") from error


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.getppid() == parent:  # On Windows a launcher can stand between them.
        threading.Thread(target=watch, daemon=True).start()


def _by_name(model: Model) -> tuple[Any, ...]:
    """A copy of a built-in model would not equal it, and would have its modes fitted again."""
    if is_built_in(model):
        return find_model, (model.name,)
    return Model, tuple(getattr(model, field.name) for field in fields(model))


copyreg.pickle(Model, _by_name)

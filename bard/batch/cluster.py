"""Tasks on a dask cluster. Workers read the inputs themselves, and send their parts back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bard.batch.job import Task, code_version
from bard.errors import BardError
from bard.storage import parts

_CONNECT_SECONDS = 10
_TASKS_PER_THREAD = 3


def on_cluster(address: str, tasks: Sequence[Task]) -> Iterator[tuple[Task, str | None]]:
    """Each task once it has ended, with the reason if it failed."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise BardError("a cluster needs dask: pip install 'bard-spt[dask]'") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BardError(f"no dask scheduler answers at {address} ({error})") from error
    with client:
        running: dict[Any, Task] = {}
        waiting, ended = iter(tasks), as_completed(loop=client.loop)
        while True:
            # Only a few at a time, or finished parts could pile up on the workers.
            threads = client.scheduler_info(n_workers=0)["total_threads"]
            for task in islice(waiting, max(_TASKS_PER_THREAD * (threads + 1) - len(running), 0)):
                future = client.submit(_run, task, code_version(), pure=False)
                running[future] = task
                ended.add(future)
            if not running:
                return
            future = next(ended)
            task = running.pop(future)
            try:
                yield task, _keep(task, future.result())
            except KilledWorker:
                yield task, "killed the workers that tried it, perhaps for want of memory"
            except BardError:
                raise
            except Exception as error:
                raise BardError(f"the cluster failed ({error!r}): run again to resume") from error
            future.release()


def _run(task: Task, version: str) -> bytes | str:
    """On a worker: the part, or the reason why there is none."""
    if code_version() != version:
        raise BardError("a worker has other versions of bard or numpy: install the same on all")
    if not task.input.path.exists():
        return f"a worker cannot see {task.input.path}: the cluster must share its file system"
    with TemporaryDirectory() as folder:
        task = replace(task, part=Path(folder, task.part.name))
        return task.run() or task.part.read_bytes()


def _keep(task: Task, outcome: Any) -> str | None:
    if isinstance(outcome, str):
        return outcome
    with parts.writing(task.part) as stream:
        stream.write(outcome)
    return None

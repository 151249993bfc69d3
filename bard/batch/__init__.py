"""Many inputs, each analysed by itself and stored as a part, from which a later run resumes."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from bard.batch.cluster import on_cluster
from bard.batch.further import Further
from bard.batch.inputs import Input, find_inputs
from bard.batch.job import Job, Task, attempt
from bard.calibration import Calibration, calibrate
from bard.errors import BardError
from bard.evidence.fit import default_workers
from bard.parallel import Progress, side_by_side
from bard.storage import Stored, check_folder, parts
from bard.storage.folders import PARTS
from bard.storage.parts import Kind
from bard.storage.stored import Address

__all__ = ["Batch", "Further", "Job"]

# In bytes. Larger inputs keep all cores busy, and take turns so that only one is in memory.
_SMALL = 4_000_000

_Found = TypeVar("_Found")


@dataclass
class Batch:
    """Call `run`, and then pass what it returns to `storage.publishing`."""

    job: Job
    folder: Path
    workers: int | None = None
    cluster: str | None = None
    """The address of a dask scheduler."""
    notice: Callable[[str], None] = lambda message: None
    """Told of each input that is left out, unless it is the only one."""
    inputs: list[Input] = field(default_factory=list, init=False)
    failures: dict[str, str] = field(default_factory=dict, init=False)
    """Why each input that is left out failed, by its name."""
    n_reused: int = field(default=0, init=False)
    _is_single: bool = field(default=False, init=False)

    def run(
        self, sources: Sequence[str | Path], progress: Progress = None, keep: Iterable[Path] = ()
    ) -> Stored:
        """Analyse what is not done yet.

        Args:
            progress: Called with the share of the whole that was just finished.
            keep: Further inputs, which the results must not replace.
        """
        method = self.job.checked(self.workers)
        self.inputs, missing = find_inputs(sources, self.notice)
        check_folder(self.folder, [*(each.path for each in self.inputs), *keep])
        self._is_single = len(self.inputs) + len(missing) == 1
        for name, reason in missing.items():
            self._fail(name, reason)

        tasks = self._tasks()
        pending = [task for task in tasks if not parts.is_whole(task.part)]
        self.n_reused = len(tasks) - len(pending)
        self._analyse(pending, progress)
        done = [task for task in tasks if task.input.name not in self.failures]
        contents = {task.input.name: parts.read_contents(task.part) for task in done}
        kind = self._common_kind({name: each.kind for name, each in contents.items()})
        done = [task for task in done if task.input.name not in self.failures]
        addresses = _addresses([(task, contents[task.input.name].names) for task in done])
        return Stored(
            self.folder, addresses, kind, method.models, method.model_priors, method.likelihood
        )

    @property
    def _cores(self) -> int:
        return self.workers or default_workers()

    def _tasks(self) -> list[Task]:
        """A part is named for all that it depends on, so a stale one is never met."""
        digests = self._each(Input.digest, self.inputs)
        shared = list(digests.values()) if self.job.shares_camera else []
        key = self.job.key(*shared)
        return [
            Task(self.job, each, digest, self.folder / PARTS / each.part_name(digest, key))
            for each, digest in digests.items()
        ]

    def _analyse(self, tasks: list[Task], progress: Progress) -> None:
        if tasks and self.job.shares_camera and (camera := self._shared_camera()):
            job = replace(self.job, ranking={**self.job.ranking, "share_camera": camera})
            tasks = [replace(t, job=job) for t in tasks if t.input.name not in self.failures]
        total = sum(task.input.size + 1 for task in tasks)

        def advance(task: Task, share: float) -> None:
            if progress:
                progress(share * (task.input.size + 1) / total)

        for task, reason in self._outcomes(tasks, advance):
            if reason:
                self._fail(task.input.name, reason)

    def _outcomes(
        self, tasks: list[Task], advance: Callable[[Task, float], None]
    ) -> Iterator[tuple[Task, str | None]]:
        """Each task once it has ended, with the reason if it failed."""
        if self.cluster:
            large, together = [], on_cluster(self.cluster, tasks)
        else:
            small = [task for task in tasks if task.input.size < _SMALL]
            small = small if len(small) >= self._cores else []
            large = [task for task in tasks if not small or task.input.size >= _SMALL]
            together = zip(small, side_by_side(Task.run, small, self._cores), strict=True)
        for task, reason in together:
            advance(task, 1.0)
            yield task, reason
        for task in large:
            yield task, task.run(self._cores, partial(advance, task))

    def _shared_camera(self) -> Calibration | None:
        usable = [each for each in self.inputs if each.name not in self.failures]
        surveys = self._each(self.job.survey, usable)
        kind = self._common_kind({each.name: kind for each, (kind, _) in surveys.items()})
        if not kind.has_tracks:
            return None
        counts = {each: count for each, (own, count) in surveys.items() if own == kind}
        files = (steps for each in counts for steps in self.job.steps(each))
        error = self.job.checked().error(kind.dim)
        return calibrate(files, error, self._cores, sum(counts.values()))

    def _each(self, find: Callable[[Input], _Found], inputs: list[Input]) -> dict[Input, _Found]:
        found = {}
        for each in inputs:
            try:
                with attempt(each):
                    found[each] = find(each)
            except BardError as error:
                self._fail(each.name, str(error))
        return found

    def _common_kind(self, kinds: dict[str, Kind]) -> Kind:
        """One table has one set of units, so inputs that differ from the most are left out."""
        if not kinds:
            raise BardError(f"none of the {len(self.failures):,} inputs could be analysed")
        [(common, _)] = Counter(kinds.values()).most_common(1)
        for name, kind in kinds.items():
            if kind != common:
                advice = "state the missing units, or analyse it separately"
                self._fail(name, f"has {kind}, but the results have {common}: {advice}")
        return common

    def _fail(self, name: str, reason: str) -> None:
        if self._is_single:
            raise BardError(f"{name}: {reason}")
        self.failures[name] = reason
        self.notice(f"left out {name}: {reason}")


def _addresses(done: list[tuple[Task, list[str]]]) -> dict[str, Address]:
    """Each file gets the name that `load` gives it when it reads all the inputs at once."""
    holders = defaultdict(list)
    files = []
    for task, names in done:
        for place, name in enumerate(map(task.input.full_name, names)):
            holders[name].append(task)
            files.append((task, place, name))
    addresses: dict[str, Address] = {}
    for task, place, name in files:
        while name in addresses or (len(holders[name]) > 1 and name != task.input.name):
            name = f"{task.input.name}: {name}"
        addresses[name] = Address(task.part.name, place)
    return addresses

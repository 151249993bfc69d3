"""Each subject runs in a process of its own, and leaves a record as soon as it is done."""

import json
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from datetime import date
from pathlib import Path
from typing import Any

import orjson

from benchmarks.peers import ONE_THREAD
from benchmarks.stopwatch import of_process
from benchmarks.suite import machine
from benchmarks.suite.stated import SLOWEST, TARGETS, TIMED

ROOT = Path(__file__).parents[2]
Record = dict[str, Any]
_AT_ONCE = 4  # More would need too much memory.


def run(subjects: Sequence[str], full: bool, folder: Path) -> Iterator[tuple[str, str]]:
    """Each subject as it ends, with why it failed, if it did."""
    setting = machine.describe()
    shared = [s for s in dict.fromkeys([*SLOWEST, *subjects]) if s in subjects and s not in TIMED]
    alone = [subject for subject in subjects if subject in TIMED]
    for group, width in ((shared, min(setting["hardware"]["cores"], _AT_ONCE)), (alone, 1)):
        pool = ThreadPoolExecutor(width)
        try:
            jobs = {pool.submit(_measure, s, full, folder, setting): s for s in group}
            yield from ((jobs[job], job.result()) for job in as_completed(jobs))
        finally:
            pool.shutdown(cancel_futures=True)


def _measure(subject: str, full: bool, folder: Path, setting: Record) -> str:
    path = folder / f"{subject}.json"
    path.unlink(missing_ok=True)  # An older record must not pass for this run's.
    environment = {"PYTHONPATH": str(ROOT)} | ({} if subject in TIMED else ONE_THREAD)
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as log:
        raw = Path(scratch, "figures.json")
        arguments = ["-m", f"benchmarks.{subject}", "--json", raw, *([] if full else ["--quick"])]
        try:
            cost = of_process(*arguments, environment=environment, stderr=log)
        except subprocess.CalledProcessError as error:
            log.seek(0)
            return f"exit status {error.returncode}\n{log.read().decode(errors='replace')}"
        figures = json.loads(raw.read_text(encoding="utf-8"))
    record = {"subject": subject, "full": full, "date": str(date.today()), **setting}
    record |= {"wall_s": cost.wall_s, "cpu_s": cost.cpu_s, "figures": figures}
    # Unlike json, it writes NaN as null, which every reader accepts.
    path.write_bytes(orjson.dumps(_judged(record), option=orjson.OPT_INDENT_2))
    return ""


def _judged(record: Record) -> Record:
    targets = TARGETS[record["subject"]]
    return record | {
        "targets": [each.judged(record["figures"], record["full"]) for each in targets]
    }


def records(folder: Path) -> dict[str, Record]:
    """Those that the folder holds, in the suite's order, judged by today's targets."""
    paths = {subject: folder / f"{subject}.json" for subject in TARGETS}
    return {s: _judged(orjson.loads(p.read_bytes())) for s, p in paths.items() if p.exists()}

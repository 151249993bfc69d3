"""Run the benchmark suite, and show each stated target beside its measured figure."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks.suite import page
from benchmarks.suite.running import ROOT, records, run
from benchmarks.suite.stated import TARGETS


def _options(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("subjects", nargs="*", help=f"by default all: {', '.join(TARGETS)}")
    add("--full", action="store_true", help="the sizes at which every target can be judged")
    add("--out", type=Path, help="by default benchmark-results/quick or benchmark-results/full")
    add("--resume", action="store_true", help="run only the subjects that have no JSON there yet")
    add("--docs", action="store_true", help="also rewrite docs/benchmarks.md from the JSON there")
    options = parser.parse_intermixed_args(arguments)
    if unknown := set(options.subjects) - set(TARGETS):
        parser.error(f"no subject named {min(unknown)}: choose from {', '.join(TARGETS)}")
    return options


def main(arguments: Sequence[str] | None = None) -> int:
    """The exit status is 1 if a subject could not run. A missed target is only reported."""
    options = _options(arguments)
    folder = options.out or Path("benchmark-results", "full" if options.full else "quick")
    folder.mkdir(parents=True, exist_ok=True)
    done = records(folder) if options.resume else {}
    subjects = [subject for subject in options.subjects or TARGETS if subject not in done]
    print(f"Subjects to run: {len(subjects)}.", flush=True)
    failed = []
    for subject, failure in run(subjects, options.full, folder):
        if failure:
            failed.append(subject)
            print(f"\n{subject} failed with {failure}", file=sys.stderr)
        else:
            record = records(folder)[subject]
            text = f"{subject}, {record['wall_s']:.0f} s\n{page.targets_table(record)}"
            print(f"\n{text.strip()}", flush=True)
    if found := records(folder):
        text = page.write(folder / "results.md", page.plain_template(found), found)
        print(f"\n{page.tally(text)}\n\nEvery figure is in {folder / 'results.md'}.")
        if options.docs:
            docs = ROOT / "docs" / "benchmarks.md"
            page.write(docs, docs.read_text(encoding="utf-8"), found)
    if failed:
        print(f"Failed to run: {', '.join(failed)}", file=sys.stderr)
    return int(bool(failed))


if __name__ == "__main__":
    sys.exit(main())

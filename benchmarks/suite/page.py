"""The generated blocks of docs/benchmarks.md, each between `<!-- NAME -->` and `<!-- end -->`."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

from benchmarks.suite.pictures import PICTURES, draw
from benchmarks.suite.running import Record
from benchmarks.suite.tables import markdown, table

_BLOCK = re.compile(r"<!-- (\w+) -->\n(.*?)<!-- end -->", re.DOTALL)
_VERDICT = re.compile(r"^\| (.*) \| (.*) \| (.*) \| \**(met|missed|skipped)\b.* \|$", re.MULTILINE)


def targets_table(record: Record) -> str:
    rows = (list(target.values()) for target in record["targets"])
    text = table(["Target", "Stated", "Measured", "Verdict"], rows) if record["targets"] else ""
    return text.replace("| missed |", "| **missed** |")


def _picture(subject: str) -> str:
    return f"images/benchmark-{subject}.png"


def _block(record: Record) -> str:
    subject, hardware = record["subject"], record["hardware"]
    command = f"python -m benchmarks {'--full ' * record['full']}{subject}"
    parts = [
        targets_table(record),
        f"![The figures of {subject}]({_picture(subject)})" * (subject in PICTURES),
        markdown(record["figures"]),
        f"From `{command}`, on {hardware['cores']} cores of {hardware['processor']}, "
        f"{record['date']}.",
    ]
    return "\n\n".join(filter(None, parts))


def tally(page: str) -> str:
    """From the page itself, so that it stays true when only some blocks are rewritten."""
    verdicts = [
        (block[1], *row) for block in _BLOCK.finditer(page) for row in _VERDICT.findall(block[2])
    ]
    count = Counter(verdict[-1] for verdict in verdicts)
    missed = "".join(
        f"\n- Missed, in {subject}: {what}: {measured}, against {stated}"
        for subject, what, stated, measured, status in verdicts
        if status == "missed"
    )
    totals = ", ".join(f"{count[status]} {status}" for status in ("met", "missed", "skipped"))
    return f"Targets: {totals}.\n{missed}".strip()


def _setting(record: Record) -> str:
    hardware = "{cores} cores of {processor}, {memory_gb} GB, {system}".format(**record["hardware"])
    versions = ", ".join(" ".join(pair) for pair in record["versions"].items())
    return f"Hardware: {hardware}. Versions: {versions}."


def _filled(page: str, blocks: Mapping[str, str]) -> str:
    return _BLOCK.sub(
        lambda old: f"<!-- {old[1]} -->\n\n{blocks.get(old[1], old[2].strip())}\n\n<!-- end -->",
        page,
    )


def write(path: Path, template: str, records: Mapping[str, Record]) -> str:
    """Write the page and its pictures. Blocks that have no record stay as they are."""
    for subject in records.keys() & PICTURES:
        draw(subject, records[subject]["figures"], path.parent / _picture(subject))
    page = _filled(template, {subject: _block(record) for subject, record in records.items()})
    newest = max(records.values(), key=lambda record: record["date"])
    page = _filled(page, {"summary": f"{_setting(newest)}\n\n{tally(page)}"})
    path.write_text(page, encoding="utf-8")
    return page


def plain_template(records: Mapping[str, Record]) -> str:
    return "# Benchmarks\n" + "".join(
        f"\n## {name.capitalize()}\n\n<!-- {name} -->\n<!-- end -->\n"
        for name in ["summary", *records]
    )

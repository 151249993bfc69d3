"""The table in docs/architecture.md is the order of imports."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
ORDER = [
    name
    for cell in re.findall(r"^\| (`.*?) \|", PAGE, re.MULTILINE)
    for name in re.findall(r"`(\w+)(?:/|\.py)`", cell)
]
MODULES = [path.relative_to(ROOT) for path in ROOT.glob("bard/**/*.py")]
PARTS = {path: Path(path.parts[1]).stem for path in MODULES if not path.parts[1].startswith("__")}


def imported(node):
    """The parts of bard that some code imports, late or not, other than for annotations."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.Import | ast.ImportFrom):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        names = (prefix + each.name for each in node.names)
        yield from (name.split(".")[1] for name in names if name.startswith("bard."))
    for child in ast.iter_child_nodes(node):
        yield from imported(child)


def test_the_table_lists_every_part():
    assert sorted(ORDER) == sorted(set(PARTS.values()))


def test_every_form_of_import_is_seen():
    code = "import bard.cli\nfrom bard import batch\ndef f():\n from bard.plots.chart import Chart"
    assert list(imported(ast.parse(code))) == ["cli", "batch", "plots"]


def test_a_part_imports_only_from_those_before_it():
    against = [
        f"{path} imports {other}"
        for path, part in PARTS.items()
        for other in imported(ast.parse((ROOT / path).read_bytes()))
        if ORDER.index(other) > ORDER.index(part)
    ]
    assert not against

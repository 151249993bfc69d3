"""docs/python.md lists exactly the public names, with arguments and links that exist."""

import ast
import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest

import bard

DOCS = Path(__file__).parents[1] / "docs"
ROWS = re.findall(r"^\| (`.*?) \| (.*) \|$", (DOCS / "python.md").read_text("utf-8"), re.MULTILINE)
ENTRIES = [entry for names, _ in ROWS for entry in re.findall(r"`([\w.]+)(?:\((.*?)\))?`", names)]


def test_every_public_name_is_listed_once():
    public = [*bard.__all__, *(f"plots.{name}" for name in bard.plots.__all__)]
    assert sorted(name for name, _ in ENTRIES) == sorted(public)


@pytest.mark.parametrize(("name", "arguments"), [entry for entry in ENTRIES if entry[1]])
def test_arguments_and_defaults_are_the_real_ones(name, arguments):
    parameters = inspect.signature(attrgetter(name)(bard)).parameters
    stated = dict(each.partition("=")[::2] for each in arguments.removesuffix(", ...").split(", "))
    assert list(stated) == [each for each in parameters if each in stated]
    for argument, default in stated.items():
        assert not default or parameters[argument].default == ast.literal_eval(default)


def test_every_row_links_to_a_page_or_its_heading():
    for names, meaning in ROWS:
        links = re.findall(r"\]\(([\w.-]+)#?([\w-]*)\)", meaning)
        assert links, names
        for page, anchor in links:
            headings = re.findall(r"^#+ (.*)", (DOCS / page).read_text("utf-8"), re.MULTILINE)
            assert not anchor or anchor in [each.lower().replace(" ", "-") for each in headings]

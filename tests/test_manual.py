"""The manual's commands and the examples in `-h` parse, and its links lead somewhere."""

import re
import shlex
from importlib import import_module

import pytest
from conftest import ROOT

from kgembed import rdf_to_data
from kgembed.commands import command_summaries, train
from kgembed.errors import choose
from kgembed.models.catalogue import model_names

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "datasets" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```", re.M | re.S)


def calls(script):
    """The words of each call of main.py or rdf_to_data.py. Three spaces start a remark."""
    found = re.findall(r"\b((?:main|rdf_to_data)\.py .*?)(?= &&|   |$)", script, re.M)
    return [shlex.split(each, comments=True) for each in found if not each.endswith(" -h")]


def parse(words):
    script, first, *rest = words
    if script == "rdf_to_data.py":
        return rdf_to_data.make_parser().parse(words[1:])
    if first in command_summaries():
        return import_module(f"kgembed.commands.{first}").make_parser().parse(rest)
    choose("model", first, [*model_names(), "SimplE"])  # which adding-a-model.md adds
    return train.make_parser("").parse(words[1:])


def test_every_command_in_the_manual_parses():
    blocks = (block for page in PAGES for block in FENCED.findall(page.read_text(encoding="utf-8")))
    found = [words for language, script in blocks if language == "sh" for words in calls(script)]
    assert len(list(map(parse, found))) > 40


def test_every_example_in_the_help_parses():
    files = [file for file in ROOT.glob("commands/**/*.py") if "\nEXAMPLES = " in file.read_text(encoding="utf-8")]
    modules = [import_module(".".join(["kgembed", *file.relative_to(ROOT).with_suffix("").parts])) for file in files]
    found = [words for module in (*modules, rdf_to_data) for words in calls(module.EXAMPLES)]
    assert len(list(map(parse, found))) > 40


def prose(page):
    return FENCED.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_and_named_scripts_exist(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists()
        assert not anchor or anchor in anchors(target)
    for script in re.findall(r"\b(?:benchmarks|tests)/[\w/]+\.py", page.read_text(encoding="utf-8")):
        assert (ROOT / script).exists()


def test_the_readme_lists_every_page():
    assert [page.name for page in ROOT.glob("docs/*.md") if f"(docs/{page.name})" not in prose(PAGES[0])] == []

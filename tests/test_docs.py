"""The README's and the manual's examples run as written, and their links lead somewhere."""

import re
import tomllib

import pandas as pd
import pytest

from mlbench.core.registry import DISTRIBUTION, installed
from mlbench.suite.plan import make_plan
from tests.doc_examples import Scratch, blocks
from tests.support import ROOT

DOCS = ROOT / "docs"


def test_the_readme(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.follow(blocks(ROOT / "README.md"))
    statuses = [set(pd.read_csv(path)["status"]) for path in scratch.folder.glob("results/*/results.csv")]
    assert statuses == [{"ok"}] * 3


def test_ranking_a_method(tmp_path, shared):
    scratch = Scratch(tmp_path)
    assert r"\begin{table" in scratch.follow(blocks(DOCS / "ranking.md"))
    assert (scratch.folder / "paper/tables/leaderboard-average_precision.tex").is_file()


def test_running_from_python(tmp_path):
    assert "3-NN" in Scratch(tmp_path).follow(blocks(DOCS / "running.md"))


def test_the_suite_of_the_reference():
    [block] = blocks(DOCS / "suites.md")
    assert len(make_plan(tomllib.loads(block.code)).manifest.cells) == 2 * 3 * 3 * 5


@pytest.mark.parametrize(
    ("kind", "page"),
    [
        ("methods", "methods"),
        ("datasets", "datasets"),
        ("metrics", "metrics"),
        ("encoders", "raw-data"),
        ("noise", "suites"),
        ("suites", "suites"),
    ],
)
def test_everything_built_in_is_documented(kind, page):
    text = "".join(path.read_text("utf-8") for path in [DOCS / f"{page}.md", *DOCS.glob(f"{page}/*.md")])
    names = [
        name
        for plugin in installed().plugins
        if plugin.distribution == DISTRIBUTION
        for name in plugin.provides.get(kind, [])
    ]
    assert names and [name for name in names if f"`{name}`" not in text] == []


def test_links_lead_to_files():
    for page in [ROOT / "README.md", *DOCS.rglob("*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name}: {target}"

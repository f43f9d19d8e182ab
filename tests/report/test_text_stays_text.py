"""Awkward names in every format, read back by a browser, pdflatex and other parsers."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from mlbench import compare
from mlbench.report import escape
from mlbench.report.files import render
from mlbench.store.output import write_files
from mlbench.store.records import Record
from tests.report.made_up import made_up, method
from tests.report.typesetting import compiled, two_column_paper

NAMES = ["a_b&c%", "<script>", "=1+1", "$x$ \\y ^{~#}", '[*é|λ--"]', "../<img src=x onerror=alert(1)>"]
METRICS = ["=precision</title>", "../Loss & $more$"]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def edit(cell, record):
        record.adapted = ["dropped unlabeled rows"]
        if (cell.dataset, cell.method, cell.repeat) == (NAMES[0], NAMES[1], 0):
            return Record(status="failed", reason="=cmd()", traceback="</pre><script>")

    methods = [method(NAMES[0], citation="@misc{a, title={<b>}}", fidelity="reconstructed"), *NAMES[1:]]
    levels = [{"<i>": 1}, {"<i>": 2}]
    results = made_up(
        [*NAMES, "中"], methods, METRICS, levels, 2, edit, title="<script>", versions={"numpy": "2.4"}
    )
    folder = tmp_path_factory.mktemp("report")
    files = render(results)
    write_files(folder, files)
    return folder, files


def test_the_page_in_a_browser(report, browser):
    page, fetched = browser.new_page(), []
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(address := (report[0] / "report.html").as_uri())
    assert (page.locator("script").count(), page.locator("img").count(), fetched) == (1, 0, [address])
    page.get_by_role("button", name=METRICS[1]).click()
    page.get_by_role("button", name="2", exact=True).click()
    page.reload()
    assert page.locator("h3:visible").all_text_contents() == [f"{METRICS[1]}, noise: <i>=2"]
    for element in ("th", "svg text", "option"):
        assert set(NAMES[:4]) <= set(page.locator(element).all_text_contents())
    causes = ["</pre><script>", f"% {NAMES[0]}\n@misc{{a, title={{<b>}}}}"]
    assert page.locator("pre").all_text_contents() == causes


def test_the_page_states_the_setting(report):
    page = report[1]["report.html"].decode()
    for fact in (
        "2 random splits",
        "reconstructed",
        "adapter dropped unlabeled rows",
        "Realised noise",
        "numpy 2.4",
    ):
        assert fact in page
    ids = re.findall(r'\bid="([^"]+)"', page)
    assert len(ids) == len(set(ids))


def test_the_latex_compiles(report):
    compiled(report[0] / "tables", "all")
    two_column_paper(report[0])


def test_latex_spells_what_it_cannot_take():
    assert escape.latex("a_b&c% <é>") == r"a\_b\&c\% $<$\'{e}$>$"
    assert escape.latex("\\input{x}中") == r"$\backslash$input\{x\}{[}U+4E2D{]}"


def test_no_cell_of_a_csv_file_is_a_formula_and_compare_reads_the_names_back(report):
    folder, files = report
    for name in (name for name in files if name.endswith(".csv")):
        cells = [cell for row in csv.reader(io.StringIO(files[name].decode("utf-8-sig"))) for cell in row]
        assert not [cell for cell in cells if re.match(r"[=+@]|-\D", cell)]
    assert compare(folder, METRICS[0], noise="<i>=1", higher_is_better=True).methods == NAMES


def test_files_have_plain_names_and_svg_is_well_formed(report):
    for name, content in report[1].items():
        assert re.fullmatch(r"((tables|figures)/)?[a-z0-9][a-z0-9_.-]*", name)
        assert not name.endswith(".svg") or ElementTree.fromstring(content).tag.endswith("svg")


@given(st.lists(st.sampled_from([*"a1_*`[]()<>&|\\$~#!;:", "&amp;", "<b>", "x y"]), min_size=1).map("".join))
def test_markdown_shows_the_text_itself(text):
    rendered = MarkdownIt("gfm-like", {"linkify": False}).render(f"| h |\n|---|\n| {escape.markdown(text)} |")
    (cell,) = re.findall("<td>(.*)</td>", rendered)
    assert "<" not in cell
    assert html.unescape(cell) == text


@given(st.lists(st.text(max_size=4)))
def test_file_names_stay_distinct(names):
    stems = escape.file_names(names * 2)
    assert len({stem.lower() for stem in stems}) == 2 * len(names)


def test_names_cannot_command_the_terminal():
    assert "\x1b" not in made_up(methods=["\x1b[2Jred", "b"]).summary()

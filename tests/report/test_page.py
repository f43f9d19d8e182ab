"""The page of a run with 40 methods, in a browser."""

import re
import shutil
import subprocess
from pathlib import Path
from urllib.parse import parse_qs, urlparse
from urllib.request import url2pathname

import pytest

from mlbench.report.files import render
from mlbench.store.output import write_files
from tests.report.made_up import made_up
from tests.support import need

METHODS = [f"PML-X{i:02}" for i in range(40)]
NAMES = {
    "metrics": {"average_precision": "Average precision", "ranking_loss": "A loss with a rather long name"}
}
CUT_OFF = """[...document.querySelectorAll("table")].filter(table => table.offsetWidth)
  .filter(table => table.getBoundingClientRect().right > document.documentElement.clientWidth).length"""


@pytest.fixture(scope="module")
def results():
    levels = [{"candidates.ratio": 0.5}, {"candidates.ratio": 1}]
    return made_up(
        ["emotions", "languagelog"], METHODS, 2, levels, report={"own": ["PML-X30"], "names": NAMES}
    )


@pytest.fixture(scope="module")
def address(results, tmp_path_factory):
    write_files(folder := tmp_path_factory.mktemp("page"), render(results))
    return (folder / "report.html").as_uri()


@pytest.fixture
def page(browser, address):
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        page = context.new_page()
        page.goto(address)
        yield page


def test_it_opens_with_the_sorted_ranking_and_says_where_the_users_method_stands(page, results):
    means = results.frame.groupby(["dataset", "noise", "method"]).mean(numeric_only=True)
    ranks = (means[["average_precision", "ranking_loss"]] * [-1, 1]).groupby(["dataset", "noise"]).rank()
    overall = ranks.groupby("method").mean().mean(axis=1)
    rows = [row.split() for row in page.locator("header tbody tr").all_inner_texts()]
    assert [row[-3] for row in rows] == [f"{rank:.2f}" for rank in sorted(overall)]
    assert [row[0] for row in rows if "yours" in row] == ["PML-X30"]
    place = int(overall.rank(method="min")["PML-X30"])
    assert re.match(rf"PML-X30 ranks (joint )?{place}.. of 40 methods", page.inner_text("#verdict"))
    assert page.inner_text("#standing li").startswith("Average precision. PML-X30 is")


def test_back_forward_and_reload_agree_with_the_address(page):
    def view():
        pressed = page.locator("[aria-pressed=true]").all_text_contents()
        return parse_qs(urlparse(page.url).query), pressed, page.locator("h3:visible").all_text_contents()

    views = [view()]
    for name in ("A loss with a rather long name", "0.5"):
        page.get_by_role("button", name=name).click()
        views.append(view())
    assert views[0] == ({}, ["All levels", "Average precision"], ["Average precision, all noise levels"])
    assert views[2][0] == {"metric": ["ranking_loss"], "noise": ["candidates.ratio=0.5"]}
    assert views[2][2] == ["A loss with a rather long name, noise: candidates.ratio=0.5"]
    for step, number in [(page.go_back, 1), (page.reload, 1), (page.go_back, 0), (page.go_forward, 1)]:
        step()
        assert view() == views[number]


def test_every_table_and_figure_links_to_its_files(page):
    script = "figures => figures.map(each => [...each.querySelectorAll('a')].map(link => link.href))"
    links = page.locator("figure").evaluate_all(script)
    assert {tuple(link.rpartition(".")[2] for link in own) for own in links} == {
        ("tex", "csv", "md"),
        ("pdf", "svg", "tex"),
    }
    for link in page.locator("a").evaluate_all("links => links.map(link => link.href)"):
        assert Path(url2pathname(urlparse(link).path)).is_file()
        assert "#" not in link or page.locator(f"#{urlparse(link).fragment}").count() == 1


def test_no_column_is_hidden_on_a_laptop_or_cut_off_on_a4(page, results, tmp_path):
    assert page.evaluate(CUT_OFF) == 0
    need(shutil.which("pdftotext"), "pdftotext")
    page.pdf(path=tmp_path / "page.pdf", format="A4", page_ranges="1-6")
    printed = subprocess.check_output(["pdftotext", "-layout", tmp_path / "page.pdf", "-"], text=True)
    last_rows = " ".join(re.findall(r"(?m)^\s*Average rank .*", printed))
    assert (
        re.findall(r"\d+\.\d\d", last_rows)[:40]
        == results.table("average_precision", pool=True).footer[0][2:]
    )
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 703, "height": 1000})  # A4 within its margins: nothing needs shrinking
    assert page.evaluate(CUT_OFF) == 0


def test_a_phone_has_no_tiny_text_and_shows_the_chosen_buttons(page, address):
    page.set_viewport_size({"width": 390, "height": 844})
    page.goto(f"{address}?metric=ranking_loss&noise=candidates.ratio=1")
    sizes = page.evaluate("""[...document.querySelectorAll("body *:not(script, option)")]
      .filter(each => each.getClientRects().length && [...each.childNodes].some(node => node.data?.trim()))
      .map(each => parseFloat(getComputedStyle(each).fontSize) * (each.getScreenCTM ?
        Math.hypot(each.getScreenCTM().a, each.getScreenCTM().b) : 1))""")
    assert min(sizes) >= 10
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    boxes = [button.bounding_box() for button in page.locator("[aria-pressed=true]").all()]
    assert len(boxes) == 2 and all(0 <= box["x"] <= 390 - box["width"] for box in boxes)


def test_tab_does_not_scroll_the_page_away(page):
    page.locator("nav button").first.focus()
    page.evaluate("scrollTo(0, 4000)")
    for _ in range(4):
        page.keyboard.press("Tab")
    assert page.evaluate("[scrollY, document.activeElement.value]") == [4000, "ranking_loss"]


def test_any_curve_can_be_picked_out(page):
    figure = page.locator("figure:visible", has_text="Robustness")
    figure.get_by_label("Pick out").select_option(label="PML-X17")
    assert figure.locator("[data-series]:not(.faded) text").all_text_contents() == ["PML-X17"]
    figure.locator("svg text", has_text="PML-X05").click()
    assert (
        figure.locator("[data-series]:not(.faded)").count() == 4
    )  # a curve in each plot, its key and its name
    assert figure.locator("[data-series]:not(.faded) text").all_text_contents() == ["PML-X05"]


def test_it_follows_a_dark_theme(page):
    page.emulate_media(color_scheme="dark")
    style = page.evaluate("['backgroundColor', 'color'].map(key => getComputedStyle(document.body)[key])")
    paper, ink = (int(re.search(r"\d+", colour)[0]) for colour in style)
    assert paper < 40 and ink > 200

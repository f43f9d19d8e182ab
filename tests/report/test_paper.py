"""A real run's report as a paper uses it: its names, its views and its LaTeX."""

import re
import shutil
import subprocess

import pytest
from typer.testing import CliRunner

import mlbench
from mlbench.cli import app
from mlbench.report.files import render
from mlbench.store.output import write_files
from tests.doc_examples import Scratch, blocks
from tests.report.made_up import made_up
from tests.report.typesetting import compiled, two_column_paper
from tests.support import ROOT, SHARED, need


class Mine(mlbench.Method):
    def fit(self, X, Y):
        self.weights_ = X.T @ (Y - Y.mean(axis=0))
        return self

    def decision_function(self, X):
        return X @ self.weights_


SUITE = {
    "datasets": ["flags", "emotions"],
    "methods": [
        Mine,
        "pml-ni",
        "cs2pml",
        "cs2pml-d",
        "ridge",
        "prior",
        {"name": "mlknn", "sweep": {"k": [1, 5, 50]}},
    ],
    "metrics": ["average_precision", "hamming_loss", {"name": "coverage", "label": "depth"}],
    "control": "cs2pml",
    "protocol": {"train_size": 0.4, "repeats": 2},
    "noise": [{"name": "candidates", "count": {"flags": [1, 2], "emotions": [2, 3]}}],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    need(SHARED.is_dir(), "the datasets in ../shared")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLBENCH_DATA", str(SHARED / "datasets"))
        yield mlbench.run(SUITE, tmp_path_factory.mktemp("paper") / "run", debug=True, quiet=True)


def test_a_two_column_paper_compiles_with_nothing_overfull_or_tiny(results, tmp_path):
    folder = shutil.copytree(results.folder, tmp_path / "elsewhere")
    floats = [path for path in folder.glob("*/*.tex") if path.stem != "all"]
    body = r"\newcommand{\mlbenchfolder}{elsewhere/}\input{elsewhere/section}\clearpage "
    body += "".join(rf"\input{{{path.relative_to(tmp_path).as_posix()}}}\clearpage" for path in floats)
    body += r"\noindent\includegraphics{elsewhere/figures/nemenyi-average_precision-pooled}"
    two_column_paper(tmp_path, body + r"\bibliographystyle{plain}\bibliography{elsewhere/tables/references}")
    assert "Warning" not in subprocess.check_output(["bibtex", "paper"], cwd=tmp_path, text=True)
    compiled(tmp_path, "paper")
    assert "undefined" not in compiled(tmp_path, "paper")
    need(shutil.which("pdftohtml"), "pdftohtml")
    xml = subprocess.check_output(
        ["pdftohtml", "-xml", "-zoom", "3", "-stdout", "-i", tmp_path / "paper.pdf"]
    ).decode()
    assert min(map(int, re.findall(r'<fontspec [^>]*size="(\d+)"', xml))) == 3 * 7
    assert "average_precision" not in xml and "cs2pml" not in xml


@pytest.mark.parametrize(("datasets", "methods"), [(16, 9), (3, 40), (70, 3)])
def test_large_tables_stay_on_their_pages(datasets, methods, tmp_path):
    tables = made_up(datasets, methods, 2, [{"a": 1}, {"a": 2}]).tables(noise="pooled")
    two_column_paper(tmp_path, "".join(table.latex() + r"\clearpage" for table in tables.values()))
    assert tables["main"].latex().count(r"\pm") == 2 * datasets * 2 * methods + 1  # and one in the notes


def test_the_main_table_stacks_the_metrics_over_one_summary(results):
    table = results.tables(noise="pooled")["main"]
    cells = results.frame.query("dataset == 'emotions' and method == 'ridge' and noise.str.endswith('2')")[
        "depth"
    ]
    assert table.frame.loc[("depth", "emotions", "3"), "ridge"].endswith(
        f"{cells.mean():.3f} ± {cells.std():.3f}"
    )
    records = [results.statistics(metric, noise).win_tie_loss["prior"] for metric, noise in results.analyses]
    total = " : ".join(str(sum(counts)) for counts in zip(*records, strict=True))
    assert (table.footer[1][0], table.footer[1][table.header.index("Prior")]) == (
        "Wins : ties : losses of CS2PML",
        total,
    )
    assert r"\caption{Results on 2 datasets, all noise levels.}" in table.latex()
    assert all(
        text in table.latex()
        for text in (r"Average precision $\uparrow$", "PML-NI", "Coverage counts from 0")
    )


def test_features_and_references_are_explained(results):
    table = results.tables(noise="pooled")["datasets"]
    assert table.frame.loc["flags", "Features"] == "19" and "flags 43" in table.notes[1]
    assert r"\begin{table}" in table.latex()
    assert "% CS2PML, CS2PML-d\n@article{tan2022cs2pml" in (
        results.folder / "tables/references.bib"
    ).read_text("utf-8")
    assert "Mine (yours)" in repr(results)


def test_names_and_digits_recompute_nothing(results, tmp_path, capsys):
    folder = shutil.copytree(results.folder, tmp_path / "run")
    report = {"names": {"Mine": "Ours", "flags": "Flags", "depth": "Depth"}, "digits": 2, "ranks": False}
    changed = mlbench.run(SUITE | {"report": report}, folder, methods=[Mine, "ridge"], debug=True)
    assert "16 stored, 0 to compute" in capsys.readouterr().err
    table = changed.table("depth", pool=True)
    assert (table.title.split()[0], table.header[2], table.rows[0][0]) == ("Depth", "Ours", "Flags")
    assert re.fullmatch(r"([•◦] )?\d\.\d\d ± \d\.\d\d", table.frame.loc[("flags", "1"), "Mine"])


@pytest.mark.parametrize(
    ("report", "message"),
    [
        ({"names": {"rigde": "R"}}, "did you mean 'ridge'"),
        ({"names": {"ridge": "Mine"}}, "two methods would be shown as 'Mine'"),
        ({"own": "theirs"}, "unknown method 'theirs'"),
        ({"digits": -1}, "digits"),
    ],
)
def test_mistakes_in_the_section(results, tmp_path, report, message):
    with pytest.raises(mlbench.InputError, match=message):
        mlbench.run(SUITE | {"report": report}, tmp_path, dry_run=True)


def test_a_view_leaves_the_runs_files_alone(results, tmp_path):
    def files():
        return {path: path.read_bytes() for path in results.folder.rglob("*") if path.is_file()}

    def report(*options):
        view = ["--methods", "Ridge,mlknn", "--datasets", "flags", "--metrics", "depth"]
        return CliRunner().invoke(app, ["report", str(results.folder), *view, *map(str, options)])

    before = files()
    assert "add --out" in report().output and "± standard deviation" in report("--full").output
    assert report("--out", tmp_path, "--run", 1).exit_code == 0
    assert "choose another --out" in str(report("--out", results.folder).exception)
    assert "did you mean 'prior'" in str(report("--methods", "prio").exception)
    assert files() == before
    header, *rows = (tmp_path / "tables/scores-depth-pooled.csv").read_text("utf-8-sig").splitlines()
    assert header == "Dataset,Count,ridge,mlknn k=1,mlknn k=5,mlknn k=50"
    assert [row.split(",")[:2] for row in rows[:3]] == [["flags", "1"], ["flags", "2"], ["Average rank", ""]]
    assert "without Mine, pml-ni" in (tmp_path / "report.html").read_text("utf-8")


def test_a_run_without_noise_or_rivals_gives_a_section_too(tmp_path):
    write_files(tmp_path, render(made_up(1, 1)))
    two_column_paper(tmp_path)


def test_the_manual(tmp_path):
    scratch = Scratch(tmp_path)
    scratch.follow(blocks(ROOT / "docs" / "reports.md"))
    compiled(scratch.folder, "paper")

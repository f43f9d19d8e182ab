"""The files of a report, as bytes by relative path."""

from collections.abc import Iterable, Sequence

from mlbench.report import escape, latex, paper
from mlbench.report.analysed_run import AnalysedRun
from mlbench.report.contents import ReportPart, named, report_parts
from mlbench.report.diagrams import diagrams
from mlbench.report.drawing import Drawing
from mlbench.report.labels import label_files
from mlbench.report.means import scores_table
from mlbench.report.overview import by_noise, overview_tables
from mlbench.report.page import page
from mlbench.report.significance import control_tables
from mlbench.report.table import Table
from mlbench.stats.analysis import Analysis


def table_files(items: Sequence[Table]) -> dict[str, bytes]:
    """Each table in Markdown, CSV and LaTeX, and a document that sets them all."""
    by_stem = named(items)
    files = {"tables/all.tex": latex.document(list(by_stem)).encode()}
    for stem, table in by_stem.items():
        files[f"tables/{stem}.md"] = table.markdown().encode()
        files[f"tables/{stem}.csv"] = table.csv().encode("utf-8-sig")  # or Excel garbles the ± sign
        files[f"tables/{stem}.tex"] = table.latex().encode()
    return files


def figure_files(figures: Sequence[Drawing]) -> dict[str, bytes]:
    """Each figure in SVG and PDF with its LaTeX float, and their captions."""
    files: dict[str, bytes] = {}
    for stem, figure in named(figures).items():
        files |= {f"figures/{stem}.{kind}": figure.export(kind) for kind in ("svg", "pdf")}
        files[f"figures/{stem}.tex"] = latex.figure_float(stem, figure.caption, figure.width).encode()
    captions = "".join(f"- `{figure.name}`: {escape.markdown(figure.caption)}\n" for figure in figures)
    return files | {"figures/captions.md": (captions or "These results give no figure.\n").encode()}


def render_analyses(analyses: Sequence[Analysis], further: Sequence[Table]) -> dict[str, bytes]:
    """The tables and diagrams of `mlbench compare`."""
    own = [table for each in analyses for table in (scores_table(each), *control_tables(each))]
    overviews = [table for group in by_noise(analyses) for table in overview_tables(group)]
    figures = [figure for each in analyses for figure in diagrams(each)]
    return table_files([*overviews, *own, *further]) | figure_files(figures)


def results_csv(results: AnalysedRun) -> bytes:
    frame = results.frame[results.frame["status"] != "missing"]
    safe = {name: frame[name].map(escape.spreadsheet) for name in ("dataset", "noise", "method", "reason")}
    return (
        frame.assign(**safe)
        .rename(columns=escape.spreadsheet)
        .to_csv(index=False, lineterminator="\n")
        .encode()
    )


def _section(results: AnalysedRun, parts: Sequence[ReportPart]) -> str:
    """The tables and diagrams over all levels, and the studies of the first metric at the first level."""
    manifest, overall = results.manifest, results.noise_choices[0]
    first = manifest.metrics[0].label, manifest.conditions[0].label
    general = [part for part in parts if part.noise in (None, overall)]
    studied = [part for part in parts if part.metric == first[0] and part.noise in (None, first[1])]

    def stems(items: Iterable[Table | Drawing], *kinds: str) -> list[str]:
        names = [item.name for item in items]
        return [name for kind in kinds for name in names if name.startswith(kind)]

    tables = stems(
        (table for part in general for table in part.tables),
        "datasets",
        "leaderboard",
        "main",
        "ranks",
        "friedman",
    )
    shown, studies = ([figure for part in some for figure in part.figures] for some in (general, studied))
    figures = stems(shown, "nemenyi") + stems(studies, "robustness", "ablation", "sensitivity", "heat-map")
    return paper.section(results, tables, figures + stems(shown, "time"))


def render(results: AnalysedRun) -> dict[str, bytes]:
    """`results.csv`, `report.html`, `section.tex`, `tables/` and `figures/`. Nothing is written."""
    shown = results.readable
    parts = report_parts(shown)
    files = table_files([table for part in parts for table in part.tables])
    files |= figure_files([figure for part in parts for figure in part.figures])
    files |= label_files(shown, shown.labels)
    files["tables/references.bib"] = f"{paper.bibliography(shown.manifest)}\n".encode()
    files["section.tex"] = _section(shown, parts).encode()
    return {"results.csv": results_csv(results), "report.html": page(shown, parts, files).encode(), **files}

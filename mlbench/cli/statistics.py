"""`mlbench compare`."""

import json
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from mlbench.core.errors import InputError


def compare(
    tables: Annotated[list[Path], typer.Argument(help="Wide or long CSV files, or the folders of runs.")],
    metric: Annotated[
        str | None, Option(help="The metric to compare. A registered name gives the direction.")
    ] = None,
    control: Annotated[
        str | None, Option(help="The method to test against. Default: the run's, or the best-ranked.")
    ] = None,
    noise: Annotated[str | None, Option(help="The noise condition. Default: each on its own.")] = None,
    pool: Annotated[bool, Option("--pool", help="One comparison over all noise conditions.")] = False,
    head_to_head: Annotated[
        list[str] | None,
        Option(help="Add the mean difference of two methods, with its interval.", metavar="A,B"),
    ] = None,
    methods: Annotated[list[str] | None, Option(help="Read only these methods.", metavar="A,B")] = None,
    datasets: Annotated[list[str] | None, Option(help="Read only these datasets.", metavar="A,B")] = None,
    ignore: Annotated[
        list[str] | None, Option(help="Leave out these rows and columns.", metavar="A,B")
    ] = None,
    higher_is_better: Annotated[
        bool | None,
        Option(
            "--higher-is-better/--lower-is-better", help="The direction, if the metric is not registered."
        ),
    ] = None,
    alpha: Annotated[
        float | None, Option(help="The significance level. Default: the run's, or 0.05.")
    ] = None,
    rank_failures_last: Annotated[
        bool | None, Option("--rank-failures-last", help="Rank failed cells last, and keep their datasets.")
    ] = None,
    wilcoxon: Annotated[
        bool, Option("--wilcoxon", help="Add pairwise Wilcoxon tests with Holm's adjustment.")
    ] = False,
    bayes: Annotated[
        bool, Option("--bayes", help="Add the Bayesian signed-rank test against the control.")
    ] = False,
    rope: Annotated[float, Option(help="For --bayes: the largest difference that counts as none.")] = 0.01,
    as_json: Annotated[bool, Option("--json", help="Print one comparison as JSON.")] = False,
    out: Annotated[Path | None, Option(help="A folder for the tables and diagrams.")] = None,
) -> None:
    """Rank and test the methods in any tables of results."""
    from mlbench.api.compare import GivenTables, readable
    from mlbench.api.results import Comparison
    from mlbench.report import significance, terminal
    from mlbench.report.choosing import Selection
    from mlbench.report.differences import head_to_head_table
    from mlbench.report.table import Table

    if not 0 <= rope < float("inf"):
        raise InputError(f"--rope must be 0 or more, not {rope}")
    if out and (out / "store").is_dir():
        raise InputError(f"{out} holds the report of a run, which this would replace; choose another --out")
    pair = head_to_head[0].split(",") if head_to_head and len(head_to_head) == 1 else head_to_head or []
    if len(pair) not in (0, 2):
        raise InputError("--head-to-head takes two methods: give A,B, or the option twice")
    inputs = GivenTables(tables, Selection(datasets or (), methods or (), ignore or ()))
    comparisons = inputs.compare(
        metric, control, noise, higher_is_better, alpha, rank_failures_last, as_json, pool
    )
    if not any(each.rank_gaps for each in comparisons):
        raise InputError(f"{comparisons[0].verdict}\n{terminal.names_read(comparisons)}")

    def further(each: Comparison) -> list[Table]:
        two = [head_to_head_table(each, *each.pair(*pair))] if pair else []
        return [*significance.optional_tables(each, wilcoxon, rope if bayes else None), *two]

    if out:
        from mlbench.report.files import render_analyses
        from mlbench.store.output import write_files

        shown = list(map(readable, comparisons))
        write_files(out, render_analyses(shown, [table for each in shown for table in further(each)]))
    if as_json:
        (only,) = comparisons
        print(json.dumps(only.to_dict(wilcoxon, rope if bayes else None, pair), indent=2, allow_nan=False))
    else:
        print(
            terminal.names_read(comparisons),
            *map(terminal.analysis_text, comparisons, map(further, comparisons)),
            *terminal.overview_text(comparisons),
            sep="\n\n",
        )

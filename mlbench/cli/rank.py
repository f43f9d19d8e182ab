"""`mlbench rank` and `mlbench publish`."""

from pathlib import Path
from typing import Annotated

import typer

from mlbench.cli.run import conclude, names, option, stopping


def rank(
    methods: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="METHOD",
            help="A registered name, module:Class, folder/file.py:Class, or an Octave file.",
            show_default=False,
        ),
    ] = None,
    track: Annotated[
        str,
        option(
            "candidates (the default), hard-candidates, real-candidates, missing-labels, clean, or a suite.",
            "NAME",
        ),
    ] = "candidates",
    datasets: Annotated[list[str] | None, option("Only these datasets.", "A,B")] = None,
    metrics: Annotated[list[str] | None, option("These metrics instead; the first one ranks.", "A,B")] = None,
    out: Annotated[Path | None, option("The output folder; results/arena-NAME unless set.", "DIR")] = None,
    jobs: Annotated[
        int | None, option("Worker processes; one per core unless set.", "N", "--jobs", "-j")
    ] = None,
    timeout: Annotated[float | None, option("Stop a cell after S seconds.", "S")] = None,
    device: Annotated[str | None, option("Where networks train; cpu unless set.", "cpu|cuda")] = None,
    full: Annotated[bool, option("Print every table and test.", None, "--full")] = False,
) -> None:
    """Rank your methods among the shipped results of tuned rivals. With none, print the leaderboard."""
    with stopping():
        from mlbench.api.rank import rank as rank_methods

        options = {"jobs": jobs, "timeout": timeout, "device": device}
        results = rank_methods(
            methods, track, datasets=names(datasets), metrics=names(metrics), out=out, **options
        )
    print(results.summary() if full else repr(results))
    if methods or out:
        print(f"\nReport: {results.folder / 'report.html'}")
    else:
        print(
            "\nTo place your own method, run `mlbench rank MODULE:CLASS`. --out DIR writes the full report."
        )
    conclude(results)


def publish(
    suite: Annotated[str, typer.Argument(metavar="SUITE", help="A TOML file, or the name of a suite.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="Where it was run; results/SUITE unless given.")
    ] = None,
    repeats: Annotated[int | None, option("Only the first N repeats.", "N")] = None,
    first_folds: Annotated[int | None, option("Only the first N folds of each repeat.", "N")] = None,
) -> None:
    """Write a suite's finished cells into a file beside it, for `rank` and `run --published`."""
    from mlbench.api.publish import publish as publish_suite

    published = publish_suite(suite, folder, repeats, first_folds)
    print(f"Wrote {len(published.records):,} of {len(published.manifest.cells):,} cells to {published.path}.")

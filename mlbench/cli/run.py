"""`mlbench run`, `mlbench export` and `mlbench report`."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from mlbench.core.errors import RunStopped

if TYPE_CHECKING:
    from mlbench.api.results import Results

_CONTINUE = "Finished cells are kept; run the same command again to continue."


def option(help: str, metavar: str | None = None, *flags: str) -> Any:
    return typer.Option(*flags, help=help, metavar=metavar, show_default=False)


def names(values: list[str] | None) -> list[Any] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] if values else None


def _show(results: "Results", full: bool, summary: str, where: str) -> None:
    print(results.summary() if full else summary)
    print(f"\n{where}{'' if full else ' (--full prints every table here)'}")


@contextmanager
def stopping() -> Iterator[None]:
    """Ends the program with a word of advice if a run inside is stopped."""
    try:
        yield
    except KeyboardInterrupt:
        print(f"\nInterrupted. {_CONTINUE}", file=sys.stderr)
        raise typer.Exit(130) from None
    except RunStopped as error:
        print(f"error: {error}\n{_CONTINUE}", file=sys.stderr)
        raise typer.Exit(1) from None


def conclude(results: "Results") -> None:
    """Exit with 1 if anything failed here. A shipped failure is a result like any other."""
    records = [record for record in results.records.values() if record.source != "published"]
    metrics = {metric.key for metric in results.manifest.metrics}
    values = (value for record in records for key, value in record.metrics.items() if key in metrics)
    if error := next((value.error for value in values if value.error), ""):
        print(f"A metric failed ({error}). The fits are kept; mend it and run again.", file=sys.stderr)
        raise typer.Exit(1)
    if any(record.status in ("failed", "timeout") for record in records):
        print(
            "Some cells failed. Their tracebacks are in the report; running again retries them.",
            file=sys.stderr,
        )
        raise typer.Exit(1)


def run(
    suite: Annotated[
        str, typer.Argument(metavar="SUITE", help="A TOML file, or a name from `mlbench list suites`.")
    ],
    out: Annotated[Path | None, option("The output folder; results/SUITE unless set.", "DIR")] = None,
    datasets: Annotated[list[str] | None, option("Run these datasets instead.", "A,B")] = None,
    methods: Annotated[list[str] | None, option("Run these methods instead.", "A,B")] = None,
    metrics: Annotated[list[str] | None, option("Report these metrics instead.", "A,B")] = None,
    noise: Annotated[list[str] | None, option("Only the noise conditions with these levels.", "X,Y")] = None,
    repeats: Annotated[int | None, option("This many repeats instead.", "N")] = None,
    first_folds: Annotated[int | None, option("Only the first N folds of each repeat.", "N")] = None,
    tuning: Annotated[str | None, option("none, observed, clean or oracle.", "POLICY")] = None,
    budget: Annotated[int | None, option("Candidates tried for each method.", "N")] = None,
    published: Annotated[bool, option("Use the shipped results that match.", None, "--published")] = False,
    jobs: Annotated[
        int | None, option("Worker processes; one per core unless set.", "N", "--jobs", "-j")
    ] = None,
    threads: Annotated[int | None, option("BLAS threads of each worker; 1 unless set.", "N")] = None,
    timeout: Annotated[float | None, option("Stop a cell after S seconds.", "S")] = None,
    memory: Annotated[float | None, option("Stop a cell whose worker holds more memory.", "GB")] = None,
    device: Annotated[str | None, option("Where networks train; cpu unless set.", "cpu|cuda")] = None,
    jobs_per_gpu: Annotated[int | None, option("Workers that share a GPU; 1 unless set.", "N")] = None,
    shard: Annotated[str | None, option("Only part I of N, counted from 1.", "I/N")] = None,
    scheduler: Annotated[str | None, option("Run the cells on this Dask cluster.", "ADDRESS")] = None,
    debug: Annotated[bool, option("Run in this process; stop at the first error.", None, "--debug")] = False,
    dry_run: Annotated[bool, option("Check the suite and count cells and fits.", None, "--dry-run")] = False,
    full: Annotated[bool, option("Print every table and test.", None, "--full")] = False,
    quiet: Annotated[bool, option("Print only errors.", None, "--quiet", "-q")] = False,
) -> None:
    """Run a suite, or continue it, and write its report."""
    with stopping():
        from mlbench.api.run import run as run_suite

        with redirect_stderr(sys.stdout) if dry_run else nullcontext():  # there the plan is the result
            results = run_suite(
                suite,
                out,
                datasets=names(datasets),
                methods=names(methods),
                metrics=names(metrics),
                noise=names(noise),
                repeats=repeats,
                first_folds=first_folds,
                tuning=tuning,
                budget=budget,
                published=published,
                jobs=jobs,
                threads=threads,
                timeout=timeout,
                memory=memory,
                device=device,
                jobs_per_gpu=jobs_per_gpu,
                shard=shard,
                scheduler=scheduler,
                debug=debug,
                dry_run=dry_run,
                quiet=quiet,
            )
    if not dry_run:
        if not quiet:
            from mlbench.api.reporting import stored_summary

            _show(results, full, stored_summary(results.store), f"Report: {results.folder / 'report.html'}")
            print(f"How to repeat this run: {results.folder / 'reproduce' / 'README.md'}")
        conclude(results)


def export(
    suite: Annotated[
        str, typer.Argument(metavar="SUITE", help="A TOML file, or a name from `mlbench list suites`.")
    ],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where the files go.")],
    format: Annotated[str, option("mat (the default) or npz.", "FORMAT")] = "mat",
    datasets: Annotated[list[str] | None, option("Export these datasets instead.", "A,B")] = None,
    noise: Annotated[list[str] | None, option("Only the noise conditions with these levels.", "X,Y")] = None,
    repeats: Annotated[int | None, option("This many repeats instead.", "N")] = None,
    first_folds: Annotated[int | None, option("Only the first N folds of each repeat.", "N")] = None,
) -> None:
    """Write a suite's splits, without any truth, for a method that runs elsewhere."""
    from mlbench.api.export import export as export_suite
    from mlbench.report.wording import count

    files = export_suite(
        suite,
        folder,
        format,
        datasets=names(datasets),
        noise=names(noise),
        repeats=repeats,
        first_folds=first_folds,
    )
    print(f"Wrote {count(len(files), 'split')}, listed in {folder / 'index.csv'}.")
    print("Save each one's `scores` (test rows x labels) under the same name in another folder,")
    print('and add { scores = "THAT-FOLDER" } to the methods of the suite.')


def report(
    folders: Annotated[
        list[Path],
        typer.Argument(metavar="DIR...", help="A run's output folder, then any folders of its shards."),
    ],
    run: Annotated[int | None, option("An earlier run of the folder, by its number.", "N")] = None,
    runs: Annotated[bool, option("List the runs that the folder holds.", None, "--list-runs")] = False,
    methods: Annotated[list[str] | None, option("Only these methods, in this order.", "A,B")] = None,
    datasets: Annotated[list[str] | None, option("Only these datasets.", "A,B")] = None,
    metrics: Annotated[list[str] | None, option("Only these metrics.", "A,B")] = None,
    out: Annotated[Path | None, option("Write there, and leave the run's own report alone.", "OTHER")] = None,
    full: Annotated[bool, option("Print every table and test.", None, "--full")] = False,
) -> None:
    """Write the tables, figures and page of a stored run, or of a part of it."""
    from mlbench.api import reporting

    if runs:
        print(*reporting.list_runs(folders[0]), sep="\n")
        return
    results = reporting.gathered(folders[0], folders[1:], run)
    for key in sorted(results.store.damaged - results.records.keys()):
        print(f"warning: cell {results.store.cells / key} is damaged; run the suite again", file=sys.stderr)
    chosen = [names(given) or [] for given in (methods, datasets, metrics)]
    where = f"Report: {(out or results.folder) / 'report.html'}"
    if any(chosen):
        results = reporting.view(results, *chosen)
    if out:
        reporting.write_elsewhere(results, out)
    elif any(chosen):
        where = "No file was changed; add --out OTHER to write this view"
    else:
        results = reporting.write_report(results.store, results.manifest, results.records, always=True)
    _show(results, full, repr(results), where)
    conclude(results)

"""Brings a folder's report up to date with its store."""

from collections.abc import Sequence
from pathlib import Path

from mlbench.api.results import Results, load_results
from mlbench.core.errors import InputError
from mlbench.core.hashing import digest
from mlbench.report.views import narrowed
from mlbench.store.cells import Store, write_atomically
from mlbench.store.identity import first_key
from mlbench.store.locks import reporting_lock
from mlbench.store.output import intact, write_files
from mlbench.store.records import Manifest, Record


def _summary_path(store: Store) -> Path:
    return store.root / "summary.txt"


def _report_code() -> list[bytes]:
    package = Path(__file__).parents[1]
    files = [*package.glob("report/*.py"), *package.glob("report/templates/*"), *package.glob("stats/*.py")]
    return [file.read_bytes() for file in sorted(files)]


def stored_summary(store: Store) -> str:
    """The one screen of text of the report that was last written."""
    return _summary_path(store).read_text("utf-8").partition("\n")[2]


def prepare_to_draw() -> None:
    """Load matplotlib and the font now, which is most of a small report's time."""
    from mlbench.report.drawing import font_face

    font_face()


def write_report(
    store: Store, manifest: Manifest, records: dict[str, Record] | None, always: bool = False
) -> Results:
    """Nothing is drawn if the files there were made from these very records. None reads the stored ones."""
    with reporting_lock(store):
        if records is None:
            records = store.read_records(cell.key for cell in manifest.cells)
        results, path = Results(store, manifest, records), _summary_path(store)
        inputs = digest(
            *_report_code(),
            manifest.model_dump_json(),
            *(key + records[key].model_dump_json() for key in sorted(records)),
        )
        if (
            always
            or not path.is_file()
            or not path.read_bytes().startswith(inputs.encode())
            or not intact(store.folder)
        ):
            from mlbench.report.files import render
            from mlbench.report.terminal import short_summary

            path.unlink(missing_ok=True)
            write_files(store.folder, render(results))
            write_atomically(path, f"{inputs}\n{short_summary(results)}".encode())
    return results


def _gather(results: Results, shard: Results) -> None:
    """Copy in the cells that another folder has for the same run."""
    wanted = {first_key(cell.key): cell.key for cell in results.manifest.cells}
    if not any(first_key(cell.key) in wanted for cell in shard.manifest.cells):
        raise InputError(
            f"{shard.folder} was run with another suite, other data or other code than {results.folder}"
        )
    for theirs, record in shard.records.items():
        key = wanted.get(first_key(theirs))
        if key and (key not in results.records or results.records[key].status != "ok"):
            arrays = (shard.store.cells / f"{theirs}.npz").read_bytes() if record.array_bytes else b""
            results.store.write_cell(key, record, arrays)
            results.records[key] = record


def gathered(folder: Path, shards: Sequence[Path] = (), run: int | None = None) -> Results:
    """A folder's last run, or the one with that number, with the cells of its shards."""
    results = load_results(folder, run)
    for shard in map(load_results, shards):
        _gather(results, shard)
    return results


def view(
    results: Results, methods: Sequence[str], datasets: Sequence[str], metrics: Sequence[str]
) -> Results:
    """A part of a run. An empty list keeps all."""
    manifest = narrowed(results.manifest, methods, datasets, metrics)
    keys = {cell.key for cell in manifest.cells}
    return Results(
        results.store, manifest, {key: each for key, each in results.records.items() if key in keys}
    )


def write_elsewhere(results: Results, out: Path) -> None:
    """Write a report into a folder that holds no run."""
    from mlbench.report.files import render

    if Store(out).root.is_dir():
        raise InputError(f"{out} holds the report of a run, which this would replace; choose another --out")
    write_files(out, render(results))


def list_runs(folder: Path) -> list[str]:
    """A line for each run that a folder holds."""
    store, lines = Store(folder), []
    for number in range(1, len(store.run_paths()) + 1):
        run = store.read_manifest(number)
        parts = [
            ", ".join(each.label for each in part) for part in (run.datasets, run.conditions, run.methods)
        ]
        lines.append(
            "{}. {}: {}; tuning: {}\n   datasets: {}\n   noise: {}\n   methods: {}".format(
                number, run.title, run.protocol, run.tuning.policy, *parts
            )
        )
    return lines

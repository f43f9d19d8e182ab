"""What a table says of where its scores came from: the training rows, files, or shipped results."""

from collections import defaultdict

from mlbench.report.stored_run import StoredRun
from mlbench.report.wording import listed
from mlbench.store.identity import EXPERIMENT_VERSION
from mlbench.store.records import Cell, Manifest, Record

Done = list[tuple[Cell, Record]]


def recovery_notes(manifest: Manifest, takes: str, done: Done) -> list[str]:
    notes = [
        "Measured on the training rows against their true labels: with non-candidates ruled out if none "
        "of them is true or, where labels were only hidden, on the hidden entries."
    ]
    for kind, said in [
        ("scored", "Graded on their scores for those rows, for lack of recovered_scores_"),
        ("none", "Imported without recovered_scores"),
    ]:
        if methods := {cell.method: None for cell, record in done if record.train_scores == kind}:
            notes.append(f"{said}: {listed(methods)}.")
    if takes == "predictions":
        imposed = manifest.threshold_rule in ("fixed", "top-k")
        rule = manifest.threshold if imposed else "one cut per split turns on as many entries as are true"
        notes.append(f"Thresholding: {rule}.")
    return notes


def without_predictions(manifest: Manifest, done: Done) -> list[str]:
    methods = {cell.method: None for cell, record in done if record.no_predictions}
    advice = "add them to the files, or set one [threshold] rule for all methods"
    lacking = methods and not manifest.threshold
    return [f"Imported without predictions: {listed(methods)}; {advice}."] if lacking else []


def shipped_note(results: StoredRun) -> list[str]:
    """Which figures were not computed in this run."""
    where: dict[str, dict[bool, dict[str, None]]] = defaultdict(lambda: {True: {}, False: {}})
    for cell in results.manifest.cells:
        if (record := results.records.get(cell.key)) and record.status != "skipped":
            where[cell.method][record.source == "published"][cell.dataset] = None
    whole = [method for method, datasets in where.items() if not datasets[False]]
    in_part = defaultdict(list)
    for method, datasets in where.items():
        if datasets[True] and datasets[False]:
            named = (f"{'some splits of ' * (name in datasets[False])}{name}" for name in datasets[True])
            in_part[listed(named)].append(method)

    def named_methods(methods: list[str]) -> str:
        others = [each.label for each in results.manifest.methods if each.label not in methods]
        if len(others) >= len(methods):
            return listed(methods)
        return f"all methods but {listed(others)}" if others else "all methods"

    parts = [named_methods(whole)] if whole else []
    parts += [f"{named_methods(methods)} on {datasets}" for datasets, methods in in_part.items()]
    note = f"Shipped results of mlbench's implementations, not computed in this run: {'; '.join(parts)}."
    if results.manifest.experiment_version < EXPERIMENT_VERSION:
        note += (
            " They are outdated: mlbench now tunes and grades in another way, so a run computes them anew."
        )
    return [note] if parts else []


def imported_cells(results: StoredRun) -> dict[str, str]:
    """The keys of the cells that have no time to rank, each with the status that they get instead."""
    return {key: "skipped" for key, record in results.records.items() if record.source == "imported"}

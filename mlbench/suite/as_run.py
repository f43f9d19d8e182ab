"""A suite as it was run, with what the command line changed written into it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mlbench.store.records import Manifest
from mlbench.suite import schema
from mlbench.suite.items import Reader, split_target
from mlbench.suite.levels import names_datasets


def _table(section: schema.Section) -> dict[str, Any]:
    """The keys that were set, as a suite writes them. Objects stay as they are."""
    fields = type(section).model_fields.items()
    table = {
        field.alias or key: getattr(section, key) for key, field in fields if key in section.model_fields_set
    }
    return {key: value for key, value in table.items() if value is not None} | (section.model_extra or {})


def _dataset(item: schema.DatasetItem, folder: Path) -> dict[str, Any]:
    """Its files stay where they are."""
    has_options = item.live is not None and not hasattr(item.live, "load") and item.settings
    if item.path is None and not has_options:
        return _table(item)
    return _table(item) | {"folder": str(folder / item.settings.get("folder", ""))}


def _method(item: schema.MethodItem, folder: Path, manifest: Manifest) -> dict[str, Any]:
    table = _table(item)
    if item.target:  # its source is saved beside the suite
        table["class"] = split_target(item.target)[1]
    if item.scores is not None:
        table["scores"] = str(folder / Path(item.scores).expanduser())
    names = {name.lower() for method in manifest.methods for name in (method.label, method.name)}
    if item.ablation_of and item.ablation_of.lower() not in names:  # it was narrowed away
        del table["ablation_of"]
    return table


def _noise(item: schema.NoiseItem, manifest: Manifest) -> dict[str, Any]:
    labels = [dataset.label for dataset in manifest.datasets]
    kept = {label.lower() for label in labels}
    table = {
        key: value for key, value in _table(item).items() if key in item.known_keys() and key != "params"
    }
    settings = {
        key: {name: level for name, level in value.items() if str(name).lower() in kept}
        if names_datasets(value, labels)
        else value
        for key, value in item.settings.items()
    }
    return table | ({"params": settings} if item.params else settings)


def as_run(
    suite: schema.SuiteSection,
    protocol: dict[str, Any],
    tuning: schema.TuningSection,
    datasets: Sequence[tuple[str, schema.DatasetItem]],
    methods: Sequence[tuple[str, schema.MethodItem]],
    manifest: Manifest,
    reader: Reader,
) -> dict[str, Any]:
    """Its paths hold wherever it is saved, except those of Octave files."""
    table: dict[str, Any] = _table(suite) | {
        "title": manifest.title,
        "seed": suite.seed,
        "control": manifest.control,
        "datasets": [_dataset(item, reader.folder) for _, item in datasets],
        "methods": [_method(item, reader.folder, manifest) for _, item in methods],
        "metrics": [_table(item) for _, item in reader.items(schema.MetricItem, "metrics", suite.metrics)],
        "noise": [_noise(item, manifest) for _, item in reader.items(schema.NoiseItem, "noise", suite.noise)],
        "protocol": protocol,
        "tuning": {"policy": tuning.policy} | _table(tuning),
    }
    for kind in ("datasets", "methods", "metrics"):
        table[kind] = [item["name"] if item.keys() == {"name"} else item for item in table[kind]]
    return {key: value for key, value in table.items() if value not in (None, [], {})}

"""Which experiment a cell is. It is the same on every machine, and no source code is part of it."""

from collections.abc import Callable
from typing import Any

from mlbench.core.hashing import digest
from mlbench.store.records import ConditionInfo, DatasetInfo, Identity, Manifest, MethodInfo, Record

# Rises whenever scaling, tuning or fitting gives other results. A test with recorded figures enforces that.
EXPERIMENT_VERSION = 3


def whole_numbers(value: Any) -> Any:
    """The value with 1.0 written as 1, and its keys in order. Only in `max_features` do those differ."""
    if isinstance(value, dict):
        return {
            k: value[k] if k == "max_features" else whole_numbers(value[k]) for k in sorted(value, key=str)
        }
    if isinstance(value, list | tuple):
        return [whole_numbers(item) for item in value]
    if isinstance(value, float):
        return int(value) if value.is_integer() else float(value)
    return value


def identity_of(
    manifest: Manifest, dataset: DatasetInfo, condition: ConditionInfo, method: MethodInfo
) -> Identity:
    """All but the split, which the record numbers, and `drawn`, which only drawing it gives."""
    return Identity(
        experiment_version=manifest.experiment_version,
        dataset=dataset.digest,
        protocol=manifest.protocol_digest,
        noise=condition.digest_on(dataset.label),
        method=method.params_digest,
        version=method.version,
        search=method.tuning_digest,
    )


def identities(manifest: Manifest) -> Callable[[str, str, str], Identity]:
    """A function that gives the identity for the labels of a dataset, a noise condition and a method."""
    datasets = {each.label: each for each in manifest.datasets}
    conditions = {each.label: each for each in manifest.conditions}
    methods = {each.label: each for each in manifest.methods}
    return lambda data, noise, method: identity_of(
        manifest, datasets[data], conditions[noise], methods[method]
    )


def cell_key(identity: Identity, code: str, repeat: int, fold: int) -> str:
    """The name of a cell's files. It holds the user's `code` too, so that an edit replaces no result."""
    return digest(tuple(vars(identity).values()), code, repeat, fold)


def next_key(key: str) -> str:
    """Where a cell goes if the record under `key` stays, but what it read or drew has changed."""
    first, _, number = key.partition("-")
    return f"{first}-{int(number or 1) + 1}"


def published_key(key: str, record: Record) -> str:
    """Where a folder keeps its copy of a shipped cell: apart from a computed one and from other releases'."""
    return f"{first_key(key)}-published-{digest(record.model_dump_json(exclude_defaults=True))[:8]}"


def first_key(key: str) -> str:
    return key.partition("-")[0]

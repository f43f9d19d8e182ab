"""Noise levels that differ by dataset, and levels that a dataset cannot reach."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from mlbench.core.errors import InputError, unknown
from mlbench.core.noise_model import NoiseModel, TrainingData
from mlbench.core.registry import installed
from mlbench.experiment.protocol import DatasetArrays, Protocol
from mlbench.noise.candidates import Candidates

_NEAR_ENOUGH = 0.02  # as a share of the level


@dataclass(frozen=True)
class ByDataset:
    """One level of a parameter. It shows itself by its name."""

    name: str
    values: Mapping[str, Any]  # by the dataset's label

    def __str__(self) -> str:
        return self.name


def names_datasets(value: Any, known: list[str]) -> bool:
    """Whether a parameter is given by dataset. Any other table is a plain value."""
    names = {name.lower() for name in known}
    return isinstance(value, Mapping) and any(str(key).lower() in names for key in value)


def by_dataset(
    key: str, table: Mapping[str, Any], labels: list[str], known: list[str]
) -> ByDataset | list[ByDataset]:
    """The parameter for the datasets with these `labels`. `known` has those that were narrowed away too."""
    lowered, names = {str(name).lower(): value for name, value in table.items()}, set(map(str.lower, known))
    wrong = [name for name in lowered if name not in names and not installed().has("datasets", name)]
    if wrong:
        raise InputError("\n".join(f"{key}: {unknown('dataset', name, known)}" for name in wrong))
    if lacking := [label for label in labels if label.lower() not in lowered]:
        raise InputError(f"{key} is given by dataset, but not for {', '.join(lacking)}; add it to the suite")
    values = {label: table.get(label, lowered[label.lower()]) for label in labels}
    sizes = {len(value) if isinstance(value, list) else None for value in values.values()}
    if len(sizes) > 1:
        raise InputError(f"{key} needs equally long lists for all datasets; levels match by position")
    if (size := next(iter(sizes), None)) is None:
        return ByDataset("by dataset", values)
    return [
        ByDataset(f"level {i + 1}", {label: levels[i] for label, levels in values.items()})
        for i in range(size)
    ]


def out_of_reach(
    models: list[NoiseModel], load: Callable[[], DatasetArrays], protocol: Protocol
) -> list[str]:
    """What the dataset gets instead of each level that it cannot have. The models are built-in ones."""
    counted = [i for i, model in enumerate(models) if isinstance(model, Candidates)]
    if not counted:
        return []
    arrays, found = load(), []
    data = TrainingData(arrays.X, arrays.given)
    if protocol.has_given_split:
        data = TrainingData(*(array[: arrays.n_train] for array in data))
    for i, model in enumerate(models[: counted[-1] + 1]):
        if isinstance(model, Candidates):
            expected = model.expected(data.Y)
            if abs(expected - model.level) > _NEAR_ENOUGH * model.level:
                found.append(f"{expected:.2f} ({model.quantity})")
        if i < counted[-1] and model.changes_labels:
            data = model(data)
    return found

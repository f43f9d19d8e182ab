"""Loads a suite's datasets, once, and checks that the protocol can split them."""

import inspect
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mlbench.core.arrays import labelled_rows
from mlbench.core.dataset import Data
from mlbench.core.errors import InputError, unknown
from mlbench.core.hashing import array_digest, digest
from mlbench.core.registry import installed
from mlbench.datasets.load import load_dataset
from mlbench.experiment.grading import cardinality
from mlbench.experiment.protocol import DatasetArrays, Protocol
from mlbench.store.records import DatasetInfo
from mlbench.suite.items import Reader, base_name, create
from mlbench.suite.schema import DatasetItem


class PlannedDataset(NamedTuple):
    info: DatasetInfo
    pickled: bytes  # its `DatasetArrays`
    has_unlabeled_rows: bool


def _load(item: DatasetItem, reader: Reader) -> Data:
    if item.name is not None and not item.settings:
        return load_dataset(base_name("datasets", item))
    if item.name is not None or item.target or hasattr(item.live, "load"):
        return load_dataset(create("datasets", item, item.settings))
    options = _options(item.settings)
    folder = reader.folder / options.pop("folder", "")
    source = item.live if item.path is None else folder / Path(item.path).expanduser()
    return load_dataset(source, **options, folder=folder)


def _options(settings: dict[str, Any]) -> dict[str, Any]:
    valid = list(inspect.signature(load_dataset).parameters.keys() - {"source"})
    if wrong := [unknown("key", key, [*valid, "label"]) for key in settings if key not in valid]:
        raise InputError("\n".join(wrong))
    return settings


def _check_split(data: Data, protocol: Protocol) -> None:
    n, rows = (len(data.Y), "rows") if data.groups is None else (data.groups.max() + 1, "groups")
    if protocol.folds and n < protocol.folds:
        raise InputError(f"{n} {rows} are too few for {protocol.folds} folds")
    if protocol.train_size and not 0 < round(protocol.train_size * n) < n:
        raise InputError(
            f"train_size = {protocol.train_size} of {n} {rows} leaves no training rows or no test rows"
        )
    if protocol.has_given_split and not data.n_train:
        raise InputError("has no published split; use folds or train_size")
    if np.isnan(data.Y).all():
        raise InputError("has no known label to test on")
    published = protocol.has_given_split
    groups, start = np.arange(len(data.Y)) if data.groups is None else data.groups, data.n_train
    if published and np.isin(groups[start:], groups[:start]).any():
        raise InputError("its published split parts a group; use folds or train_size, or leave groups out")
    if not published and data.n_train and np.isnan(data.Y[: data.n_train]).all():
        raise InputError('has true labels for its test rows only; set split = "published" under [protocol]')


def _check_truth_to_tune_on(data: Data, protocol: Protocol) -> None:
    rows = slice(data.n_train if protocol.has_given_split else None)
    if data.candidates is not None and np.isnan(data.Y[rows][labelled_rows(data.candidates[rows])]).all():
        raise InputError(
            'its training rows have no true labels, which policy = "clean" validates on; '
            'set policy = "observed" under [tuning]'
        )


def plan_datasets(
    items: list[tuple[str, DatasetItem]], protocol: Protocol, reader: Reader, policy: str
) -> list[PlannedDataset]:
    labels = [item.label or base_name("datasets", item) for _, item in items]
    reader.require_distinct("datasets", labels)
    for place, item in items:
        with reader.mistakes.at(place):
            if item.name is not None:
                installed().find("datasets", item.name)
    planned, doomed = [], bool(reader.mistakes)
    for label, (place, item) in zip(labels, items, strict=True):
        if doomed and item.name is not None:
            continue  # spare the download
        with reader.building(place, item):
            data = _load(item, reader)
            _check_split(data, protocol)
            if policy == "clean":
                _check_truth_to_tune_on(data, protocol)
            planned.append(_planned(label, data))
    return planned


def _planned(label: str, data: Data) -> PlannedDataset:
    labels = data.Y if data.candidates is None else data.candidates
    rows = DatasetArrays(data.X, data.Y, labels, data.n_train, data.groups, tuple(data.word_columns))
    features, truth = array_digest(rows.X), array_digest(rows.truth)
    features = data.made_from.get(features, features)  # an encoder's last digits differ between machines
    features = digest(features, rows.word_columns) if rows.word_columns else features
    given = truth if data.candidates is None else array_digest(rows.given)
    info = DatasetInfo(
        label=label,
        digest=digest(
            features, truth, given, data.n_train, None if data.groups is None else array_digest(data.groups)
        ),
        rows=len(data.Y),
        features=data.X.shape[1],
        attributes=data.n_attributes or None,
        labels=data.Y.shape[1],
        cardinality=cardinality(data.Y) or 0,
        candidate_cardinality=cardinality(labels) if data.has_real_candidates else None,
        credit=data.credit,
        citation=data.citation,
        label_names=data.label_names,
        notes=data.notes,
    )
    return PlannedDataset(
        info, pickle.dumps(rows, pickle.HIGHEST_PROTOCOL), not labelled_rows(rows.given).all()
    )

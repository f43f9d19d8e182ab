"""The data that a method gets for one split: corrupted, scaled, and in a transductive run joined."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from mlbench.core.arrays import Array, Matrix, dense
from mlbench.core.hashing import digest, seed_for
from mlbench.core.noise_model import NoiseModel, TrainingData
from mlbench.experiment.protocol import DatasetArrays, Protocol
from mlbench.experiment.scaling import Scaler
from mlbench.experiment.twins import Twins, twins_of
from mlbench.experiment.word_weights import WordWeights


class Corruption(NamedTuple):
    name: str
    model: NoiseModel
    test: bool  # whether the test rows' features get it too


@dataclass(frozen=True)
class PreparedSplit:
    """One split after noise and scaling. Only `X`, `Y` and `X_test` ever reach a method."""

    X: Matrix  # the training rows, followed by the test rows if the protocol is transductive
    Y: Array
    X_test: Matrix
    test_in_X: Array | None  # where the test rows stand in X, if they do
    train_rows: Array  # their numbers in the dataset
    test_rows: Array
    train_truth: Array
    test_truth: Array
    train_groups: Array | None
    realised_noise: dict[str, float]
    twins: Twins
    inputs_digest: str  # of all that was left to chance in what a method is given
    drawn: str  # the same with the twins, which decide how its scores are graded


def _stack(A: Matrix, B: Matrix) -> Matrix:
    if sparse.issparse(A) and sparse.issparse(B):
        return sparse.vstack([A, B], format="csr")
    return np.vstack([dense(A), dense(B)])


def _choices(before: TrainingData, after: TrainingData) -> list[bytes]:
    """What a noise model drew, as bits: unlike its fractions, they are the same on every machine."""
    masks = [after.Y == 1, after.Y == 0]
    if after.X is not before.X and after.X.shape == before.X.shape and not sparse.issparse(after.X):
        masks += [np.isnan(after.X), dense(before.X) < after.X]
    return [np.packbits(mask).tobytes() for mask in masks]


def prepare(
    data: DatasetArrays,
    split: tuple[Array, Array],
    noise: Sequence[Corruption],
    protocol: Protocol,
    seed: int,
) -> PreparedSplit:
    """Weigh words, corrupt, scale, then add the noise that acts on scaled features."""
    train_rows, test_rows = split
    train = TrainingData(data.X[train_rows], data.given[train_rows])
    test = TrainingData(data.X[test_rows], np.full((len(test_rows), data.truth.shape[1]), np.nan))
    words = 0
    if data.word_columns:
        weigh = WordWeights(data.X if protocol.transductive else train.X, data.word_columns)
        train, test, words = train._replace(X=weigh(train.X)), test._replace(X=weigh(test.X)), weigh.words
    realised, uses = dict[str, float](), Counter[str]()
    drawn = [rows.astype("<i8").tobytes() for rows in split]
    for after_scaling in (False, True):
        if after_scaling:
            given = _stack(train.X, test.X) if protocol.transductive else train.X
            scale = Scaler(protocol.scaling, given, words)
            train, test = train._replace(X=scale(train.X)), test._replace(X=scale(test.X))
        for name, model, on_test in noise:
            if model.after_scaling != after_scaling:
                continue
            uses[name] += 1
            name = name if uses[name] == 1 else f"{name} ({uses[name]})"
            before, train = train, model(train, seed_for(seed, name))
            realised |= {f"{name}: {what}": value for what, value in model.realised(before, train).items()}
            drawn += _choices(before, train)
            if on_test:
                before, test = test, model(test, seed_for(seed, name, "test"))
                drawn += _choices(before, test)
    X, Y, test_in_X, twins = *train, None, twins_of(train.Y)
    if protocol.transductive:
        X, Y = _stack(train.X, test.X), np.vstack([train.Y, test.Y])
        test_in_X = np.arange(len(train_rows), len(Y))
    return PreparedSplit(
        X,
        Y,
        test.X,
        test_in_X,
        train_rows,
        test_rows,
        train_truth=data.truth[train_rows],
        test_truth=data.truth[test_rows],
        train_groups=None if data.groups is None else data.groups[train_rows],
        realised_noise={what: value for what, value in realised.items() if np.isfinite(value)},
        twins=twins,
        inputs_digest=digest(*drawn),
        drawn=digest(*drawn, *twins),
    )

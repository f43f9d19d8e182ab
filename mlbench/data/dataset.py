"""The Dataset interface and what it loads."""

from dataclasses import dataclass, field
from typing import Protocol

from mlbench.arrays import Array, Matrix


@dataclass
class Data:
    """A multi-label dataset in memory."""

    X: Matrix  # n x d float64, dense or CSR; NaN is a missing value
    Y: Array  # n x q float64, the truth: 1, 0 or NaN (unknown)
    candidates: Array | None = None  # n x q real candidate labels; methods train on these if there are any
    label_names: list[str] = field(default_factory=list)
    feature_names: list[str] = field(default_factory=list)
    n_train: int | None = None  # the published split: this many training rows come first
    name: str = ""
    credit: str = ""  # who made the data, in words
    citation: str = ""  # BibTeX
    notes: list[str] = field(default_factory=list)  # what the reader did that a user should know


class Dataset(Protocol):
    def load(self) -> Data: ...

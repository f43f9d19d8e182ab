"""The valid values of parameters (so that a bad one is reported before a run), and ranges to search."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, NamedTuple


class Rule(NamedTuple):
    wanted: str  # completes "alpha must be ..."
    accepts: Callable[[Any], bool]


def _number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def between(low: float, high: float) -> Rule:
    return Rule(f"a number from {low:g} to {high:g}", lambda value: _number(value) and low <= value <= high)


def whole(least: int) -> Rule:
    return Rule(
        f"a whole number, {least} or more",
        lambda value: _number(value) and isinstance(value, Integral) and int(value) >= least,
    )


def one_of(*options: Any) -> Rule:
    return Rule(f"one of {', '.join(map(repr, options))}", lambda value: value in options)


def optional(rule: Rule) -> Rule:
    return Rule(rule.wanted, lambda value: value is None or rule.accepts(value))


NUMBER = Rule("a number", _number)
POSITIVE = Rule("a number above 0", lambda value: _number(value) and value > 0)
NON_NEGATIVE = Rule("a number, 0 or more", lambda value: _number(value) and value >= 0)
SHARE = between(0, 1)
COUNT = whole(1)
FLAG = Rule("true or false", lambda value: isinstance(value, bool))


class Continuum(ABC):
    """Numbers that a search takes from anywhere along a line. Iterating gives its ends and its middle."""

    @abstractmethod
    def at(self, place: float) -> float:
        """The value that lies that far along, from 0 to 1."""

    def __iter__(self) -> Iterator[float]:
        return iter(dict.fromkeys(map(self.at, (0, 0.5, 1))))


@dataclass(frozen=True)
class Range(Continuum):
    """In a search space: any number from `low` to `high`, or any whole one if both ends are integers.

    With `log`, each decade is as likely as the next.
    """

    low: float
    high: float
    log: bool = False

    def __post_init__(self) -> None:
        if not (_number(self.low) and _number(self.high) and self.low < self.high):
            raise ValueError(f"a range needs numbers with low below high, not {self.low!r} and {self.high!r}")
        if not FLAG.accepts(self.log) or (self.log and self.low <= 0):
            raise ValueError("log is true or false, and a logarithmic range must lie above 0")

    def at(self, place: float) -> float:
        low, high = self.low, self.high
        value = low * (high / low) ** place if self.log else low + (high - low) * place
        return round(value) if self.whole else min(max(float(f"{value:.4g}"), low), high)

    @property
    def whole(self) -> bool:
        return isinstance(self.low, Integral) and isinstance(self.high, Integral)


@dataclass(frozen=True)
class Quantiles(Continuum):
    """A SciPy distribution as a range, without the outermost quarter per cent at each end."""

    distribution: Any

    def at(self, place: float) -> float:
        value = float(self.distribution.ppf(0.0025 + 0.995 * place))
        if math.isnan(value):
            raise ValueError("a distribution in the search space has invalid arguments")
        return round(value) if hasattr(self.distribution, "pmf") else float(f"{value:.4g}")


def searchable(values: Any) -> Any:
    """One parameter's entry of a search space, as something to iterate over."""
    return Quantiles(values) if hasattr(values, "ppf") else values

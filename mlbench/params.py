"""Valid values of parameters, so that a bad one is reported before anything runs."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

from mlbench.errors import InputError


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


def check_values(values: Mapping[str, Any], rules: Mapping[str, Rule]) -> None:
    """Raise, with one line for each, if values break their rules."""
    mistakes = [
        f"{name} must be {rule.wanted}, not {values[name]!r}"
        for name, rule in rules.items()
        if name in values and not rule.accepts(values[name])
    ]
    if mistakes:
        raise InputError("\n".join(mistakes))


def check_params(owner: Any) -> None:
    """Check the attributes of a method, noise model or metric against its `rules`."""
    rules = getattr(owner, "rules", {})
    check_values({name: getattr(owner, name) for name in rules if hasattr(owner, name)}, rules)

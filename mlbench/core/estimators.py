"""What any estimator declares about itself, and unfitted copies of it."""

import inspect
from collections.abc import Container, Mapping
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, get_tags

from mlbench.core.adapter import Abilities
from mlbench.core.method import Method, copy_settings

SCORERS = ["decision_function", "predict_proba", "predict"]  # what may give scores, the best first


def last_step(estimator: Any) -> Any:
    return last_step(estimator[-1]) if isinstance(estimator, Pipeline) else estimator


def tags_of(estimator: Any) -> Tags | None:
    """scikit-learn's tags, which many estimators from elsewhere lack or cannot give."""
    try:
        return get_tags(estimator) if hasattr(estimator, "__sklearn_tags__") else None
    except AttributeError:
        return None


def _takes_nan(estimator: Any) -> bool:
    """A pipeline does if each step up to its first imputer does."""
    for _, step in estimator.steps if isinstance(estimator, Pipeline) else [("", estimator)]:
        tags = tags_of(step)
        if not (_takes_nan(step) if isinstance(step, Pipeline) else tags and tags.input_tags.allow_nan):
            return False
        if hasattr(step, "missing_values"):
            break
    return True


def abilities_of(estimator: Any) -> Abilities:
    """What an estimator declares, else what its tags say. A pipeline passes the labels on untouched."""
    if isinstance(getattr(estimator, "abilities", None), Abilities):
        return estimator.abilities
    tags, last = tags_of(estimator), getattr(last_step(estimator), "abilities", Abilities())
    return replace(last, sparse=bool(tags and tags.input_tags.sparse), missing_features=_takes_nan(estimator))


def by_parameter(estimator: Any, attribute: str) -> dict[str, Any]:
    """A table such as `search_space`. A pipeline has its last step's, under the names that it takes."""
    if hasattr(estimator, attribute) or not isinstance(estimator, Pipeline):
        table = getattr(estimator, attribute, {})
        return dict(table) if isinstance(table, Mapping) else {}
    name, step = estimator.steps[-1]
    return {f"{name}__{key}": value for key, value in by_parameter(step, attribute).items()}


def constructed_values(estimator: Any) -> dict[str, Any]:
    """The numbers and texts, other than its parameters, that an estimator's constructor would set now."""
    params = estimator.get_params(deep=False) if hasattr(estimator, "get_params") else vars(estimator)
    names = [name for name in vars(estimator).keys() - params.keys() if not name.startswith("_")]
    made = vars(type(estimator)(**params)) if names else {}
    return {name: made[name] for name in names if isinstance(made.get(name), int | float | str)}


def _unfitted(estimator: Any) -> Any:
    copy = clone(estimator, safe=False)
    if hasattr(estimator, "get_params") and not isinstance(estimator, Method):  # a Method's clone does this
        copy_settings(estimator, copy)
    return copy


def configured(estimator: Any, params: Mapping[str, Any]) -> Any:
    """An unfitted copy with those parameters changed. What a constructor makes of them follows."""
    copy = _unfitted(estimator)
    if not params:
        return copy
    owners: list[Any] = [copy, *(part for part in params_of(copy).values() if isinstance(part, Method))]
    before = list(map(constructed_values, owners))
    copy.set_params(**params)
    for owner, values in zip(owners, before, strict=True):
        vars(owner).update(constructed_values(owner).items() - values.items())
    return _unfitted(copy)  # the constructors build their objects anew


def _owner(thing: Any, name: str) -> type:
    """The class that gives it that attribute; `object` if none does."""
    return next((cls for cls in type(thing).__mro__ if name in vars(cls)), object)


def transduces(estimator: Any) -> bool:
    """Whether its `transduction_scores_` count. They do not once a subclass scores rows in its own way."""
    last = last_step(estimator)
    declarer = _owner(last, "abilities")
    scorers = {_owner(last, "decision_function"), _owner(last, "predict")} - {declarer}
    rescored = declarer is not object and any(issubclass(scorer, declarer) for scorer in scorers)
    return abilities_of(estimator).unlabeled_rows and ("abilities" in vars(last) or not rescored)


def claim(estimator: Any, name: str) -> str:
    """Its citation, say. What a class inherits from a method of mlbench or a plugin is not its own claim."""
    last = last_step(estimator)
    own, source = (cls.__module__.partition(".")[0] for cls in (type(last), _owner(last, name)))
    borrowed = source != own and source.startswith("mlbench") and name not in vars(last)
    return "" if borrowed else getattr(last, name, "")


def params_of(estimator: Any) -> dict[str, Any]:
    return estimator.get_params() if hasattr(estimator, "get_params") else {}


def at_defaults(estimator: Any) -> list[str]:
    """The parameters, nested ones too, that are None or as their constructor would have them."""
    params, names = params_of(estimator), []
    for name, value in params.items():
        owner, _, last = name.rpartition("__")
        cls: Any = type(params[owner] if owner else estimator)
        declared = _signature(cls).get(last)
        if value is None or (declared and isinstance(value, Real | str) and value == declared.default):
            names.append(name)
    return names


@lru_cache(maxsize=256)
def _signature(function: Any) -> Mapping[str, inspect.Parameter]:
    return inspect.signature(function).parameters


def takes_hold_out(estimator: Any) -> bool:
    fit = last_step(estimator).fit
    return "hold_out" in _signature(getattr(fit, "__func__", fit))


def hold_out_keyword(estimator: Any) -> str:
    """The name under which its `fit` takes a hold-out. A pipeline passes it on to its last step."""
    if not isinstance(estimator, Pipeline):
        return "hold_out"
    return f"{estimator.steps[-1][0]}__{hold_out_keyword(estimator[-1])}"


def seed_params(estimator: Any, given: Container[str] = ()) -> list[str]:
    """The `random_state`s that the user left at their defaults."""
    seeds = [name for name in at_defaults(estimator) if name.rpartition("__")[2] == "random_state"]
    return [name for name in seeds if name not in given]

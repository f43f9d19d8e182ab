"""Sets up a suite's methods: their parameters, sweeps and tuning candidates."""

import inspect
import itertools
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from mlbench.core.adapter import Abilities
from mlbench.core.errors import InputError, unknown
from mlbench.core.estimators import (
    SCORERS,
    abilities_of,
    at_defaults,
    by_parameter,
    claim,
    configured,
    last_step,
    params_of,
    seed_params,
    takes_hold_out,
)
from mlbench.core.hashing import digest
from mlbench.core.registry import construct, installed
from mlbench.core.rule_checks import check_params
from mlbench.experiment.cell import MethodSetup
from mlbench.experiment.early_stopping import DEFAULT_SIZE, gets_true_labels
from mlbench.experiment.packed import Packed
from mlbench.experiment.space import plain_space
from mlbench.params import Continuum, searchable
from mlbench.store.identity import whole_numbers
from mlbench.store.published import Published
from mlbench.store.records import MethodInfo, Sweep, jsonable
from mlbench.suite.items import Reader, base_name, create, python_values, split_target
from mlbench.suite.published import request_digest, stand_in
from mlbench.suite.schema import MethodItem


class PlannedMethod(NamedTuple):
    info: MethodInfo
    setup: MethodSetup
    abilities: Abilities
    scores: Path | None = None  # the folder, if its scores were made elsewhere
    unavailable: str = ""  # why it cannot be computed here, if only its shipped results can be used


class SearchRules(NamedTuple):
    """What tuning means for every method of a suite."""

    budget: int | None  # 1 without tuning; None if it follows the size of each space
    digest: str
    policy: str
    races: bool


def _check_values(estimator: Any) -> None:
    check_params(last_step(estimator))
    if hasattr(estimator, "_parameter_constraints"):  # scikit-learn's own rules
        estimator._validate_params()


def _range_or_list(values: list[Any]) -> Continuum | list[Any]:
    """A range comes as a list of one: `{ low = ..., high = ... }`, a `Range` or a SciPy distribution."""
    only = searchable(values[0]) if len(values) == 1 else None
    if isinstance(only, dict) and only.keys() & {"low", "high"}:
        return construct("mlbench.params:Range", only)
    return only if isinstance(only, Continuum) else values


def _in_python(item: MethodItem) -> MethodItem:
    tables = {key: python_values(getattr(item, key)) for key in ("grid", "sweep") if getattr(item, key)}
    if item.grid:
        tables["grid"] = {name: _range_or_list(values) for name, values in tables["grid"].items()}
    return item.model_copy(update=tables)


def _create(item: MethodItem, params: Mapping[str, Any], reader: Reader) -> Any:
    if item.octave:
        from mlbench.octave import OctaveMethod

        method = OctaveMethod.from_file(reader.folder / item.octave, **params)
        varied = (
            item.grid or {}
        ) | item.sweep  # one that the file gives no default starts at its first value
        known = method.get_params()
        return method.set_params(
            **{name: next(iter(values)) for name, values in varied.items() if values and name not in known}
        )
    if item.live is not None and not inspect.isclass(item.live):
        return configured(item.live, python_values(params))
    return create("methods", item, params)


def _estimator(item: MethodItem, place: str, reader: Reader) -> Any:
    """An unknown parameter does not hide a bad value of another."""
    try:
        return _create(item, item.params, reader)
    except InputError as error:
        reader.mistakes.add(place, str(error))
        known = params_of(_create(item, {}, reader))
        return _create(item, {name: value for name, value in item.params.items() if name in known}, reader)


def _check_grid(estimator: Any, grid: Mapping[str, list[Any]], place: str, reader: Reader) -> None:
    known = params_of(estimator)
    for name, values in ((name, list(values)) for name, values in grid.items()):
        if name not in known:
            reader.mistakes.add(place, unknown("parameter", name, known))
        elif not values or len(set(map(repr, values))) < len(values):
            reader.mistakes.add(place, f"{name} needs one or more values, each once")
        else:
            for value in values:
                with reader.mistakes.at(place):
                    _check_values(configured(estimator, {name: value}))


def _points(item: MethodItem) -> list[dict[str, Any]]:
    """The parameters that each point of the sweep sets. Without a sweep there is one, which sets none."""
    if not item.cross:
        return [{name: value} for name, values in item.sweep.items() for value in values] or [{}]
    if len(item.sweep) != 2:
        raise InputError(f"cross = true needs a sweep of two parameters, not {len(item.sweep)}")
    return [dict(zip(item.sweep, pair, strict=True)) for pair in itertools.product(*item.sweep.values())]


def _sweep(label: str, point: dict[str, Any]) -> Sweep:
    (name, value), (second, second_value) = [*jsonable(point).items(), ("", None)][:2]
    return Sweep(of=label, parameter=name, value=value, second_parameter=second, second_value=second_value)


def _devices(estimator: Any, given: Mapping[str, Any], packed: Packed) -> tuple[list[str], bool]:
    """The parameters that `--device` sets, and whether the method can use a GPU at all."""
    devices = {
        name: value for name, value in params_of(estimator).items() if name.split("__")[-1] == "device"
    }
    placed = [name for name, value in devices.items() if name not in given and value in (None, "cpu")]
    elsewhere = any(str(value) != "cpu" for value in devices.values()) if devices else packed.uses_torch
    return placed, bool(placed) or elsewhere


def _hold_out(variants: list[Any], policy: str) -> Literal["", "weak", "true"]:
    """Which labels the held-out rows have, if any of the method's candidates holds some out."""
    holding = [each for each in variants if getattr(last_step(each), "hold_out_size", DEFAULT_SIZE)]
    return "true" if any(gets_true_labels(each, policy) for each in holding) else "weak" if holding else ""


def _side_knowledge(variants: list[Any]) -> dict[str, Any]:
    found = {}
    for name in getattr(last_step(variants[0]), "side_knowledge", ()):
        first, *others = (jsonable(getattr(last_step(each), name)) for each in variants)
        found[name] = (
            "tuned" if others.count(first) < len(others) else "estimated" if first is None else first
        )
    return found


def _planned(
    estimator: Any, item: MethodItem, label: str, point: dict[str, Any], search: SearchRules
) -> PlannedMethod:
    params = item.params | point
    space = by_parameter(estimator, "search_space") if item.grid is None else item.grid
    grid = {name: values for name, values in space.items() if name not in params}
    if wrong := [name for name in grid if name not in params_of(estimator)]:
        if not hasattr(estimator, "get_params"):
            raise InputError("to be tuned, it must subclass mlbench.Method or scikit-learn's BaseEstimator")
        raise InputError(f"search_space: {unknown('parameter', wrong[0], params_of(estimator))}")
    axes, budget = plain_space(grid, params_of(estimator), search.budget, search.races)
    seeded = seed_params(estimator, params)
    packed, last = Packed.of(estimator, live=item.live is not None), last_step(estimator)
    # What the user has set stays as it is, in rough fits too.
    usual = set(at_defaults(estimator)) - params.keys()
    rough = {name: value for name, value in by_parameter(estimator, "rough").items() if name in usual}
    searched = axes, budget, rough
    setup = MethodSetup(packed, seeded, Packed.of(searched), *_devices(estimator, params, packed))
    known_as = setup.searched if packed.code_digest else Packed.of(whole_numbers(searched))
    variants = [estimator]
    if budget > 1 and (takes_hold_out(estimator) or getattr(last, "side_knowledge", None)):
        variants += [
            configured(estimator, {name: value}) for name in grid for value in searchable(grid[name])
        ]
    hold_out = _hold_out(variants, search.policy) if takes_hold_out(estimator) else ""
    name = base_name("methods", item)
    info = MethodInfo(
        label=" ".join([label, *(f"{key}={value}" for key, value in point.items())]),
        name=name,
        params=jsonable(params),
        version=1 if packed.code_digest else estimator.version,
        params_digest=digest(setup.estimator.state_digest, seeded),
        code_digest=setup.estimator.code_digest,
        tuning_digest=digest(search.digest, known_as.digest) if budget > 1 else hold_out,
        candidates=budget,
        hold_out=hold_out,
        side_knowledge=_side_knowledge(variants),
        fidelity=claim(estimator, "fidelity")
        or (item.name and installed().find("methods", name).fidelity)
        or "",
        defaults=claim(estimator, "defaults"),
        citation=claim(estimator, "citation"),
        ablation_of=item.ablation_of or claim(estimator, "ablation_of"),
        sweep=_sweep(label, point) if point else None,
    )
    return PlannedMethod(info, setup, abilities_of(estimator))


def _imported(item: MethodItem, label: str, reader: Reader) -> PlannedMethod:
    if other := [key for key in ("params", "grid", "sweep", "cross") if getattr(item, key)]:
        raise InputError(f"a folder of scores takes no {', '.join(other)}")
    folder = (reader.folder / Path(item.scores).expanduser()).resolve()
    if not folder.is_dir():
        raise InputError(f"there is no folder {folder}; `mlbench export` writes the splits to score")
    info = MethodInfo(
        label=label,
        name="scores",
        params_digest=digest("scores", folder.name),
        code_digest=digest(str(folder)),
        tuning_digest="",
        defaults="imported",
    )
    nothing = Packed.of(None)
    return PlannedMethod(info, MethodSetup(nothing, [], nothing), Abilities(), folder)


def _unavailable(item: MethodItem, label: str, shipped: MethodInfo) -> PlannedMethod:
    command, nothing = installed().find("methods", shipped.name).to_install(), Packed.of(None)
    why = f"not all of its cells are shipped, and computing them needs `{command}`"
    info = shipped.model_copy(update={"label": label, "ablation_of": item.ablation_of or ""})
    return PlannedMethod(info, MethodSetup(nothing, [], nothing), Abilities(), unavailable=why)


def _require_distinct_modules(planned: list[PlannedMethod], reader: Reader) -> None:
    paths: dict[str, Path] = {}
    for name, module in (pair for method in planned for pair in method.setup.estimator.modules.items()):
        if (first := paths.setdefault(name, module.path)).resolve() != module.path.resolve():
            reader.mistakes.add(
                "methods", f"{first} and {module.path} are both the module {name}; rename one"
            )


def plan_methods(
    items: list[tuple[str, MethodItem]],
    search: SearchRules,
    reader: Reader,
    published: Sequence[Published] = (),
) -> list[PlannedMethod]:
    planned = []
    for place, item in items:
        label = item.label or base_name("methods", item)
        folder, target = split_target(item.target or "")
        with replace(reader, folder=reader.folder / folder).building(place, item):
            if item.scores is not None:
                planned.append(_imported(item, label, reader))
                continue
            if shipped := stand_in(request := request_digest(item, search), published):
                planned.append(_unavailable(item, label, shipped))
                continue
            item = item.model_copy(update={"target": target or None})
            item = _in_python(item)
            estimator = _estimator(item, place, reader)
            if not hasattr(estimator, "fit") or not any(hasattr(estimator, name) for name in SCORERS):
                raise InputError(
                    f"{type(estimator).__name__} needs fit(X, Y) and one of {', '.join(SCORERS)}"
                )
            known = len(reader.mistakes.lines)
            with reader.mistakes.at(place):
                _check_values(estimator)
            for key, grid in [("grid", item.grid or {}), ("sweep", item.sweep)]:
                _check_grid(estimator, grid, f"{place}: {key}", reader)
            if fixed := sorted(set(item.params) & set(item.grid or ())):
                raise InputError(f"{', '.join(fixed)} cannot be in both params and grid")
            if len(reader.mistakes.lines) > known:
                continue
            for point in _points(item):
                variant = configured(estimator, point) if point else estimator
                planned.append(_planned(variant, item, label, point, search))
                planned[-1].info.request = request
    _require_distinct_modules(planned, reader)
    reader.require_distinct("methods", (method.info.label for method in planned))
    return planned

"""The contract of a method, as small named checks. `mlbench check` runs them, and so can a test:

@pytest.mark.parametrize("check", mlbench.checks.CHECKS)
def test_contract(check):
    mlbench.checks.check_method("my-method", check)
"""

from collections.abc import Iterator
from typing import Any

from mlbench.checks import awkward, basics, declarations
from mlbench.checks.check import Outcome
from mlbench.checks.subject import Subject
from mlbench.core.errors import InputError, describe, unknown
from mlbench.core.registry import construct, installed, method_form
from mlbench.octave import OctaveMethod

__all__ = ["CHECKS", "Outcome", "check_method", "run_checks"]

_BY_NAME = {check.name: check for module in (basics, awkward, declarations) for check in module.CHECKS}
CHECKS = tuple(_BY_NAME)


def _subject(method: Any) -> Subject:
    registry, entry = installed(), None
    try:
        if isinstance(method, type):
            estimator = method()
        elif not isinstance(method, str):
            estimator = method
        elif method_form(method) == "octave":
            estimator = OctaveMethod.from_file(method)
        elif method_form(method) == "class":
            estimator = construct(method, {})
        else:
            entry = registry.find("methods", method)
            estimator = registry.create("methods", method, {})
    except InputError:
        raise
    except Exception as error:
        raise InputError(
            f"cannot create {method!r} with its default parameters: {describe(error)}"
        ) from error
    if not hasattr(estimator, "fit"):
        raise InputError(f"{method!r} is not an estimator: it has no fit(X, Y)")
    return Subject(estimator, entry)


def _outcomes(subject: Subject, names: tuple[str, ...]) -> Iterator[Outcome]:
    """Without valid scores on easy data, every later check would only repeat that failure."""
    for name in names:
        outcome = _BY_NAME[name].run(subject)
        yield outcome
        if outcome.status == "failed" and name == basics.shapes_and_values.name:
            return


def run_checks(method: Any, *names: str) -> Iterator[Outcome]:
    """Run the named checks, or all, on an estimator, its class, name or `"module:Class"`, or a .m file."""
    if mistakes := [unknown("check", name, CHECKS) for name in names if name not in CHECKS]:
        raise InputError("\n".join(mistakes))
    return _outcomes(_subject(method), names or CHECKS)


def check_method(method: Any, *names: str) -> None:
    """Like `run_checks`, but raise an AssertionError that describes every failure."""
    failures = [str(outcome) for outcome in run_checks(method, *names) if outcome.status == "failed"]
    if failures:
        raise AssertionError("\n" + "\n".join(failures))

"""The Method interface: a scikit-learn estimator that says what it handles and where it comes from."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from copy import deepcopy
from typing import Any, ClassVar, Literal, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from mlbench.core.adapter import (
    ASSUMED_NEGATIVE,
    ZEROED_FEATURES,
    ZEROED_LABELS,
    Abilities,
    adapt,
    adapt_features,
)
from mlbench.core.arrays import Array, Matrix, dense, labelled_rows
from mlbench.core.errors import InputError
from mlbench.core.registry import installed
from mlbench.core.rule_checks import check_params
from mlbench.params import Range, Rule

__all__ = ["Abilities", "Method"]


def copy_settings(source: Any, copy: Any) -> None:
    """Give a clone what was set on its source besides the parameters, as by `method.threshold = 0.4`."""
    params, made = source.get_params(deep=False), vars(copy)
    fitted = any(name.endswith("_") and name not in made for name in vars(source))
    for name, value in vars(source).items():
        if name in params or name.startswith("_") or name.endswith("_"):
            continue
        # What the constructor built is built anew, and what a fit may have learned is left behind.
        built = name in made and not isinstance(value, bool | int | float | str)
        if hasattr(type(source), name) or not (fitted or built):
            made[name] = deepcopy(value)


class Method(ClassifierMixin, BaseEstimator):
    """Implement `fit(X, Y)` and `decision_function(X)`; begin them with `check_training` and `check_rows`.

    Y is n x q with 1 (label or candidate), 0 (not) and NaN (unknown). A method that learns from unlabeled
    rows also sets `transduction_scores_` and `transduction_`, for all rows of X in the order given. An
    iterative one sets `objective_history_`, a dict from the name of a stage to its list of objective values.
    """

    abilities: ClassVar[Abilities] = Abilities()
    rules: ClassVar[Mapping[str, Rule]] = {}  # the valid values of each parameter
    search_space: ClassVar[Mapping[str, Sequence[Any] | Range]] = {}  # the costliest to change comes first
    rough: ClassVar[Mapping[str, Any]] = {}  # parameters that make a fit quicker, and good enough to judge by
    side_knowledge: ClassVar[Sequence[str]] = ()  # parameters that tell of the truth; None is estimated
    citation: ClassVar[str] = ""  # BibTeX
    fidelity: str = ""  # an `mlbench.Fidelity`
    defaults: ClassVar[Literal["authors", "ours", "self-tuned", ""]] = ""  # who chose the default parameters
    ablation_of: ClassVar[str] = ""  # the name of the full method, if this one leaves a part of it out
    version: ClassVar[int] = 1  # a built-in method's rises whenever its results move
    threshold: float = 0.0  # `decide` turns a label on above this score; a run learns it unless it is set

    def fit(self, X: Matrix, Y: Array) -> Self:
        raise NotImplementedError(f"{type(self).__name__} must implement fit(X, Y)")

    def decision_function(self, X: Matrix) -> Array:
        """Scores, n x q; higher is likelier."""
        raise NotImplementedError(f"{type(self).__name__} must implement decision_function(X)")

    def decide(self, scores: Array) -> Array:
        """The 0/1 predictions that belong to these scores."""
        return (scores > self.threshold).astype(int)

    def predict(self, X: Matrix) -> Array:
        return self.decide(self.decision_function(X))

    def has_own_rule(self, transduced: bool = False) -> bool:
        """Whether its author chose how scores become predictions. If not, a run learns a threshold."""
        owners = [self, *(cls for cls in type(self).__mro__ if cls is not Method)]
        rules = ["threshold", "decide", *(["transduction_"] if transduced else ["predict"])]
        return any(name in vars(owner) for owner in owners for name in rules)

    def fit_candidates(self, X: Matrix, Y: Array, candidates: Sequence[Mapping[str, Any]]) -> Iterator[Self]:
        """Yield one fitted copy per dict of parameters, in the order given.

        Override this to share work during tuning. Each copy must equal a plain fit up to solver tolerance.
        """
        for params in candidates:
            yield clone(self).set_params(**params).fit(X, Y)

    def score(self, X: Matrix, y: Array, sample_weight: None = None) -> float:
        """Average precision, which is what scikit-learn's searches maximise unless told otherwise."""
        return installed().create("metrics", "average_precision", {})(y, self.decision_function(X))

    def check_training(self, X: Any, Y: Any) -> tuple[Matrix, Array]:
        """Check the parameters, and give X and Y as float64 within this method's abilities.

        The results may be the caller's own arrays: never write to them.
        """
        check_params(self)
        X = self._features(X, reset=True)
        Y = check_array(dense(Y), dtype=np.float64, ensure_all_finite="allow-nan", input_name="Y")
        if len(Y) != X.shape[0]:
            raise InputError(f"X has {X.shape[0]} rows but Y has {len(Y)}; Y must be rows x labels")
        if not (np.isnan(Y) | (Y == 0) | (Y == 1)).all():
            raise InputError("Y must hold 1 (label or candidate), 0 (not) or NaN (unknown)")
        if not labelled_rows(Y).any():
            raise InputError("Y has no labelled row")
        self.classes_ = np.arange(Y.shape[1])
        X, Y, changes = adapt(self.abilities, X, Y)
        self._warn_of(changes)
        return X, Y

    def check_rows(self, X: Any) -> Matrix:
        """Rows to score, as float64 within this method's abilities."""
        check_is_fitted(self)
        X, changes = adapt_features(self.abilities, self._features(X, reset=False))
        self._warn_of(changes)
        return X

    def _features(self, X: Any, reset: bool) -> Matrix:
        X = validate_data(
            self, X, reset=reset, accept_sparse="csr", dtype=np.float64, ensure_all_finite="allow-nan"
        )
        return sparse.csr_array(X) if sparse.issparse(X) else X

    def _warn_of(self, changes: list[str]) -> None:
        for change in changes:
            if change in (ZEROED_LABELS, ZEROED_FEATURES):
                warnings.warn(f"{type(self).__name__} takes no NaN there, so it {change}", stacklevel=4)
            elif change == ASSUMED_NEGATIVE:
                warnings.warn(f"{type(self).__name__} {change}", stacklevel=4)

    def __sklearn_clone__(self) -> Self:
        copy_settings(self, copy := super().__sklearn_clone__())
        return copy

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = tags.target_tags.multi_output = True
        tags.target_tags.single_output = False
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = self.abilities.missing_features
        return tags

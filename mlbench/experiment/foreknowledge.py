"""Refuses an object that was fitted before a run, where a copy of it cannot be rid of what it learned."""

from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from mlbench.core.adapter import adapt_features
from mlbench.core.arrays import dense
from mlbench.core.errors import InputError
from mlbench.core.estimators import SCORERS, abilities_of, configured
from mlbench.experiment.preparation import PreparedSplit
from mlbench.metrics.ranking import MacroAUC

LEAD = 0.15  # in macro AUC, over chance; with few labels, random weights can reach more
SPREAD = 0.45  # over three standard deviations of one label's AUC under random weights


def _copies_keep_state(estimator: Any) -> bool:
    """An estimator is built anew from its parameters, but anything else is copied as it is."""
    if not hasattr(estimator, "get_params"):
        return not all(isinstance(value, Real | str | None) for value in vars(estimator).values())
    parts = (value for value in estimator.get_params().values() if not hasattr(value, "get_params"))
    return any(hasattr(part, "fit") or hasattr(part, "state_dict") for part in parts)


def require_unfitted(estimator: Any, split: PreparedSplit) -> None:
    """Only its behaviour can tell: before any fit, it must not be able to rank the test rows."""
    if not _copies_keep_state(estimator):
        return
    copy, X = configured(estimator, {}), adapt_features(abilities_of(estimator), split.X_test)[0]
    auc, labels = 0.5, split.test_truth.shape[1]
    with suppress(Exception):  # as most unfitted objects raise one
        scorer = next(filter(None, (getattr(copy, name, None) for name in SCORERS)))
        auc = MacroAUC()(split.test_truth, np.asarray(dense(scorer(X.copy())), dtype=float))
    if auc > 0.5 + max(LEAD, SPREAD / labels**0.5):
        raise InputError(
            f"it seems to have been fitted before: it has a macro AUC of {auc:.2f} without any training, "
            "perhaps from the test rows; give a new object, or build its model in fit"
        )

"""The RGLC estimator and its four ablations."""

import inspect
from typing import Any

import numpy as np

from mlbench import Fidelity
from mlbench.core.arrays import Array, Matrix
from mlbench.core.method import Abilities
from mlbench.numerics.latent_labels import (
    LATENT_LABEL_COUNT,
    GroupedRows,
    LatentLabels,
    Weights,
    k_means_groups,
)
from mlbench.numerics.linalg import squared_norm
from mlbench.numerics.missing import fill_unknown
from mlbench.params import COUNT, NON_NEGATIVE, POSITIVE, Rule, optional, whole
from mlbench.staged import StagedMethod, Stages
from mlbench_rglc.latent_features import latent_features
from mlbench_rglc.preparation import Prepared


class RGLC(StagedMethod):
    """Learns latent features, and from them latent labels, under global and local label correlation.

    First stage: `feature_penalty` (in units of |T| / sqrt(q)) shrinks the maps to and from the latent
    features, and `noise_penalty` (in units of 1 / sqrt(d)) weights the sparse noise. `n_latent_features` is
    a count, "auto" for max(q, 20) or "wide" for 2q + 20. `feature_tol` ends this stage.

    Second stage: `label_penalty` shrinks its three factors, `coupling` ties the latent labels to the latent
    features, and `global_weight` and `local_weight` weight the correlation terms, whose Laplacians have
    rank `correlation_rank`, one for each of `n_groups`. `tol` and `max_rounds` end this stage.
    """

    abilities = Abilities(missing_labels=True, missing_features=True, sparse=True, needs_negatives=True)
    rules = {
        "feature_penalty": POSITIVE,
        "noise_penalty": NON_NEGATIVE,
        "label_penalty": POSITIVE,
        "global_weight": NON_NEGATIVE,
        "local_weight": NON_NEGATIVE,
        "coupling": POSITIVE,
        "n_latent_features": Rule(
            "a count, 'auto' or 'wide'", lambda x: x in ("auto", "wide") or COUNT.accepts(x)
        ),
        "n_latent_labels": LATENT_LABEL_COUNT,
        "n_groups": COUNT,
        "correlation_rank": COUNT,
        "tol": NON_NEGATIVE,
        "max_rounds": COUNT,
        "random_state": optional(whole(0)),
        "feature_tol": POSITIVE,
    }
    search_space = {
        "feature_penalty": [0.1, 0.2, 0.4, 0.8, 1.6],
        "noise_penalty": [0.1, 1.0, 3.0],
        "n_latent_features": ["auto", "wide"],
        "n_latent_labels": [20, "all"],
        "label_penalty": [0.5, 1.0, 2.0],
        "global_weight": [0.001, 0.01, 0.1],
        "local_weight": [0.001, 0.01, 0.1],
    }
    rough = {"feature_tol": 0.02, "tol": 0.003}
    citation = """@article{zhao2022rglc,
  author = {Zhao, T. and Zhang, Y. and Pedrycz, W.},
  title = {Robust Multi-Label Classification with Enhanced Global and Local Label Correlation},
  journal = {Mathematics},
  volume = {10},
  number = {11},
  pages = {1871},
  year = {2022},
  doi = {10.3390/math10111871}
}"""
    fidelity = Fidelity.RECONSTRUCTED
    defaults = "ours"
    threshold = 0.0  # labels are coded -1/+1

    def __init__(
        self,
        feature_penalty: float = 0.4,
        noise_penalty: float = 1.0,
        label_penalty: float = 1.0,
        global_weight: float = 0.01,
        local_weight: float = 0.01,
        coupling: float = 1.0,
        n_latent_features: int | str = "auto",
        n_latent_labels: int | str = "all",
        n_groups: int = 3,
        correlation_rank: int = 20,
        tol: float = 1e-3,
        max_rounds: int = 30,
        random_state: int | None = 0,
        feature_tol: float = 1e-3,
    ) -> None:
        self.feature_penalty = feature_penalty
        self.noise_penalty = noise_penalty
        self.label_penalty = label_penalty
        self.global_weight = global_weight
        self.local_weight = local_weight
        self.coupling = coupling
        self.n_latent_features = n_latent_features
        self.n_latent_labels = n_latent_labels
        self.n_groups = n_groups
        self.correlation_rank = correlation_rank
        self.tol = tol
        self.max_rounds = max_rounds
        self.random_state = random_state
        self.feature_tol = feature_tol

    def fit_stages(self, X: Matrix, Y: Array, stages: Stages) -> None:
        data = stages.once("preparation", lambda: Prepared(X, Y))
        self.objective_history_: dict[str, list[float]] = {}
        self.mean_ = data.mean
        self.coef_ = np.zeros((X.shape[1], Y.shape[1]))
        completed = data.T
        if data.scale and data.T.any():
            Q = self._fit_latent_features(data, stages)
            model = self._fit_latent_labels(data, data.X if Q is None else data.X @ Q)
            W, completed = model.W @ model.U.T, model.completed()
            self.coef_ = (W if Q is None else Q @ W).astype(float) / data.scale
        self.intercept_ = data.offset - self.mean_ @ self.coef_
        self.recovered_scores_ = completed + data.offset

    def decision_function(self, X: Matrix) -> Array:
        return fill_unknown(self.check_rows(X), self.mean_) @ self.coef_ + self.intercept_

    def _fit_latent_features(self, data: Prepared, stages: Stages) -> Array | None:
        """The map from the features to the latent ones; None if they are the same."""
        d, q = data.X.shape[1], data.T.shape[1]
        r = {"auto": max(q, 20), "wide": 2 * q + 20}.get(str(self.n_latent_features), self.n_latent_features)
        settings = (
            min(int(r), len(data.spectrum[0])),
            float(self.feature_penalty) * (squared_norm(data.T) / q) ** 0.5,
            float(self.noise_penalty) / d**0.5,
            self.feature_tol,
        )
        Q, history = stages.once(
            ("latent features", settings),
            lambda: latent_features(data.X, data.spectrum, data.T, data.J, *settings),
        )
        self.objective_history_["latent features"] = list(history)
        return Q

    def _fit_latent_labels(self, data: Prepared, H: Array) -> LatentLabels:
        rng = np.random.default_rng(self.random_state)
        rows = GroupedRows(H, k_means_groups(H, self.n_groups, rng))
        k = self._latent_label_count(data.T.shape[1])
        model = LatentLabels(rows, data.T, data.J, self._weights(), k, self.correlation_rank, rng)
        self.objective_history_["latent labels"] = model.solve(self.tol, self.max_rounds)
        return model

    def _latent_label_count(self, q: int) -> int | None:
        return q if self.n_latent_labels == "all" else int(self.n_latent_labels)

    def _weights(self) -> Weights:
        shrink = self.label_penalty
        return Weights(self.coupling, shrink, shrink, shrink, self.global_weight, self.local_weight)


def _without(*names: str) -> tuple[dict[str, Rule], dict[str, Any]]:
    """The rules and the search space of an ablation that has no use for these parameters."""
    parameters = inspect.signature(RGLC).parameters

    def unused(name: str) -> Rule:
        return Rule("left out, as this ablation does not use it", lambda x: x == parameters[name].default)

    space = {name: values for name, values in RGLC.search_space.items() if name not in names}
    return RGLC.rules | {name: unused(name) for name in names}, space


class NoLatentFeatures(RGLC):
    """RGLC without its first stage."""

    ablation_of = "rglc"
    rules, search_space = _without("feature_penalty", "noise_penalty", "n_latent_features")

    def _fit_latent_features(self, data: Prepared, stages: Stages) -> Array | None:
        # With more features than rows, coordinates in the span of the rows give the same fit in less memory.
        return data.spectrum[1] if data.X.shape[1] > len(data.X) else None


class NoLatentLabels(RGLC):
    """RGLC with U fixed at the identity. V is then a slack, and has no penalty."""

    ablation_of = "rglc"
    rules, search_space = _without("n_latent_labels")

    def _latent_label_count(self, q: int) -> None:
        return None

    def _weights(self) -> Weights:
        return super()._weights()._replace(u=0, v=0)


class NoGlobalCorrelation(RGLC):
    """RGLC without the global correlation term."""

    ablation_of = "rglc"
    rules, search_space = _without("global_weight")

    def _weights(self) -> Weights:
        return super()._weights()._replace(global_=0)


class NoLocalCorrelation(RGLC):
    """RGLC without the local correlation terms."""

    ablation_of = "rglc"
    rules, search_space = _without("local_weight")

    def _weights(self) -> Weights:
        return super()._weights()._replace(local=0)

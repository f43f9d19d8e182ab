import tracemalloc
from functools import cache
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import ParameterSampler

from mlbench.core.errors import InputError
from mlbench.numerics.anderson import Anderson
from mlbench.numerics.kernels import gaussian_kernel, low_rank_map, mean_squared_distance
from mlbench_cs2pml.method import CS2PML, GraphlessCS2PML, KernelCS2PML
from mlbench_cs2pml.tiles import block_products, sparse_forms
from tests.oracles import cs2pml as oracle
from tests.support import CASES, average_precision, reference, with_unlabeled

NAMES = ("alpha", "lam", "delta", "theta", "eta")
CORNERS = [
    dict(zip(NAMES, values, strict=True))
    for values in [
        (0.01, 0.01, 0.01, 0.01, 0.001),
        (0.01, 0.01, 0.01, 100, 10),
        (0.01, 100, 0.01, 0.01, 0.001),
        (0.01, 100, 100, 100, 10),
        (0.01, 0.01, 100, 100, 0.001),
        (100, 0.01, 0.01, 100, 0.001),
        (100, 100, 0.01, 100, 0.001),
        (100, 100, 100, 100, 0.001),
    ]
]


def distance(A, B):
    return np.linalg.norm(A - B) / np.linalg.norm(B)


def centred(A):
    return A - A.mean(axis=0)


def signs(Y):
    return 2 * Y[~np.isnan(Y[:, 0])] - 1


def problem(n=150, d=12, q=5, p=60, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.random((n, d)) * 0.8 ** np.arange(d)
    Y = (centred(X) @ rng.normal(size=(d, q)) + rng.normal(0, 0.2, (n, q)) > 0.2).astype(float)
    Y[p:] = np.nan
    return X, Y


@cache
def small_case(name):
    """A cut of a case, since the transcription needs thousands of steps in the grid's corners."""
    X, Y = with_unlabeled(reference("cases", f"{name}-partial"))
    rows = slice(None, None, round(len(X) / 200))
    X, Y = X[rows].astype(float), Y[rows]
    X, Y = X[:, X.any(axis=0)], Y[:, np.argsort(-np.nansum(Y, axis=0))[:8]]
    return X, Y, oracle.graph_laplacian(X, signs(Y))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize(("folder", "method"), [("cs2pml", CS2PML), ("cs2pml-n", KernelCS2PML)])
def test_defaults_match_the_reference(folder, method, case):
    data, expected = reference("cases", f"{case}-partial"), reference(folder, f"{case}-partial")
    model, p = method().fit(*with_unlabeled(data)), len(data["Y_train"])
    assert distance(model.transduction_scores_[p:], expected["scores"]) < 0.005
    assert (model.transduction_[p:] == expected["predictions"]).mean() > 0.995


@pytest.mark.parametrize(("folder", "delta"), [("cs2pml", 1), ("cs2pml-n", 0.1)])
def test_the_transcription_matches_the_reference(folder, delta):
    X, Y = with_unlabeled(reference("cases", "emotions-partial"))
    scores = oracle.transduce(X.astype(float), signs(Y), delta=delta, kernel=folder == "cs2pml-n")
    assert distance(scores[len(signs(Y)) :], reference(folder, "emotions-partial")["scores"]) < 1e-5


@pytest.mark.parametrize(
    ("case", "method"),
    [("emotions", CS2PML), ("emotions", KernelCS2PML), ("yeast", CS2PML), ("medical", CS2PML)],
)
def test_corners_and_a_sample_of_the_grid_match_the_transcription(case, method):
    (X, Y, A), compared = small_case(case), 0
    grid = CORNERS + list(ParameterSampler(CS2PML.search_space, 6, random_state=len(case)))
    for params, model in zip(grid, method().fit_candidates(X, Y, grid), strict=True):
        Q = model.alpha * A + oracle.smoothness(X, model.lam, model.delta, kernel=method is KernelCS2PML)
        mu = min(0.3, model.eta**0.5 / 3) * (1 + model.alpha) ** 0.5  # no fixed mu serves the whole grid
        expected = oracle.admm(Q, signs(Y), model.theta, model.eta, mu, tol=1e-7, max_steps=15_000)
        scores = model.transduction_scores_
        ours, theirs = (oracle.objective(F, Q, signs(Y), model.theta, model.eta) for F in (scores, expected))
        assert ours < 1.005 * theirs, params
        if centred(expected).std() > 1e-3:
            compared += 1
            assert distance(centred(scores), centred(expected)) < 0.05, params
            graded = slice(len(signs(Y)), None)
            assert distance(centred(scores[graded]), centred(expected[graded])) < 0.05, params
    assert compared >= 10


@pytest.mark.parametrize("method", [CS2PML, KernelCS2PML])
def test_under_weak_penalties_the_unlabeled_rows_are_accurate_on_their_own(method):
    """They vary a tenth as much as the labelled rows, beside which their error looks small."""
    X, Y = with_unlabeled(reference("cases", "emotions-partial"))
    X, Yp, params = X.astype(float), signs(Y), {"alpha": 0.01, "lam": 0.01, "delta": 100}
    expected = oracle.transduce(X, Yp, **params, kernel=method is KernelCS2PML)[len(Yp) :]
    scores = method(**params).fit(X, Y).transduction_scores_[len(Yp) :]
    assert distance(centred(scores), centred(expected)) < 0.01


def test_scores_that_are_just_losing_rank_are_near_the_converged_ones():
    """The paper's ADMM stalls here, at a higher objective, so a far tighter solve stands in for it."""
    X, Y = with_unlabeled(reference("cases", "emotions-clean"))
    X, Y[237:], params = X.astype(float), np.nan, {"alpha": 0.01, "lam": 100, "theta": 0.01}
    usual, tight = (CS2PML(**params, tol=tol).fit(X, Y).transduction_scores_[237:] for tol in (3e-3, 1e-4))
    assert distance(centred(usual), centred(tight)) < 0.03


@pytest.mark.parametrize("method", [CS2PML, KernelCS2PML])
def test_where_the_solution_is_zero_new_rows_score_zero_at_any_tolerance(method):
    X, Y = problem()
    edge = 0.01 * np.linalg.norm(signs(Y), 2)
    Q = 0.1 * oracle.graph_laplacian(X, signs(Y)) + oracle.smoothness(X, 1, 1, method is KernelCS2PML)
    for eta, is_zero in [(0.98 * edge, False), (1.02 * edge, True), (10, True)]:
        assert (abs(oracle.admm(Q, signs(Y), 0.01, eta, tol=1e-9, max_steps=3000)).max() < 1e-9) == is_zero
        for tol in (0.03, 3e-3):
            model = method(delta=1, theta=0.01, eta=eta, tol=tol).fit(X, Y)
            assert model.decision_function(X).any() == model.transduction_scores_.any() != is_zero


def test_scores_that_vary_by_a_millionth_match_the_transcription():
    X, Y = with_unlabeled(reference("cases", "emotions-partial"))
    X, Yp = X.astype(float), signs(Y)
    Q = 10 * oracle.graph_laplacian(X, Yp) + oracle.smoothness(X, 100, 100)
    expected = oracle.admm(Q, Yp, 0.01, 0.1, mu=30, tol=1e-9)[len(Yp) :]
    scores = CS2PML(alpha=10, lam=100, delta=100, theta=0.01, eta=0.1).fit(X, Y).transduction_scores_
    assert centred(expected).std() < 1e-4
    assert distance(centred(scores[len(Yp) :]), centred(expected)) < 0.05


@pytest.mark.parametrize(
    "shape", [{"p": 150}, {"p": 149}, {"d": 200}, {"d": 3}, {"q": 1}, {"n": 700, "p": 340}], ids=str
)
def test_other_shapes_match_the_transcription(shape):
    X, Y = problem(**shape)
    model = CS2PML(tol=1e-3).fit(X, Y)
    assert distance(model.transduction_scores_, oracle.transduce(X, signs(Y))) < 0.01


@pytest.mark.parametrize(("d", "q"), [(120, 50), (80, 50), (50, 60)])
def test_very_sparse_rows_with_many_labels_match_the_transcription(d, q):
    rng = np.random.default_rng(0)
    X = (rng.random((400, d)) < 4 / d).astype(float)
    signal = X @ rng.normal(size=(d, q)) + rng.normal(size=(400, q))
    Y = (signal > np.quantile(signal, 0.95)).astype(float)
    Y[160:] = np.nan
    scores = CS2PML(alpha=1).fit(X, Y).transduction_scores_
    assert distance(centred(scores), centred(oracle.transduce(X, signs(Y), alpha=1))) < 0.01


def test_the_ablation_is_the_transcription_without_a_graph():
    X, Y = problem()
    model = GraphlessCS2PML().fit(X, Y)
    assert distance(model.transduction_scores_, oracle.transduce(X, signs(Y), alpha=0)) < 0.005
    assert list(model.objective_history_) == ["scores"]


def test_the_history_ends_at_the_objective():
    X, Y = problem()
    model = CS2PML().fit(X, Y)
    Q = 0.1 * oracle.graph_laplacian(X, signs(Y)) + oracle.smoothness(X, 1, 1)
    value = oracle.objective(model.transduction_scores_, Q, signs(Y), 1, 0.1)
    assert model.objective_history_["scores"][-1] == pytest.approx(value, rel=1e-3)
    assert model.objective_history_["graph"][-1] > model.objective_history_["graph"][0]


@pytest.mark.parametrize("d", [12, 200])
def test_new_rows_are_scored_by_a_ridge_fit_to_the_scores(d):
    (X, Y), new = problem(d=d), problem(d=d, seed=1)[0]
    model = CS2PML(lam=2, delta=3).fit(X, Y)
    expected = Ridge(alpha=3 / 2).fit(X, model.transduction_scores_).predict(new)
    assert distance(model.decision_function(new), expected) < 0.005


def test_new_rows_are_scored_by_a_kernel_ridge_fit_to_the_scores():
    X, Y = problem()
    model = KernelCS2PML().fit(X, Y)
    K, F = oracle.gaussian_kernel(X), model.transduction_scores_
    G = np.linalg.solve(centred(centred(K).T) + 0.1 * np.eye(len(X)), centred(F))
    assert distance(model.decision_function(X), K @ G + (F - K @ G).mean(axis=0)) < 0.005


@pytest.mark.parametrize("method", [CS2PML, KernelCS2PML])
def test_row_order_and_feature_offsets_do_not_matter(method):
    X, Y = problem()
    rows = np.random.default_rng(0).permutation(len(X))
    plain, moved = method().fit(X, Y), method().fit(X[rows] + 1e5, Y[rows])
    assert distance(moved.transduction_scores_, plain.transduction_scores_[rows]) < 0.005
    assert distance(moved.decision_function(X + 1e5), plain.decision_function(X)) < 0.005


@pytest.mark.parametrize("d", [12, 200])
@pytest.mark.parametrize("unit", [1e-6, 1e3])
def test_unscaled_features_match_the_transcription(unit, d):
    X, Y = problem(d=d)
    X = unit * np.hstack([X, X[:, :2]])
    assert distance(CS2PML().fit(X, Y).transduction_scores_, oracle.transduce(X, signs(Y))) < 0.01


@pytest.mark.parametrize("method", [CS2PML, KernelCS2PML, GraphlessCS2PML])
def test_candidates_equal_plain_fits_in_any_order(method):
    X, Y = problem()
    grid = [{}, *ParameterSampler(method.search_space, 5, random_state=0), {"tol": 1e-3}]
    plain = [method(**params).fit(X, Y).decision_function(X) for params in grid]
    for order in (slice(None), slice(None, None, -1)):
        models = list(method().fit_candidates(X, Y, grid[order]))
        np.testing.assert_allclose([m.decision_function(X) for m in models], plain[order], atol=1e-5)


def test_a_bad_candidate_is_named():
    with pytest.raises(InputError, match="lam must be"):
        list(CS2PML().fit_candidates(*problem(), [{"lam": 0}]))


def test_no_square_array_is_made():
    X, Y = problem(n=6000, p=2400)
    tracemalloc.start()
    CS2PML().fit(X, Y)
    KernelCS2PML(rank=30).fit(X, Y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) ** 2 / 2


def test_a_kernel_too_large_is_refused_and_the_way_out_works(monkeypatch):
    X, Y = problem(n=600)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(available=10**6))
    with pytest.raises(MemoryError, match=r"600 x 600 kernel.*rank"):
        KernelCS2PML().fit(X, Y)
    assert np.isfinite(KernelCS2PML(rank=20).fit(X, Y).transduction_scores_).all()


def test_the_low_rank_kernel_approaches_the_exact_one():
    data = reference("cases", "emotions-partial")
    X, Y = with_unlabeled(data)
    exact, full, low = (
        KernelCS2PML(rank=rank).fit(X, Y).decision_function(data["X_test"]) for rank in (None, 1000, 200)
    )
    assert distance(full, exact) < 0.005
    assert average_precision(data["Y_test"], low) > average_precision(data["Y_test"], exact) - 0.02


@given(st.integers(0, 700), st.integers(0, 700), st.integers(1, 4))
def test_tiles_equal_the_whole_product(m, n, r):
    E, V = np.random.default_rng(0).normal(size=(2, m + n, r))
    T = (E @ E.T).clip(0)
    expected = T[:m, m:] @ V[m:], T[m:, :m] @ V[:m], T[m:, m:] @ V[m:]
    for product, whole in zip(block_products(E, E, V, m), expected, strict=True):
        np.testing.assert_allclose(product, whole, atol=1e-9)


@given(st.integers(1, 300), st.integers(1, 300))
def test_strips_equal_the_whole_forms(m, n):
    rng = np.random.default_rng(0)
    X, M = rng.normal(size=(m + n, 6)) * (rng.random((m + n, 6)) < 0.3), rng.normal(size=(6, 4))
    T = (X @ M @ M.T @ X.T).clip(0)
    cross, lower = sparse_forms(sparse.csr_array(X), X @ M @ M.T, m)
    np.testing.assert_allclose(cross, X[:m].T @ T[:m, m:] @ X[m:], atol=1e-8)
    np.testing.assert_allclose(lower, X[m:].T @ T[m:, m:] @ X[m:], atol=1e-8)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_kernel_and_its_map_match_the_transcription(form):
    X = np.repeat(problem()[0][:20], 2, axis=0)
    width, expected = mean_squared_distance(form(X)), oracle.gaussian_kernel(X)
    features = low_rank_map(form(X), 100, width).features(form(X))
    np.testing.assert_allclose(gaussian_kernel(form(X), form(X), width), expected, atol=1e-12)
    np.testing.assert_allclose(features @ features.T, expected, atol=1e-9)
    assert mean_squared_distance(form(np.full((7, 3), 0.3))) == 1


def test_anderson_solves_a_slow_linear_iteration():
    rates, x = np.array([0.001, 0.03, 0.9]), np.zeros(3)
    anderson = Anderson(x)
    for _ in range(8):
        x = anderson.advance(x, rates * (1 - x))
    np.testing.assert_allclose(x, 1, atol=1e-4)


def test_anderson_keeps_the_slopes_when_the_map_shifts():
    rates, x = np.array([0.1, 0.4, 0.9]), np.zeros(3)
    anderson = Anderson(x)
    for _ in range(4):
        x = anderson.advance(x, rates * (1 - x))
    anderson.shift()
    np.testing.assert_allclose(anderson.advance(x, rates * (2 - x)), 2, atol=1e-6)

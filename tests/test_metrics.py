import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import metrics as sk

from mlbench import InputError, create_metric
from mlbench.core.registry import installed

NAN = np.nan
ALL = list(installed().entries["metrics"])


@st.composite
def cases(draw, levels=(1, 3, 10**12)):
    """Truth and scores on so many levels that they may tie, with empty and full rows, and constant labels."""
    rng = np.random.default_rng(draw(st.integers(0, 10**6)))
    shape = draw(st.integers(1, 25)), draw(st.integers(2, 9))
    Y = (rng.random(shape) < draw(st.sampled_from([0.1, 0.5, 0.9]))).astype(int)
    return Y, rng.integers(0, draw(st.sampled_from(levels)), shape) / 7


UNTIED = cases(levels=[10**12])


def mixed(Y, axis):
    return Y.any(axis=axis) & ~Y.all(axis=axis)


@given(UNTIED)
def test_ranking_metrics_equal_scikit_learn_on_rows_with_both_kinds_of_label(case):
    Y, scores = case
    rows = mixed(Y, 1)
    for name, oracle in [
        ("ranking_loss", sk.label_ranking_loss),
        ("average_precision", sk.label_ranking_average_precision_score),
        ("coverage", lambda *a: sk.coverage_error(*a) - 1),
        ("normalized_coverage", lambda *a: (sk.coverage_error(*a) - 1) / Y.shape[1]),
        ("ndcg", sk.ndcg_score),
    ]:
        value, skipped = create_metric(name).measure(Y, scores)
        assert skipped == (~rows).sum()
        assert value == pytest.approx(oracle(Y[rows], scores[rows]) if rows.any() else NAN, nan_ok=True)


@given(UNTIED, st.integers(1, 12))
def test_top_of_the_ranking_equals_a_sort(case, k):
    Y, scores = case
    ranked = [y[np.argsort(-s)] for y, s in zip(Y, scores, strict=True) if 0 < y.sum() < len(y)]
    if ranked:
        assert create_metric("precision_at_k", k=k)(Y, scores) == pytest.approx(
            np.mean(np.array(ranked)[:, :k])
        )
        assert create_metric("one_error")(Y, scores) == pytest.approx(1 - np.mean([y[0] for y in ranked]))


@pytest.mark.parametrize("name", [name for name in ALL if create_metric(name).takes == "scores"])
@settings(max_examples=25)
@given(st.lists(st.tuples(st.sampled_from([0, 1, 1, 0, NAN]), st.integers(0, 2)), min_size=2, max_size=5))
def test_tied_scores_get_the_mean_over_all_their_orders(name, entries):
    metric, (truth, scores) = create_metric(name), np.array(entries, float).T
    shape = (-1, 1) if name in ("map", "macro_auc") else (1, -1)
    orders = itertools.permutations(np.arange(len(scores)) / 10)
    each = [metric(truth.reshape(shape), (scores + order).reshape(shape)) for order in orders]
    assert metric(truth.reshape(shape), scores.reshape(shape)) == pytest.approx(np.mean(each), nan_ok=True)


@given(cases())
def test_ties_in_one_row_do_not_reach_another(case):
    Y, scores = case
    for name in ("average_precision", "ranking_loss", "ndcg", "precision_at_k", "coverage", "one_error"):
        metric = create_metric(name)
        if alone := [metric(Y[[i]], scores[[i]]) for i in np.flatnonzero(mixed(Y, 1))]:
            assert metric(Y, scores) == pytest.approx(np.mean(alone))


@given(cases())
def test_macro_auc_equals_scikit_learn_on_labels_with_both_classes(case):
    Y, scores = case
    each = [sk.roc_auc_score(Y[:, j], scores[:, j]) for j in np.flatnonzero(mixed(Y, 0))]
    expected = np.mean(each) if each else NAN, Y.shape[1] - len(each)
    assert create_metric("macro_auc").measure(Y, scores) == pytest.approx(expected, nan_ok=True)


@given(cases())
def test_metrics_of_predictions_equal_scikit_learn(case):
    Y, scores = case
    P = (scores > np.median(scores)).astype(int)
    assert create_metric("hamming_loss")(Y, P) == pytest.approx(sk.hamming_loss(Y, P))
    assert create_metric("subset_accuracy")(Y, P) == pytest.approx(sk.accuracy_score(Y, P))
    for name, average in [("micro_f1", "micro"), ("macro_f1", "macro"), ("example_f1", "samples")]:
        expected = sk.f1_score(Y, P, average=average, zero_division=NAN)
        assert create_metric(name)(Y, P) == pytest.approx(expected, nan_ok=True)


@pytest.mark.parametrize("name", ALL)
def test_unknown_labels_are_left_out(name):
    rng, metric = np.random.default_rng(0), create_metric(name)
    Y, output = (rng.random((30, 6)) < 0.4).astype(float), rng.random((30, 6))
    output = output if metric.takes == "scores" else output.round()
    hidden = Y.copy()
    hidden[:, 2] = hidden[7] = NAN
    without = [np.delete(np.delete(A, 2, axis=1), 7, axis=0) for A in (Y, output)]
    assert metric(hidden, output) == pytest.approx(metric(*without))
    assert np.isnan(metric(np.full_like(Y, NAN), output))


@pytest.mark.parametrize("name", ALL)
def test_the_declared_direction_prefers_the_truth(name):
    Y, metric = (np.random.default_rng(1).random((4, 174)) < 0.3).astype(int), create_metric(name)
    assert (metric(Y, Y) > metric(Y, 1 - Y)) == metric.higher_is_better


@pytest.mark.parametrize(
    ("name", "Y", "output", "message"),
    [
        ("coverage", [[1, -1]], [[0.2, 0.1]], "1, 0 or NaN"),
        ("coverage", [[1, 0]], [[NAN, 0.1]], "finite"),
        ("coverage", [[1, 0]], [[0.2], [0.1]], "rows x labels"),
        ("hamming_loss", [[1, 0]], [[0.7, 0.1]], "not scores"),
    ],
)
def test_input_that_would_give_a_wrong_number_is_refused(name, Y, output, message):
    with pytest.raises(InputError, match=message):
        create_metric(name)(Y, output)


@given(UNTIED)
def test_map_and_micro_auc_equal_scikit_learn(case):
    Y, scores = case
    each = [sk.average_precision_score(Y[:, j], scores[:, j]) for j in np.flatnonzero(mixed(Y, 0))]
    expected = np.mean(each) if each else NAN, Y.shape[1] - len(each)
    assert create_metric("map").measure(Y, scores) == pytest.approx(expected, nan_ok=True)
    pooled = sk.roc_auc_score(Y, scores, average="micro") if mixed(Y, None) else NAN
    assert create_metric("micro_auc")(Y, scores) == pytest.approx(pooled, nan_ok=True)


@given(cases())
def test_cf1_is_the_f1_of_scikit_learns_macro_precision_and_recall(case):
    Y, predictions = case[0], (case[1] > case[1].mean()).astype(int)
    seen, expected = np.flatnonzero((Y + predictions).any(axis=0)), NAN
    if len(seen):
        p, r, *_ = sk.precision_recall_fscore_support(
            Y, predictions, labels=seen, average="macro", zero_division=0
        )
        expected = 2 * p * r / (p + r) if p else 0
    measured = create_metric("cf1").measure(Y, predictions)
    assert measured == pytest.approx((expected, Y.shape[1] - len(seen)), nan_ok=True)

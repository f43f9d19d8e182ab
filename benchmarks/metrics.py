"""Metrics beside scikit-learn's, on random scores rounded to two digits, so with many ties."""

from functools import partial

import numpy as np
from sklearn import metrics as sk

from benchmarks.harness import beside, measure
from mlbench import create_metric

BASELINES = {
    "ranking_loss": sk.label_ranking_loss,
    "coverage": sk.coverage_error,
    "average_precision": sk.label_ranking_average_precision_score,
    "macro_auc": sk.roc_auc_score,
    "ndcg": sk.ndcg_score,
    "hamming_loss": sk.hamming_loss,
    "subset_accuracy": sk.accuracy_score,
    "micro_f1": partial(sk.f1_score, average="micro"),
    "macro_f1": partial(sk.f1_score, average="macro"),
    "example_f1": partial(sk.f1_score, average="samples", zero_division=0),
}
WITHOUT_BASELINE = ["one_error", "normalized_coverage", "precision_at_k"]


def row(names, n, q):
    rng = np.random.default_rng(0)
    Y = (rng.random((n, q)) < max(0.05, 2 / q)).astype(int)
    scores = (rng.random((n, q)) + 0.3 * Y).round(2)
    outputs = {"scores": scores, "predictions": (scores > 0.95).astype(int)}
    calls = [(name, metric := create_metric(name), outputs[metric.takes]) for name in names]
    ours = measure(lambda: [metric(Y, output) for _, metric, output in calls])
    if names[0] in WITHOUT_BASELINE:
        return {"mlbench s": ours.seconds, "peak MB": round(ours.peak_mb)}
    return beside(ours, measure(lambda: [BASELINES[name](Y, output) for name, _, output in calls]))


def jobs():
    for n, q in [(300, 6), (20_000, 100)]:
        yield f"three ranking metrics and macro AUC, {n} x {q}", partial(row, list(BASELINES)[:4], n, q)
    for name in [*BASELINES, *WITHOUT_BASELINE]:
        yield f"{name}, 20000 x 100", partial(row, [name], 20_000, 100)

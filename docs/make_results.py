"""Writes results.md and its diagrams from the shipped results and results.md.in."""

from pathlib import Path

import jinja2
import numpy as np

import mlbench
from mlbench.execution.forecast import seconds_of
from mlbench.experiment.grading import Threshold
from mlbench.report import facts
from mlbench.report.standing import place, position
from mlbench.report.wording import listed, omissions, rough
from mlbench.store.identity import EXPERIMENT_VERSION
from mlbench.suite.items import Reader
from mlbench.suite.metrics import plan_metrics
from mlbench.suite.mistakes import Mistakes

HERE = Path(__file__).resolve().parent
AP = "average_precision"


def mean_of(analysis, method, dataset=None):
    scores = analysis.scores
    rows = [i for i, name in enumerate(scores.datasets) if dataset in (None, name)]
    return scores.mean[rows, scores.methods.index(method)].mean()


def ranks_of(analysis, method):
    return analysis.ranks[:, analysis.methods.index(method)]


class Shipped:
    """A suite's shipped results, pooled over its noise levels."""

    def __init__(self, suite):
        self.suite, self.results = suite, mlbench.rank(track=suite)
        self.manifest, records = self.results.manifest, self.results.records
        self.splits = len({(cell.repeat, cell.fold) for cell in self.manifest.cells})
        self.outdated = self.manifest.experiment_version < EXPERIMENT_VERSION
        self.hours = sum(map(seconds_of, records.values())) / 3600
        self.by_metric = {m.label: self.results.statistics(m.label, pool=True) for m in self.manifest.metrics}
        self.ap = self.by_metric[AP]
        [loss] = plan_metrics(["hamming_loss"], Threshold("cardinality"), Reader(HERE, Mistakes(suite)))
        manifest = self.manifest.model_copy(update={"metrics": [loss.info]})
        self.shared_rule = mlbench.Results(self.results.store, manifest, records).statistics(pool=True)

    def title(self, metric):
        return self.manifest.report.names["metrics"].get(metric, metric)

    def in_text(self, metric):
        title = self.title(metric)
        return title if title.startswith("Hamming") else title[0].lower() + title[1:]

    def table(self):
        others = {self.title(name): each for name, each in self.by_metric.items() if name != AP}
        others["Hamming loss, shared rule"] = self.shared_rule

        def cell(analysis, method):
            ranks = analysis.average_ranks
            return ("**{:.2f}**" if place(ranks, method) == 1 else "{:.2f}").format(ranks[method])

        rows = [
            [
                f"`{method}`",
                cell(self.ap, method),
                "{:.1f} to {:.1f}".format(*self.ap.rank_intervals[method]),
                "–" if np.isnan(mean := self.mean(method)) else f"{mean:.3f}",
                *(cell(each, method) for each in others.values()),
            ]
            for method in self.ap.average_ranks
        ]
        header = ["Method", "Average precision", "95% interval", "Mean value", *others]
        lines = [header, ["---"] + ["--:"] * (len(header) - 1), *rows]
        return "\n".join(f"| {' | '.join(line)} |" for line in lines)

    def remarks(self):
        said = [f"There are {facts.progress(self.results)}", *omissions(self.ap), *rough(self.ap)]
        return " ".join(["**These figures are [outdated](#what-is-shipped).**"] * self.outdated + said)

    def mean(self, method, metric=AP, dataset=None):
        return mean_of(self.by_metric[metric], method, dataset)

    def of_nothing(self, dataset):
        """The Hamming loss of predicting no label."""
        key = next(metric.key for metric in self.manifest.metrics if metric.label == "hamming_loss")
        done = facts.finished(self.results)
        return np.mean([record.metrics[key].of_nothing for cell, record in done if cell.dataset == dataset])

    def lost_to_nothing(self):
        scores = self.shared_rule.scores
        best = zip(scores.datasets, np.nanmin(scores.mean, axis=1), strict=True)
        return [dataset for dataset, loss in best if loss > self.of_nothing(dataset)]

    def firsts(self, method):
        """At each level: on how many pairs of dataset and metric it is best, alone or not."""
        return [
            sum(
                int((ranks_of(each, method) == each.ranks.min(axis=1)).sum())
                for each in (self.results.statistics(metric, level.label) for metric in self.by_metric)
            )
            for level in self.manifest.conditions
        ]

    def wins(self, method, other):
        """By metric: on how many datasets it is ahead."""
        pairs = self.by_metric.items()
        return {name: int((ranks_of(each, method) < ranks_of(each, other)).sum()) for name, each in pairs}

    def counts(self, wins):
        return listed(f"{self.in_text(metric)} on {number}" for metric, number in wins.items())

    def places_of(self, method):
        return [place(each.average_ranks, method) for each in self.by_metric.values()]

    def places(self, method):
        found = {}
        for _, metric in sorted(zip(self.places_of(method), self.by_metric, strict=True)):
            found.setdefault(position(self.by_metric[metric].average_ranks, method), []).append(metric)
        return "; ".join(f"{where} in {listed(map(self.in_text, some))}" for where, some in found.items())

    def falls(self):
        """Of each method's mean average precision, from the first level to the last."""
        first, *_, last = (self.results.statistics(AP, level.label) for level in self.manifest.conditions)
        return {method: mean_of(first, method) - mean_of(last, method) for method in first.methods}

    def gains(self, full, metric=AP):
        """By how much the full method's mean exceeds each other's."""
        others = [method for method in self.ap.methods if method != full]
        return {method: self.mean(full, metric) - self.mean(method, metric) for method in others}


def page():
    environment = jinja2.Environment(undefined=jinja2.StrictUndefined, trim_blocks=True)
    environment.filters |= {
        "listed": lambda things: listed(map(str, things)),
        "names": lambda names: listed([f"`{name}`" for name in names] or ["none"]),
        "without": lambda values, name: [value for key, value in values.items() if key != name],
        "below": lambda values, limit: [key for key, value in values.items() if value < limit],
    }
    template = environment.from_string((HERE / "results.md.in").read_text("utf-8"))
    return template.render(Shipped=Shipped, mean_of=mean_of, position=position)


if __name__ == "__main__":
    (HERE / "results.md").write_text(page(), "utf-8")
    for suite in ("cs2pml-paper", "rglc-paper"):
        figures = mlbench.rank(track=suite).statistics(AP, pool=True).figures()
        diagram = next(figure for name, figure in figures.items() if name.lower().startswith("nemenyi"))
        (HERE / f"figures/{suite}.svg").write_bytes(diagram.export("svg"))

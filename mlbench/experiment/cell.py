"""Computes one cell: split, corrupt and scale, tune, fit, score."""

import importlib
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import sklearn

from mlbench.core.adapter import Abilities
from mlbench.core.arrays import Array
from mlbench.core.errors import first_line
from mlbench.core.estimators import abilities_of, configured
from mlbench.core.hashing import digest, seed_for
from mlbench.experiment.early_stopping import HoldOutSource
from mlbench.experiment.fitting import Fitting
from mlbench.experiment.foreknowledge import require_unfitted
from mlbench.experiment.grading import NO_COUNT, Threshold, cardinality, grade
from mlbench.experiment.judging import Judge
from mlbench.experiment.packed import Packed, keeping_settings
from mlbench.experiment.preparation import Corruption, PreparedSplit, prepare
from mlbench.experiment.protocol import DatasetArrays, Protocol
from mlbench.experiment.recovery import to_grade, training_scores
from mlbench.experiment.space import Space
from mlbench.experiment.tuning import Search
from mlbench.experiment.twins import tied
from mlbench.store.cells import label_bytes, pack_arrays
from mlbench.store.provenance import library_versions, machine
from mlbench.store.reads import Reads
from mlbench.store.records import Judgement, MetricValue, Provenance, Record, TuningInfo, jsonable

Keep = Callable[[Judgement], object]  # is given each judgement of a search as it is made
Three = tuple[Array, Array, Array]


class MethodSetup(NamedTuple):
    """A method as the suite set it up."""

    estimator: Packed
    seeded: list[str]  # the parameters that take the cell's seed
    searched: Packed  # the arguments of its `Space`, and its parameters for rough fits
    placed: Sequence[str] = ()  # the parameters that take the run's device
    takes_gpu: bool = False


@dataclass(frozen=True)
class Setup:
    """All that the cells of a suite share, by label. A worker receives it once."""

    protocol: Protocol
    methods: dict[str, MethodSetup]
    conditions: dict[str, list[tuple[str, Packed, bool]]]  # by digest; each a packed `Corruption`
    metrics: dict[str, Packed]
    threshold: Threshold
    tuning: TuningInfo
    criterion: Packed
    train_metrics: frozenset[str] = frozenset()  # the keys of those that are taken on the training rows
    device: str = "cpu"

    def on_gpu(self, method: str) -> bool:
        return self.device == "cuda" and self.methods[method].takes_gpu

    def worker_kind(self, method: str) -> str:
        """Only methods of one kind may share a process, since a user's code can change global settings."""
        own = self.methods[method].estimator, self.methods[method].searched
        return " ".join(packed.code_digest for packed in own if packed.is_users)

    def folders(self, method: str, noise: str) -> str:
        """A digest of where the user's modules lie. In another place, the same code may read other files."""
        models = [packed for _, packed, _ in self.conditions[noise]]
        return digest([packed.folders for packed in [self.methods[method].estimator, *models]])


class Job(NamedTuple):
    dataset: str  # its digest
    noise: str  # its digest on that dataset
    method: str
    repeat: int
    fold: int
    judgements: tuple[Judgement, ...] = ()  # what an earlier attempt's search had found


class Outputs(NamedTuple):
    """What a method gave for a split, with the rows in the order in which it got them."""

    scores: Array
    predictions: Array | None
    train_scores: Array | None
    history: Mapping[str, Any]


class Finished(NamedTuple):
    record: Record
    arrays: bytes = b""


class CellComputer:
    """Computes cells one after another, keeping what consecutive ones share."""

    def __init__(self, setup: Setup, datasets: Mapping[str, DatasetArrays], keep: Keep = id) -> None:
        self.setup, self.datasets, self.keep = setup, datasets, keep
        self.criterion_reads = Reads()
        self.method_reads, self.noise_reads, self.metric_reads = Reads(), Reads(), Reads()
        self._opened: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._splits = lru_cache(maxsize=16)(self._make_splits)
        self.prepared = lru_cache(maxsize=1)(self._prepare)

    @contextmanager
    def _using(self, packed: Packed, reads: Reads) -> Iterator[Any]:
        """The object, under the settings that its own import made and no others, with its reads noted."""
        if id(packed) not in self._opened:
            with keeping_settings(), reads.watching(packed.is_users):
                sklearn.set_config(**{"transform_output": "default"} | packed.sklearn_config)
                if packed.uses_torch:  # so that it is seeded from the first fit on
                    importlib.import_module("torch")
                self._opened[id(packed)] = packed.open(), sklearn.get_config()
            reads.note_names(packed.texts if packed.is_users else (), packed.folders)
        thing, config = self._opened[id(packed)]
        with sklearn.config_context(**config), np.errstate(), reads.watching(packed.is_users):
            yield thing

    def import_method(self, job: Job) -> None:
        """Done before the cell's clock starts."""
        with self._using(self.setup.methods[job.method].estimator, self.method_reads):
            pass

    def _make_splits(self, dataset: str, repeat: int) -> list[tuple[Array, Array]]:
        return self.setup.protocol.splits(self.datasets[dataset], repeat)

    def _prepare(self, dataset: str, condition: str, repeat: int, fold: int) -> PreparedSplit:
        protocol, noise = self.setup.protocol, []
        for name, packed, test in self.setup.conditions[condition]:
            with self._using(packed, self.noise_reads) as model:
                noise.append(Corruption(name, model, test))
        split, seed = self._splits(dataset, repeat)[fold], seed_for(protocol.seed, "noise", repeat, fold)
        watched = any(packed.is_users for _, packed, _ in self.setup.conditions[condition])
        with self.noise_reads.watching(watched):
            return prepare(self.datasets[dataset], split, noise, protocol, seed)

    def compute(self, job: Job) -> Finished:
        setup, method = self.setup, self.setup.methods[job.method]
        split = self.prepared(job.dataset, job.noise, job.repeat, job.fold)
        seed = seed_for(setup.protocol.seed, "method", job.repeat, job.fold)
        record = Record(status="ok")
        with self._using(method.estimator, self.method_reads) as estimator:
            placed = dict.fromkeys(method.placed if setup.on_gpu(job.method) else (), setup.device)
            estimator = configured(estimator, dict.fromkeys(method.seeded, seed) | placed)
            require_unfitted(estimator, split)
            chosen = self._tune(estimator, job, split, seed, record)
            source = HoldOutSource.of(split, setup.tuning.policy)
            fitting = Fitting(estimator, split.X, split.Y, split.X_test, split.test_in_X, seed, source)
            fit = fitting.one(chosen)
            train_scores = self._train_scores(fit.model, abilities_of(estimator), split, record)

        history = getattr(fit.model, "objective_history_", {})
        history = history if isinstance(history, Mapping) else {"objective": history}
        record.fit_seconds, record.predict_seconds = fit.fit_seconds, fit.predict_seconds
        record.adapted, record.learned_cut, record.warnings = (
            fitting.adapted(fit),
            fit.learned_cut,
            fit.warnings,
        )
        return self.finish(job, split, Outputs(fit.scores, fit.predictions, train_scores, history), record)

    def _train_scores(
        self, model: Any, abilities: Abilities, split: PreparedSplit, record: Record
    ) -> Array | None:
        """If a metric needs them. A method that fails here keeps its test results."""
        scores = None
        if self.setup.train_metrics:
            try:
                scores, record.train_scores = training_scores(model, abilities, split)
            except Exception as error:
                record.train_scores, record.train_error = "none", first_line(error)
        return scores

    def finish(self, job: Job, split: PreparedSplit, outputs: Outputs, record: Record) -> Finished:
        """Grade a method's outputs, and pack them with their rows back in the dataset's order."""
        order, n = np.argsort(split.test_rows), len(split.train_rows)
        scores, truth = tied(outputs.scores[order], split.twins), split.test_truth[order]
        predictions = np.full(truth.shape, -1) if outputs.predictions is None else outputs.predictions[order]
        best_known = np.where(np.isnan(split.train_truth), split.Y[:n], split.train_truth)
        further = {"test_rows": split.test_rows[order], "label_counts": (best_known == 1).sum(axis=0)}
        train = None
        if outputs.train_scores is not None:
            order = np.argsort(split.train_rows)
            train = tied(outputs.train_scores[order], split.twins), split.Y[order], split.train_truth[order]
            further |= {"train_rows": split.train_rows[order], "train_scores": train[0]}
            further |= {"train_given": label_bytes(train[1]), "train_truth": label_bytes(train[2])}
        arrays = pack_arrays(scores, predictions, truth, outputs.history.values(), **further)

        record.drawn, record.realised_noise = split.drawn, split.realised_noise
        record.stages, record.array_bytes = list(map(str, outputs.history)), len(arrays)
        record.no_predictions = outputs.predictions is None
        record.hard_labels = bool(np.array_equal(scores, predictions) and np.ptp(scores, axis=0).any())
        record.given_cardinality = cardinality(split.Y)
        record.true_cardinality = cardinality(split.train_truth)
        record.provenance = self._provenance(job)
        self.add_metrics(record, (scores, predictions, truth), train)
        return Finished(record, arrays)

    def add_metrics(self, record: Record, test: Three, train: Three | None) -> None:
        """Give the record the values that it lacks. A metric that fails costs only its own.

        `test` has the scores, own predictions and truth; `train` the scores, given labels and truth.
        """
        setup, (scores, own, truth) = self.setup, test
        on_test = truth, scores, setup.threshold.apply(scores, own, record.cardinality)
        on_train = to_grade(*train, setup.threshold) if train and setup.train_metrics else None
        no_rule = record.no_predictions and setup.threshold.rule == "own"
        no_count = setup.threshold.rule == "cardinality" and (
            record.true_cardinality is None and record.given_cardinality is None
        )
        for key, packed in setup.metrics.items():
            if key in record.metrics:
                continue
            graded = on_train if key in setup.train_metrics else on_test
            try:
                with self._using(packed, self.metric_reads) as metric:
                    if graded is None:
                        record.metrics[key] = MetricValue(value=None, error=record.train_error)
                    elif graded is on_test and no_rule and metric.takes == "predictions":
                        record.metrics[key] = MetricValue(value=None)
                    elif graded is on_test and no_count and metric.takes == "predictions":
                        record.metrics[key] = MetricValue(value=None, error=NO_COUNT)
                    else:
                        record.metrics[key] = grade(metric, *graded)
            except (Exception, SystemExit) as error:
                record.metrics[key] = MetricValue(value=None, error=first_line(error))
        record.provenance.metric_reads |= self.metric_reads.found()

    def _reads(self, job: Job) -> dict[str, str]:
        own = self.method_reads.found() if self.setup.worker_kind(job.method) else {}
        return self.noise_reads.found() | self.criterion_reads.found() | own

    def _provenance(self, job: Job) -> Provenance:
        reads = self._reads(job)
        torch = sys.modules.get("torch") if self.setup.methods[job.method].takes_gpu else None
        gpu = f", {torch.cuda.get_device_name()}" if torch and torch.cuda.is_initialized() else ""
        return Provenance(
            code=self.setup.methods[job.method].estimator.code_digest,
            reads=reads,
            folders=self.setup.folders(job.method, job.noise) if any(reads.values()) else "",
            libraries=library_versions() | ({"torch": str(torch.__version__)} if torch else {}),
            machine=machine() + gpu,
        )

    def _tune(
        self, estimator: Any, job: Job, split: PreparedSplit, seed: int, record: Record
    ) -> Mapping[str, Any]:
        """The parameters to fit with. The trials go into the record."""
        setup, method, start = self.setup, self.setup.methods[job.method], time.perf_counter()
        with self._using(method.searched, self.method_reads) as (axes, budget, rough):
            space = Space(axes, budget)
        if budget < 2:
            return {}

        def keep(judgement: Judgement) -> None:
            self.keep(judgement.model_copy(update={"drawn": split.drawn, "reads": self._reads(job)}))

        known = [each for each in job.judgements if each.drawn == split.drawn]
        with self._using(setup.criterion, self.criterion_reads) as criterion:
            judge = Judge(setup.tuning, criterion, setup.threshold, estimator, split, seed, known, keep)
        search = Search(space, rough, judge)
        with self.criterion_reads.watching(setup.criterion.is_users):
            chosen = search.choose()
        record.chosen, record.trials = jsonable(chosen), search.trials()
        record.tuning_seconds = time.perf_counter() - start + sum(each.seconds for each in known)
        return chosen

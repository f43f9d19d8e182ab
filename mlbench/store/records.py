"""The JSON documents of the store. Reports are made from these alone, without data or plugins."""

from typing import Any, Literal

from pydantic import BaseModel, Field
from pydantic_core import to_jsonable_python

FORMAT = 2

Status = Literal["ok", "failed", "timeout", "skipped"]
Policy = Literal["none", "observed", "clean", "oracle"]


def jsonable(params: Any) -> Any:
    """Parameter values as JSON can hold them; an object becomes its `repr`."""
    return to_jsonable_python(
        params, inf_nan_mode="strings", fallback=lambda v: v.tolist() if hasattr(v, "tolist") else repr(v)
    )


class DatasetInfo(BaseModel):
    label: str
    digest: str  # of the content
    rows: int
    features: int  # as methods get them
    attributes: int | None = None  # as the file has them
    labels: int
    cardinality: float
    candidate_cardinality: float | None = None  # if it has real candidate labels
    credit: str = ""
    citation: str = ""
    label_names: list[str] = []
    notes: list[str] = []


class Sweep(BaseModel):
    """Marks one point of a sensitivity study: method `of` with one parameter changed, or two."""

    of: str
    parameter: str
    value: Any
    second_parameter: str = ""  # set where the sweep crosses two parameters
    second_value: Any = None


class MethodInfo(BaseModel):
    label: str
    name: str  # the registered name, else the class
    params: dict[str, Any] = {}  # as the suite set them
    version: int = 1
    params_digest: str
    code_digest: str  # "" for a built-in method
    tuning_digest: str
    candidates: int = 1  # parameter settings tried in each cell
    fidelity: str = ""
    defaults: str = ""  # "authors", "ours", "self-tuned", "imported", or "" if not declared
    citation: str = ""
    ablation_of: str = ""  # the label of the full method; its name, where a class declares it
    sweep: Sweep | None = None
    hold_out: Literal["", "weak", "true"] = ""  # the labels of the rows that it holds out during a fit
    side_knowledge: dict[str, Any] = {}  # by parameter: its value, "estimated" or "tuned"
    request: str = ""  # for a built-in that needs an optional library: a digest that can be made without it


class DatasetLevel(BaseModel):
    """What a noise condition is on one dataset."""

    digest: str
    values: dict[str, Any]  # the parameters that were given by dataset, as {"candidates.total": 3}


class ConditionInfo(BaseModel):
    label: str  # "none" without noise
    digest: str  # "" if it differs by dataset
    levels: dict[str, Any] = {}  # the values that differ between conditions, as {"candidates.ratio": 0.5}
    by_dataset: dict[str, DatasetLevel] = {}  # by label; empty if all datasets get the same parameters
    out_of_reach: list[str] = []  # the datasets on which a level cannot be realised

    def digest_on(self, dataset: str) -> str:
        return self.by_dataset[dataset].digest if self.by_dataset else self.digest


class MetricInfo(BaseModel):
    label: str  # the column of results.csv
    key: str  # where a record keeps its value; covers parameters, a user's code and the thresholding rule
    higher_is_better: bool
    takes: Literal["scores", "predictions"]
    rows: Literal["test", "train"] = "test"
    summary: str = ""

    @property
    def name(self) -> str:
        """The registered name, else the class, whatever the label is."""
        return (self.key.rpartition("-")[0] or self.key).removesuffix("-train")


class ReportInfo(BaseModel):
    """How the report shows things. No result depends on it."""

    names: dict[str, dict[str, str]] = {}  # "methods", "datasets", "metrics" or "noise", then the label
    own: list[str] = []  # the labels of the user's methods
    digits: int | None = None
    ranks: bool | None = None
    leaderboard: bool = False


class TuningInfo(BaseModel):
    policy: Policy = "none"
    budget: int | None = 20  # None if it follows the size of each space
    metric: str = "average_precision"
    folds: int = 3
    validation_size: float | None = None  # one validation part of this size, in place of folds
    search: Literal["racing", "exhaustive"] = "exhaustive"  # format 1 had no other

    @property
    def races(self) -> bool:
        """An oracle is an upper bound only if it sees every setting as it is."""
        return self.search == "racing" and self.policy != "oracle"


class Cell(BaseModel):
    """One dataset, noise condition, split and method, by their labels."""

    dataset: str
    noise: str
    method: str
    repeat: int
    fold: int
    key: str


class Manifest(BaseModel):
    """One run of a suite. It names the cells that a report may use."""

    format: int = FORMAT
    title: str
    seed: int
    protocol: str  # in words
    protocol_digest: str
    experiment_version: int = 1
    threshold: str = ""  # the rule imposed on all methods, in words; "" if each uses its own
    threshold_rule: str = ""  # its name in the suite
    threshold_settings: dict[str, Any] = {}  # the whole [threshold] table
    by_label: bool = False  # whether the report has results by label
    tuning: TuningInfo = TuningInfo()
    control: str | None = None
    alpha: float = 0.05
    failed: Literal["leave-out", "rank-last"] = "leave-out"
    report: ReportInfo = ReportInfo()
    datasets: list[DatasetInfo]
    conditions: list[ConditionInfo]
    methods: list[MethodInfo]
    metrics: list[MetricInfo]
    notes: list[str] = []
    versions: dict[str, str] = {}
    cells: list[Cell]

    def digests(self) -> dict[tuple[str, str], tuple[str, str]]:
        """Those of a dataset and of its noise, by their labels."""
        return {
            (dataset.label, condition.label): (dataset.digest, condition.digest_on(dataset.label))
            for dataset in self.datasets
            for condition in self.conditions
        }


class MetricValue(BaseModel):
    value: float | None  # None where the metric is undefined
    skipped: int = 0  # rows or labels on which it was undefined
    error: str = ""  # why the metric failed, if it did
    of_nothing: float | None = None  # for Hamming loss: its value if no label were predicted


class Judgement(BaseModel):
    """One candidate on one validation fold. It is stored at once, so that a stopped search can go on."""

    point: tuple[int, ...]  # its place in the search space
    fold: int
    rough: bool = False  # whether it was fitted with the method's `rough` parameters
    value: float | None = None
    blocks: list[float | None] = []  # the criterion on each part of the fold
    error: str = ""
    seconds: float = 0.0
    drawn: str = ""  # these two are as in a record, and must still hold
    reads: dict[str, str] = {}


class Trial(BaseModel):
    """One candidate of a tuning."""

    params: dict[str, Any]
    value: float | None  # the mean over `folds`
    folds: list[float | None] = []  # the criterion on each validation fold that it was judged on
    rough: bool = False  # whether those fits were rough ones
    screening: float | None = None  # only under experiment version 2: the criterion on a third of the rows
    error: str = ""


class Identity(BaseModel):
    """Which experiment a cell is, as digests."""

    experiment_version: int
    dataset: str
    protocol: str
    noise: str
    method: str  # its class and parameters
    version: int  # the method's
    search: str


class Provenance(BaseModel):
    """What computed a cell."""

    code: str = ""  # a digest of the user's source and of the libraries that it imports
    reads: dict[str, str] = {}  # what the user's method and noise models read; see `store.reads`
    metric_reads: dict[str, str] = {}  # the same for the user's metrics
    folders: str = ""  # a digest of where the user's modules lay, if they read files
    drawing: str = ""  # a digest of the code that drew the split and the noise
    libraries: dict[str, str] = {}
    machine: str = ""


class Record(BaseModel):
    """The outcome of a cell."""

    cell: Cell | None = None  # under the labels that it was computed with
    identity: Identity | None = None  # format 1 has none
    drawn: str = ""  # the rest of the identity: a digest of the split and the noise as they were drawn
    provenance: Provenance = Field(default_factory=Provenance)
    source: Literal["computed", "published", "imported"] = "computed"
    status: Status
    reason: str = ""  # one line, unless the status is "ok"
    traceback: str = ""
    output: str = ""  # the end of what the method printed
    fit_seconds: float | None = None  # the final fit alone
    predict_seconds: float | None = None
    tuning_seconds: float | None = None
    metrics: dict[str, MetricValue] = {}  # by MetricInfo.key
    chosen: dict[str, Any] = {}  # the parameters that tuning chose; {} if there was no tuning
    trials: list[Trial] = []
    realised_noise: dict[str, float] = {}  # as {"candidates: false labels per true label": 0.98}
    adapted: list[str] = []  # what the adapter did
    learned_cut: float | None = None  # the threshold that the run learned, for a method that has none
    hard_labels: bool = False  # whether the scores are no more than the 0/1 predictions
    no_predictions: bool = False  # imported scores may come without any
    # Where the training rows' scores came from; "" if they were not asked for.
    train_scores: Literal["", "recovered", "scored", "none"] = ""
    train_error: str = ""  # why there are none, if the method failed to give them
    warnings: list[str] = []  # of the final fit, such as that its solver stopped short
    given_cardinality: float | None = None  # labels per labelled training row, as the method saw them
    true_cardinality: float | None = None  # the same without noise, where the truth is known
    stages: list[str] = []  # the names of the objective histories in the array file
    array_bytes: int = 0  # size of the array file; 0 if there is none

    @property
    def has_train_arrays(self) -> bool:
        return self.train_scores in ("recovered", "scored")

    @property
    def cardinality(self) -> float:
        """The labels per row that the `cardinality` rule predicts."""
        return (self.given_cardinality or 0) if self.true_cardinality is None else self.true_cardinality

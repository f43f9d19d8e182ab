"""The keys of a suite file and the values that they take."""

from typing import Annotated, Any, Literal
from unicodedata import category

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from mlbench.experiment.scaling import Scaling
from mlbench.store.records import Policy

DEFAULT_METRICS = [
    "hamming_loss",
    "ranking_loss",
    "one_error",
    "coverage",
    "normalized_coverage",
    "average_precision",
    "macro_auc",
    "micro_f1",
]


def as_list(value: Any) -> list[Any]:
    """One value stands for a list of one; so does an (X, Y) pair."""
    if isinstance(value, tuple) and any(getattr(item, "ndim", 0) == 2 for item in value):
        return [value]
    if hasattr(value, "tolist"):
        value = value.tolist()
    return list(value) if isinstance(value, list | tuple | range) else [value]


def _one_line(text: str) -> str:
    text = " ".join(text.split())
    if not 0 < len(text) <= 200 or any(category(character) == "Cc" for character in text):
        raise ValueError("must have 1 to 200 characters, and no control character")
    return text


Word = BeforeValidator(
    lambda value: value.strip().lower().replace("_", "-") if isinstance(value, str) else value
)
Several = Annotated[list[Any], BeforeValidator(as_list)]
Label = Annotated[str, AfterValidator(_one_line)]


def normal_key(key: Any) -> str:
    return str(key).strip().lower().replace("-", "_")


class Section(BaseModel):
    """Every key has a default, so that the rest can be checked after a bad one is set aside."""

    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)

    @classmethod
    def known_keys(cls) -> list[str]:
        return [field.alias or name for name, field in cls.model_fields.items()]

    @classmethod
    def respelt(cls, table: dict[Any, Any]) -> dict[str, Any]:
        """`Train-Size` is `train_size`. A key that is there in two spellings stays unknown in one."""
        known, result = cls.known_keys(), dict[str, Any]()
        for key, value in table.items():
            normal = normal_key(key)
            result[
                normal if normal in known and normal not in table and normal not in result else str(key)
            ] = value
        return result


class SuiteSection(Section):
    title: Label | None = None
    seed: int = 0
    datasets: Several = []
    methods: Several = []
    metrics: Several = DEFAULT_METRICS
    noise: Several = []
    control: str | None = None
    by_label: bool = False
    protocol: dict[str, Any] = {}
    tuning: dict[str, Any] = {}
    threshold: dict[str, Any] = {}
    statistics: dict[str, Any] = {}
    report: dict[str, Any] = {}


class ProtocolSection(Section):
    split: Annotated[Literal["hold-out", "k-fold", "published"], Word] | None = None
    train_size: float | None = Field(None, gt=0, lt=1)
    folds: int | None = Field(None, ge=2)
    repeats: int = Field(1, ge=1)
    stratified: bool = False
    transductive: bool = False
    scaling: Annotated[Scaling, Word] = "min-max"

    @model_validator(mode="after")
    def _one_kind_of_split(self) -> "ProtocolSection":
        kinds = {self.split, self.train_size and "hold-out", self.folds and "k-fold"} - {None}
        if len(kinds) > 1:
            raise ValueError('give only one of train_size, folds and split = "published"')
        if kinds == {"hold-out"} and not self.train_size:
            raise ValueError("a hold-out needs train_size")
        if kinds == {"published"} and self.stratified:
            raise ValueError("a published split cannot be stratified")
        if kinds <= {"k-fold"}:
            self.folds = self.folds or 5
        return self


class TuningSection(Section):
    policy: Annotated[Policy, Word] = "observed"
    budget: int | None = Field(None, ge=1, le=100_000)
    metric: Any = "average_precision"
    folds: int = Field(3, ge=2, le=1000)
    validation_size: float | None = Field(None, gt=0, lt=1)
    search: Annotated[Literal["racing", "exhaustive"], Word] = "racing"

    @model_validator(mode="after")
    def _one_kind_of_validation(self) -> "TuningSection":
        if self.validation_size and "folds" in self.model_fields_set:
            raise ValueError("give only one of folds and validation_size")
        return self


class ThresholdSection(Section):
    rule: Annotated[Literal["own", "fixed", "top-k", "cardinality"], Word] = "own"
    value: float = 0.5
    k: int = Field(1, ge=1)

    @model_validator(mode="after")
    def _keys_fit_the_rule(self) -> "ThresholdSection":
        for key, rule in [("value", "fixed"), ("k", "top-k")]:
            if key in self.model_fields_set and self.rule != rule:
                raise ValueError(f'{key} needs rule = "{rule}"')
        return self


class StatisticsSection(Section):
    alpha: float = Field(0.05, gt=0, lt=1)
    failed: Annotated[Literal["leave-out", "rank-last"], Word] = "leave-out"


class ReportSection(Section):
    names: dict[str, Label] = {}
    own: Annotated[list[str], BeforeValidator(as_list)] | None = None
    digits: int | None = Field(None, ge=0, le=10)
    ranks: bool | None = None
    leaderboard: bool = False


class Item(Section):
    """One dataset, metric or noise model. Keys that are not listed here are its parameters."""

    model_config = ConfigDict(extra="allow")

    name: str | None = None
    target: str | None = Field(None, alias="class")
    live: Any = Field(None, alias="object")  # from Python
    label: Label | None = None
    params: dict[str, Any] = {}

    @property
    def settings(self) -> dict[str, Any]:
        return self.params | {normal_key(key): value for key, value in (self.model_extra or {}).items()}


class MetricItem(Item):
    rows: Annotated[Literal["test", "train"], Word] = "test"


class DatasetItem(Item):
    path: Any = None


class NoiseItem(Item):
    together: bool = False
    test: bool = False


class MethodItem(Item):
    model_config = ConfigDict(extra="forbid")

    octave: str | None = None
    scores: Any = None
    grid: dict[str, Several] | None = None
    sweep: dict[str, Several] = {}
    cross: bool = False
    ablation_of: Label | None = None

"""The base of the neural methods."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self, dataclass_transform

import numpy as np
import torch
from scipy import sparse
from scipy.special import expit
from sklearn.preprocessing import StandardScaler
from torch import Tensor, nn

from mlbench.core.arrays import Array, Matrix, compact, labelled_rows
from mlbench.core.errors import InputError
from mlbench.core.hold_out import HOLD_OUT_SIZE, HoldOut
from mlbench.core.method import Abilities, Method
from mlbench.core.registry import installed
from mlbench.neural.inputs import Inputs
from mlbench.neural.network import Network
from mlbench.neural.training import Training
from mlbench.numerics.missing import fill_unknown, observed_means
from mlbench.params import COUNT, FLAG, NON_NEGATIVE, POSITIVE, SHARE, Range, Rule, one_of, optional, whole

_with_constructor = dataclass(kw_only=True, eq=False, repr=False)


@dataclass_transform(kw_only_default=True, eq_default=False)
class _Parameters(Method):
    """A subclass's annotated attributes are further parameters, and its `rules` add to its parent's."""

    # Whether a GPU may record one step of a pass and replay it. The loss must then do the same tensor
    # operations for every batch, and read no tensor's value in Python. A subclass does not inherit this.
    replayable: ClassVar[bool] = False

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        inherited = getattr(cls, "__dataclass_fields__", {})
        new_defaults = {name: field.type for name, field in inherited.items() if name in vars(cls)}
        cls.__annotations__ = new_defaults | inspect.get_annotations(cls)
        cls.rules = {**super(cls, cls).rules, **cls.rules}
        cls.replayable = vars(cls).get("replayable", False)
        _with_constructor(cls)


class NeuralMethod(_Parameters):
    """Override `loss(logits, Y)`, or `train(training)` if the loss needs the epoch or changes the labels.

    The scores are the sigmoids of the network's logits. Lost features take their column's mean.
    """

    width: int = 256
    depth: int = 1
    dropout: float = 0.2
    scaling: str = "centre"
    learning_rate: float = 0.003
    weight_decay: float = 5e-5
    batch_size: int = 32
    epochs: int = 30
    averaging: bool = True
    hold_out_size: float = 0.2
    epoch_metric: str = "average_precision"
    patience: int | None = None
    refit: bool = True
    device: str = "cpu"
    random_state: int | None = 0

    abilities = Abilities(missing_features=True, sparse=True)
    rules = {
        **dict.fromkeys(["width", "batch_size", "epochs"], COUNT),
        "depth": whole(0),
        "dropout": Rule("a share from 0 to below 1", lambda value: SHARE.accepts(value) and value < 1),
        "scaling": one_of("centre", "standard", "none"),
        "learning_rate": POSITIVE,
        "weight_decay": NON_NEGATIVE,
        **dict.fromkeys(["averaging", "refit"], FLAG),
        "hold_out_size": HOLD_OUT_SIZE,
        "epoch_metric": Rule(
            "the name of a metric", lambda value: isinstance(value, str) and installed().has("metrics", value)
        ),
        "patience": optional(COUNT),
        "device": Rule("'cpu' or 'cuda'", lambda value: str(value).partition(":")[0] in ("cpu", "cuda")),
        "random_state": optional(whole(0)),
    }
    search_space: ClassVar[Mapping[str, Sequence[Any] | Range]] = {
        "learning_rate": Range(3e-4, 3e-2, log=True)
    }
    rough = {"refit": False}
    threshold = 0.5  # for a direct call; a run learns one unless a subclass sets its own

    def loss(self, logits: Tensor, Y: Tensor) -> Tensor:
        """The number to minimise for one batch. Both arguments are rows x labels."""
        raise NotImplementedError(f"{type(self).__name__} must implement loss(logits, Y) or train(training)")

    def train(self, training: Training) -> None:
        optimizer = self.optimizer(training.network.parameters())
        for _ in training.epochs(self.epochs):
            training.one_pass(optimizer, lambda logits, rows: self.loss(logits, training.Y[rows]))

    def network(self, features: int, labels: int) -> nn.Module:
        return Network(features, labels, self.width, self.depth)

    def optimizer(self, parameters: Iterable[Any]) -> torch.optim.Optimizer:
        return torch.optim.Adam(
            parameters,
            self.learning_rate,
            weight_decay=self.weight_decay,
            fused=True,
            capturable=self.device != "cpu",
        )

    def fit(self, X: Matrix, Y: Array, hold_out: HoldOut | None = None) -> Self:
        """Without a `hold_out`, it draws one of `hold_out_size` and judges it by the labels in Y."""
        X, Y = self.check_training(X, Y)
        if hold_out is None:
            hold_out = HoldOut.draw(Y, self.hold_out_size, self.random_state)
        elif len(hold_out.rows) != len(Y) or not (labelled_rows(Y) & ~hold_out.rows).any():
            raise InputError(
                f"hold_out.rows must be a mask over the {len(Y)} rows, and leave some to train on"
            )

        def judge(logits: Tensor) -> float:
            return hold_out.score(_probabilities(logits), self.epoch_metric, self.threshold)

        X = compact(X)
        self._learn_scaling(X)
        inputs = self._inputs(X)
        with _seeded(self.random_state, inputs.device):
            self.network_ = self.network(X.shape[1], Y.shape[1])
            training = Training(
                self.network_,
                inputs,
                Y,
                hold_out,
                judge,
                batch_size=self.batch_size,
                dropout=self.dropout,
                averaging=self.averaging,
                patience=self.patience,
                replayable=self.replayable,
            )
            self.train(training)
            self.epoch_, self.hold_out_history_ = training.epoch, training.grades
            self.objective_history_ = {"loss": training.losses}
            if self.refit and hold_out.rows.any():
                self.network_ = self.network(X.shape[1], Y.shape[1])
                self.train(training := training.on_all_rows(self.network_))
                self.objective_history_["loss of the refit"] = training.losses
        self.network_.zero_grad()
        if self.abilities.unlabeled_rows:
            self.transduction_scores_ = _probabilities(inputs.logits(self.network_))
            self.transduction_ = self.decide(self.transduction_scores_)
        return self

    def decision_function(self, X: Matrix) -> Array:
        return _probabilities(self._inputs(compact(self.check_rows(X))).logits(self.network_))

    def has_own_rule(self, transduced: bool = False) -> bool:
        owners = [self, *(cls for cls in type(self).__mro__ if cls not in (NeuralMethod, Method))]
        return any(name in vars(owner) for owner in owners for name in ("threshold", "decide", "predict"))

    def _learn_scaling(self, X: Matrix) -> None:
        self.mean_, self.scale_ = observed_means(X), np.ones(X.shape[1])
        if self.scaling == "standard":
            self.scale_ = (
                StandardScaler(with_mean=not sparse.issparse(X)).fit(fill_unknown(X, self.mean_)).scale_
            )

    def _inputs(self, X: Matrix) -> Inputs:
        device = torch.device(self.device)
        if device.type == "cuda" and not torch.cuda.is_available():
            raise InputError(f"device is {self.device!r}, but PyTorch {torch.__version__} finds no GPU")
        return Inputs(fill_unknown(X, self.mean_), self.mean_ * (self.scaling != "none"), self.scale_, device)


def _probabilities(logits: Tensor) -> Array:
    """In float64, where large logits do not all round to 1."""
    return expit(logits.cpu().numpy().astype(float))


@contextmanager
def _seeded(seed: int | None, device: torch.device) -> Iterator[None]:
    """Inside, PyTorch's generators start from the seed. Afterwards they go on as if nothing was drawn."""
    gpus = (
        [torch.cuda.current_device() if device.index is None else device.index]
        if device.type == "cuda"
        else []
    )
    seed = int(np.random.default_rng(seed).integers(2**63))
    with torch.random.fork_rng(gpus):
        for generator in [torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)]:
            generator.manual_seed(seed)
        yield

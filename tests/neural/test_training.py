"""The shared network and training loop."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from tests.neural.support import assert_close, tensor, torch  # isort: split

import mlbench
from mlbench import HoldOut, InputError, create_method
from mlbench.checks.subject import easy_problem
from mlbench.neural import Inputs, Network, NeuralMethod, inputs
from mlbench.params import POSITIVE
from mlbench_baselines.neural import METHODS
from tests.doc_examples import Scratch, blocks
from tests.support import ROOT, average_precision

CPU = torch.device("cpu")


class Squared(NeuralMethod):
    weight: float = 1.0
    epochs = 3
    rules = {"weight": POSITIVE}

    def loss(self, logits, Y):
        return self.weight * ((logits.sigmoid() - Y) ** 2).mean()


def test_a_subclass_adds_parameters_and_changes_defaults():
    method = clone(Squared(weight=2.0, width=7))
    assert {"weight": 2.0, "width": 7, "epochs": 3, "dropout": 0.2}.items() <= method.get_params().items()
    with pytest.raises(InputError, match=r"(?s)dropout must be.*weight must be"):
        Squared(weight=0, dropout=1).fit(easy_problem().X, easy_problem().Y)


def test_a_run_learns_the_threshold_of_a_loss_that_states_none():
    assert not Squared().has_own_rule() and create_method("mlp").has_own_rule()


def test_a_subclass_is_not_replayed_unless_it_says_so():
    mlp = type(create_method("mlp"))
    assert mlp.replayable and not type("Changed", (mlp,), {}).replayable


def sparse_features():
    X = sparse.random_array((70, 40), density=0.05, format="csr", rng=0)
    assert not np.diff(X.indptr).all()  # some rows are empty
    return X, X.mean(axis=0), np.linspace(0.5, 2, 40)


def test_sparse_batches_give_the_outputs_and_gradients_of_dense_ones():
    (X, offset, scale), network, rows = sparse_features(), Network(40, 3, width=5), torch.randperm(70)
    for x, own in zip(Inputs(X, offset, scale, CPU).batches(network, rows, 32), rows.split(32), strict=True):
        assert not torch.is_tensor(x)
        outputs = network(x), network(tensor((X.toarray()[own] - offset) / scale))
        assert_close(outputs[0], outputs[1].detach())
        gradients = (torch.autograd.grad((each**2).sum(), list(network.parameters())) for each in outputs)
        for found, expected in zip(*gradients, strict=True):
            assert_close(found, expected)


def test_another_network_gets_dense_batches_of_a_matrix_too_large_to_hold_dense(monkeypatch):
    monkeypatch.setattr(inputs, "_DENSE_VALUES", 0)
    X, offset, scale = sparse_features()
    assert_close(Inputs(X, offset, scale, CPU).logits(torch.nn.Identity()), (X.toarray() - offset) / scale)


@pytest.mark.parametrize(("form", "dropped", "kept"), [(np.asarray, 0, 2 / 0.75), (sparse.csr_array, -1, 3)])
def test_dropout_has_its_rate_and_keeps_the_mean(form, dropped, kept):
    X = Inputs(form(np.full((500, 100), 3.0)), np.ones(100), np.ones(100), CPU)
    identity = Network(100, 100, depth=0).requires_grad_(False)
    identity.weight.copy_(torch.eye(100)), identity.bias.zero_()
    for x in (
        identity(*X.batches(identity, torch.arange(500), 500, 0.25)),
        X.distorted(torch.arange(500), 0.25),
    ):
        assert_close(x.unique(), [dropped, kept])
        assert (x == dropped).float().mean() == pytest.approx(0.25, abs=0.01)


def test_the_best_epoch_is_kept_and_patience_stops_soon_after_it():
    problem = easy_problem(n=100)
    rows = np.arange(100) < 40
    hold_out = HoldOut(rows, 1 - problem.Y[rows])  # learning makes these worse
    model = create_method("mlp", patience=3, refit=False).fit(problem.X, problem.Y, hold_out)
    assert len(model.hold_out_history_) == model.epoch_ + 3 < 30
    mixed = np.ptp(hold_out.Y, axis=1) > 0
    kept = average_precision(hold_out.Y[mixed], model.decision_function(problem.X[rows])[mixed])
    assert kept == pytest.approx(max(model.hold_out_history_)) and kept > model.hold_out_history_[-1]


@pytest.mark.parametrize("name", [entry.name for entry in METHODS])
def test_no_method_trains_on_the_held_out_rows_before_the_refit(name):
    problem, rows = easy_problem(), np.arange(60) < 20
    params = {"epochs": 4, "refit": False} | ({"kappa": 1.5} if name == "role" else {})
    params |= {"warmup_epochs": 1} if hasattr(create_method(name), "warmup_epochs") else {}
    first, second = (
        create_method(name, **params)
        .fit(problem.X, Y, HoldOut(rows, problem.Y[rows]))
        .decision_function(problem.X)
        for Y in (problem.Y, np.where(rows[:, None], problem.Y[rows][::-1].repeat(3, axis=0), problem.Y))
    )
    np.testing.assert_allclose(first, second, atol=1e-6)


def test_the_refit_trains_on_all_rows_with_their_given_labels_up_to_the_chosen_epoch():
    seen = []

    class Noting(Squared):
        def loss(self, logits, Y):
            seen.append(Y.sum(dim=0))
            return super().loss(logits, Y)

    problem, rows = easy_problem(), np.arange(60) < 20
    model = Noting(epochs=9, batch_size=60).fit(problem.X, problem.Y, HoldOut(rows, 1 - problem.Y[rows]))
    assert model.epoch_ < 9
    assert_close(torch.stack(seen), [problem.Y[20:].sum(axis=0)] * 9 + [problem.Y.sum(axis=0)] * model.epoch_)


def test_averaging_weighs_epoch_e_by_e_times_e_plus_1():
    X, Y = easy_problem().X, easy_problem().Y
    weights = [
        Squared(epochs=e, averaging=False, hold_out_size=0).fit(X, Y).network_.weight.detach()
        for e in (1, 2, 3)
    ]
    assert_close(
        Squared(hold_out_size=0).fit(X, Y).network_.weight, np.average(weights, axis=0, weights=[2, 6, 12])
    )


def test_a_fit_leaves_the_global_generator_alone():
    state = torch.get_rng_state()
    Squared().fit(easy_problem().X, easy_problem().Y)
    assert torch.equal(state, torch.get_rng_state())


def test_a_loss_that_is_not_finite_is_named():
    broken = type("Broken", (Squared,), {"loss": lambda self, logits, Y: (0 * logits).log().mean()})
    with pytest.raises(FloatingPointError, match="in pass 1"):
        broken().fit(easy_problem().X, easy_problem().Y)


def test_a_run_refits_only_the_leading_networks_and_prints_what_methods_were_told(tmp_path):
    methods = ["mlp", {"name": "role", "params": {"kappa": 1.5}, "grid": {}}, {"name": "ccmn", "grid": {}}]
    suite = {"metrics": ["average_precision"], "tuning": {"budget": 5, "validation_size": 0.3}}
    results = mlbench.run(
        suite, tmp_path, datasets=["synthetic-linear"], methods=methods, first_folds=1, debug=True
    )
    [trials] = [record.trials for record in results.records.values() if record.trials]
    assert len(trials) == 5 and 0 < sum(not trial.rough for trial in trials) < 5
    assert all(
        record.provenance.libraries["torch"] == torch.__version__ for record in results.records.values()
    )
    page = " ".join((tmp_path / "report.html").read_text("utf-8").split())
    assert (
        "Side knowledge of ROLE: kappa = 1.5. Side knowledge of CCMN: rho0 = estimated, rho1 = 0.0." in page
    )
    assert "made for images and run on features: ROLE and CCMN." in page


def test_the_manual_takes_a_new_loss_to_a_ranked_table(tmp_path):
    assert "Focal" in Scratch(tmp_path).follow(blocks(ROOT / "docs" / "neural.md"))

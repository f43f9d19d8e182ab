"""Each loss, and its gradient, against the values of the authors' own functions."""

import numpy as np
import pytest

from tests.neural.support import assert_close, tensor, torch  # isort: split

from mlbench import create_method
from mlbench.neural import Training
from mlbench_baselines.neural import cap, ccmn, em, mlp, role
from mlbench_baselines.neural._positives import with_unknowns
from tests.support import reference

ROWS = torch.arange(8)


@pytest.fixture
def values():
    return {name: tensor(array) for name, array in reference("neural-losses", "values").items()}


def single(values):
    return with_unknowns(values["single"])


def in_epoch(epoch, name, **params):
    return lambda z, v: create_method(name, **params).batch_loss(z, ROWS, single(v), epoch)


def cap_targets(v):
    return cap.pseudo_labels(v["second_logits"], v["cap_prior"].double().round(decimals=6), 1.0, 0.998)


LOSSES = {
    "bce": lambda z, v: mlp.binary_cross_entropy_with_logits(z, v["candidates"]),
    "masked_bce": lambda z, v: mlp.masked_cross_entropy(z, v["partial"]),
    "asl": lambda z, v: create_method("asl").loss(z, v["candidates"]),
    "ccmn_pml": lambda z, v: ccmn.unbiased_loss(z, v["candidates"], 0.3, 0.0),
    "ccmn_both": lambda z, v: ccmn.unbiased_loss(z, v["candidates"], 0.3, 0.2),
    "propml": lambda z, v: create_method("propml", lam=0.5).loss(z, v["candidates"]),
    "an": in_epoch(1, "wan", variant="an"),
    "an_ls": in_epoch(1, "wan", variant="an-ls"),
    "wan": in_epoch(1, "wan"),
    "epr": lambda z, v: role.expected_positives_loss(z, single(v), 1.5),
    "role": lambda z, v: role.joint_loss(z, v["second_logits"], single(v), 1.5),
    "em": lambda z, v: em.entropy_loss(z, single(v), torch.full_like(z, np.nan), 0.2, 0.4),
    "em_apl": lambda z, v: em.entropy_loss(z, single(v), v["apl_soft"], 0.2, 0.4),
    **{f"ll_{name}": in_epoch(3, "ll", variant=name, delta=0.05) for name in ("r", "ct", "cp")},
    "hill": in_epoch(1, "hill"),
    "splc": in_epoch(2, "hill", variant="splc"),
    "gr": in_epoch(4, "gr"),
    "cap": lambda z, v: create_method("cap").loss(z, cap_targets(v)),
}


@pytest.mark.parametrize("name", LOSSES)
def test_loss_and_gradient_match_the_authors(name, values):
    logits = values["logits"].requires_grad_()
    loss = LOSSES[name](logits, values)
    loss.backward()
    assert_close(loss, values[f"{name}_loss"])
    assert_close(logits.grad, values[f"{name}_grad"])


def test_no_reference_loss_is_left_out(values):
    assert {name.removesuffix("_loss") for name in values if name.endswith("_loss")} == set(LOSSES)


@pytest.mark.parametrize("name", LOSSES)
def test_loss_and_gradient_are_finite_where_the_network_is_certain(name, values):
    logits = (200 * values["logits"].sign()).requires_grad_()
    loss = LOSSES[name](logits, values)
    loss.backward()
    assert loss.isfinite() and logits.grad.isfinite().all()


def test_the_table_of_role_gets_the_authors_gradient(values):
    table = values["second_logits"].requires_grad_()
    role.joint_loss(values["logits"], table, single(values), 1.5).backward()
    assert_close(table.grad, values["role_grad_second"])


def test_em_chooses_the_authors_soft_negatives(values):
    P, Y = values["second_logits"].sigmoid(), single(values)
    soft = em.more_negatives(P, Y, torch.full_like(P, np.nan), 0.9 / 3)
    assert_close(soft, values["apl_soft"])
    again = em.more_negatives(P / 2, Y, soft, 0.9 / 3)
    assert torch.equal(again[~soft.isnan()], soft[~soft.isnan()])
    assert torch.equal((~again.isnan()).sum(dim=0), 2 * (~soft.isnan()).sum(dim=0))


def test_ll_cp_corrects_the_authors_labels_for_good(values):
    Y = single(values)
    create_method("ll", variant="cp", delta=0.05).batch_loss(values["logits"], ROWS, Y, 3)
    assert_close(Y.nan_to_num(), values["ll_cp_labels_after"])


def test_cap_chooses_the_authors_pseudo_labels(values):
    assert_close(cap_targets(values), torch.where(values["cap_mask"] == 1, values["cap_labels"], np.nan))


def test_cap_gives_a_label_that_is_too_rare_no_positive(values):
    assert not (cap.pseudo_labels(values["logits"], torch.full([6], 0.1), 1.0, 1.0) == 1).any()


def test_a_row_without_candidates_has_only_the_second_term_of_propml():
    loss = create_method("propml", lam=0.5).loss(torch.zeros(1, 4), torch.zeros(1, 4))
    assert_close(loss, 0.5 * 4 * np.log(2))


def test_a_known_negative_gets_the_cross_entropy_beside_unknown_labels():
    Y = with_unknowns(tensor([[1, 0, np.nan]]))
    assert_close(
        create_method("hill").batch_loss(torch.zeros(1, 3), ROWS[:1], Y, 1), 0.701869 + np.log(2) + 0.25
    )


def test_cap_gives_its_warm_up_a_whole_cycle_of_learning_rates(monkeypatch):
    rates, one_pass = [], Training.one_pass

    def noted(training, optimizer, *arguments):
        one_pass(training, optimizer, *arguments)
        rates.append(optimizer.param_groups[0]["lr"] / 0.003)

    monkeypatch.setattr(Training, "one_pass", noted)
    X = np.random.default_rng(0).random((64, 3))
    Y = np.where(np.arange(64)[:, None] < 32, X > 0.5, np.nan)
    create_method("cap", batch_size=8, hold_out_size=0, width=4).fit(X, Y)
    warm_up, rest = rates[:12], rates[12:]
    assert max(warm_up) > 0.95 and warm_up[-1] < 0.01
    assert np.argmax(rest) in (6, 7) and 0.25 < rest[-1] < 0.35  # epoch 28 of 40: (1 + cos(20 pi / 32)) / 2

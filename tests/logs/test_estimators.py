"""The estimators, the split, and what `fit` and `estimate` conclude."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pentathlon.scripts.bench.studies.logs import simulated
from pentathlon.scripts.bench.studies.logs.simulation import COLUMNS, chances_of_staying, of_offers, simulated_log
from pentathlon.trainers import logs
from pentathlon.trainers.logs import fitting
from pentathlon.trainers.logs.estimators import Estimator
from pentathlon.trainers.logs.log import Log, split

LINEAR = COLUMNS | {"oracle": "linear"}


def log_of(actions, rewards, propensities, customers=None):
    customers = np.arange(len(actions)) if customers is None else customers
    return Log(np.zeros((len(actions), 0)), *map(np.asarray, (actions, rewards, propensities, customers)))


def some_log(rows=1000, seed=0, **how):
    return simulated_log(np.random.default_rng(seed), rows, **how)


def test_each_estimator_by_hand():
    log = log_of([0, 0, 1] * 40, [1.0, 0, 4] * 40, [0.8, 0.5, 0.5] * 40)
    value = Estimator(log, np.tile([0.25, 3], (120, 1)), np.array([0.1, 0])).value(np.tile([1.0, 0], (120, 1)))
    assert value.ips.mean == pytest.approx((1.25 * 0.9 - 2 * 0.1) / 3)
    assert value.snips.mean == pytest.approx((1.25 * 0.9 - 2 * 0.1) / 3.25)
    assert value.direct.mean == pytest.approx(0.15)
    assert value.doubly_robust.mean == pytest.approx(0.15 + (1.25 * 0.75 - 2 * 0.25) / 3)
    assert value.effective_sample_size == pytest.approx(40 * 3.25**2 / (1.25**2 + 4))


@pytest.mark.parametrize("name", ["obd-random-men.csv", "obd-bts-men.csv"])
def test_ips_equals_an_outside_implementation(name, data_file):
    theirs = [pytest.importorskip(f"estimators.bandits.{kind}").Estimator() for kind in ("ips", "snips")]
    table = pd.read_csv(data_file(name))
    actions, rewards, propensities = (table[key].to_numpy() for key in ("item_id", "click", "propensity_score"))
    chances = np.random.default_rng(0).dirichlet(1 + np.bincount(actions) / 100, len(table))
    for row, action in enumerate(actions):
        for estimator in theirs:
            estimator.add_example(propensities[row], rewards[row], chances[row, action])
    ours = Estimator(log_of(actions, rewards, propensities), 0 * chances, np.zeros(34)).value(chances)
    assert_allclose([ours.ips.mean, ours.snips.mean], [estimator.get() for estimator in theirs], rtol=1e-12)


@pytest.mark.parametrize(("repeats", "rate"), [(1, 0.3), (20, 0.3), (1, 0.004)])
def test_the_interval_covers_the_truth_with_repeated_customers_and_rare_rewards(repeats, rate):
    rng, covered, always = np.random.default_rng(0), 0, np.tile([1.0, 0], (1000, 1))
    for _ in range(300):
        actions, rewards = rng.integers(2, size=1000), (rng.random(1000 // repeats) < rate).repeat(repeats) * 1.0
        log = log_of(actions, rewards, np.full(1000, 0.5), np.arange(1000) // repeats)
        found = Estimator(log, np.zeros((1000, 2)), np.zeros(2)).value(always).doubly_robust
        covered += found.low <= rate <= found.high
    assert 0.92 <= covered / 300 <= (0.98 if rate > 0.1 else 1)


def test_fit_finds_a_real_lead_and_its_value_is_true():
    held = (policy := logs.fit(some_log(6000, is_skewed=True), **COLUMNS)).held_out
    new = some_log(20_000, seed=1)
    truth = of_offers(chances_of_staying(new), policy.score(new)["best_action"]).mean()
    assert truth > chances_of_staying(new)[:, :3].mean(axis=0).max() + 0.08
    assert held.policy.doubly_robust.low < truth < held.policy.doubly_robust.high
    assert "ahead of the logging policy" in str(held)
    assert "ahead of every constant offer" in str(held)
    assert "Warning" not in str(held)


@pytest.mark.slow
def test_noise_seldom_gives_a_lead():
    assert sum(simulated.noise(seed)["claims"] for seed in range(1000, 1015)) <= 2


def test_held_out_rewards_reach_no_part_of_the_policy_that_they_value(monkeypatch):
    log, held = some_log(), np.arange(1000) >= 700
    monkeypatch.setattr(fitting, "split", lambda *_: (~held, held))
    one, other = (logs.fit(table, **LINEAR).held_out for table in (log, log.assign(kept=log["kept"] ^ held)))
    assert (one.shares, one.policy.direct) == (other.shares, other.policy.direct)
    assert one.policy.ips != other.policy.ips


@pytest.mark.parametrize("by_time", [False, True])
def test_no_customer_is_on_both_sides(by_time):
    rng = np.random.default_rng(0)
    customers, times = rng.integers(300, size=2000), rng.integers(10, size=2000)
    learned, held = split(customers, times if by_time else None, rng)
    assert not set(customers[learned]) & set(customers[held])
    assert min(learned.sum(), held.sum()) > 250
    assert (times[learned].max() < times[held].min()) == by_time


def test_a_split_by_time_holds_out_the_latest_rows():
    log = some_log().assign(sent=pd.date_range("2026-01-01", periods=1000, freq="h").astype(str))
    log = log.assign(kept=log["kept"] + 10 * (log.index >= 700)).sample(frac=1, random_state=0)
    assert logs.fit(log, **LINEAR, time="sent").held_out.logged.mean > 10


def test_estimated_propensities_undo_a_bias_that_the_features_explain():
    rng = np.random.default_rng(0)
    risk = rng.normal(size=3000)
    called = rng.random(3000) < 0.5 + 0.35 * np.sign(risk)
    log = pd.DataFrame({"risk": risk, "offer": np.where(called, "call", "none"), "kept": called - 3 * np.sign(risk)})
    held = logs.fit(log, action="offer", reward="kept", oracle="linear").held_out
    assert log["kept"][called].mean() < 0
    assert held.constants["call"].snips.low < 1 < held.constants["call"].snips.high
    assert "assumes that the features hold everything" in str(held)


def test_a_log_that_does_not_cover_the_policy_gives_a_reason_and_no_number():
    policy, log = logs.fit(some_log(), **LINEAR), some_log(seed=1)
    for changed, reason in {
        "offers that the log lacks": lambda: log.replace({"offer": {"call": "letter"}}),
        "seldom or never tried": lambda: log.assign(
            offer=np.array(["call", "none", "discount"])[np.digitize(log["x4"], [-0.4, 0.4])], p=1
        ),
        "propensities do not fit": lambda: log.assign(p=0.1),
        "too thinly": lambda: log.head(50),
    }.items():
        found = policy.estimate(reason())
        assert changed in found.policy.problem
        assert found.policy.doubly_robust is found.lead_over_log is None
        assert "ahead" not in str(found)


def test_estimate_warns_only_of_the_log_that_was_learned_from():
    policy = logs.fit(log := some_log(), **LINEAR)
    assert "100% of these rows equal" in str(policy.estimate(log[::-1]))
    assert "Warning" not in str(policy.estimate(some_log(seed=1)))


def test_the_policys_own_decisions_are_a_log_that_it_can_value():
    log, people = some_log().rename(columns={"offer": "sent"}), some_log(seed=1).drop(columns=["offer", "p"])
    policy = logs.fit(log, **LINEAR | {"action": "sent"})
    own = people.merge(policy.decide(people), on="customer")
    found = policy.estimate(own, action="offer", propensity="propensity")
    assert found.exploring.ips.mean == pytest.approx(own["kept"].mean())


def test_repeated_customers_are_pointed_out_unless_the_id_is_given():
    log, unnamed = some_log(repeats=2), LINEAR | {"id": None}
    assert "'customer' looks like an id, and its values repeat" in str(logs.fit(log, **unnamed))
    assert logs.fit(log, **LINEAR).held_out.notes == logs.fit(some_log(), **unnamed).held_out.notes == []


def test_a_misspelt_offer_is_pointed_out_before_it_is_made():
    (log := some_log()).loc[0, "offer"] = "cal"
    assert "'cal'. To learn of them, decide gives each to 1 customer in 4" in str(logs.fit(log, **LINEAR))


def test_features_that_look_like_outcomes_are_pointed_out():
    log, rng = some_log(), np.random.default_rng(5)
    log = log.assign(
        months=log["kept"] * 12 + rng.normal(0, 3, 1000), fee=(1 - log["kept"]) * (rng.random(1000) < 0.3) * 9.5
    )
    assert [note.split()[1] for note in logs.fit(log, **LINEAR).held_out.notes] == ["'fee'", "'months'"]


def test_all_of_a_logs_problems_are_told_at_once(tmp_path):
    log = some_log(100).astype({"kept": object})
    log.loc[3, "p"], log.loc[4, "kept"], log.loc[5, "offer"] = 0, "maybe", None
    with pytest.raises(ValueError, match="3 problems") as refusal:
        logs.fit(log, **LINEAR, out=tmp_path / "run")
    assert all(f"row {row}" in str(refusal.value) for row in (3, 4, 5))
    assert not list(tmp_path.iterdir())

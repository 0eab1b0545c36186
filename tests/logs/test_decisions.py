"""Chances under limits, the ledger, and the commands."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pentathlon.scripts.bench.studies.logs.simulation import COLUMNS, customers, simulated_log
from pentathlon.trainers import CheckpointError, logs
from pentathlon.trainers.logs import operations
from pentathlon.trainers.logs.allocation import chances_under, draw
from pentathlon.trainers.logs.terms import Terms

OFFERS, IS_CAPPED = ["a", "b", "none"], np.array([True, True, False])
STORED = Path(__file__).with_name("format-2")


@pytest.fixture
def policy(tmp_path):
    return logs.fit(simulated_log(np.random.default_rng(0), 600), **COLUMNS, oracle="linear", out=tmp_path / "run")


@pytest.fixture
def people():
    return customers(np.random.default_rng(1), 200)


@pytest.mark.parametrize("cap", [2, 5, 0.5, 20])
@pytest.mark.parametrize("tied", [False, True])
def test_no_draw_passes_the_cap_and_the_frequencies_are_the_propensities(cap, tied):
    rng, terms = np.random.default_rng(0), Terms(cap=cap, capped=("a", "b"))
    values = np.tile([1.0, 1, 0], (20, 1)) if tied else rng.normal(size=(20, 3))
    values[0, 2] = values[1, :2] = values[2:6, 0] = -np.inf
    chances, places = chances_under(values, np.array([5.0, 0, 5]), OFFERS, terms), terms.places(20)
    assert_allclose(chances.sum(axis=1), 1)
    assert ((chances > 0) == np.isfinite(values)).all()
    drawn = np.eye(3)[[draw(chances, IS_CAPPED, places, rng) for _ in range(2500)]]
    assert drawn[:, :, :2].sum(axis=(1, 2)).max() <= places
    assert (np.abs(drawn.mean(axis=0) - chances) <= 4.5 * np.sqrt(chances * (1 - chances) / 2500) + 1e-9).all()


@pytest.mark.parametrize(("steepness", "least"), [(None, 20), (np.ones(3), 18)])
def test_a_small_cap_goes_to_those_who_gain_most(steepness, least):
    values = np.stack([np.arange(5000.0) / 5000, np.zeros(5000), np.zeros(5000)], axis=1)
    placed = chances_under(values, steepness, OFFERS, Terms(cap=20, capped=("a", "b")))[:, :2].sum(axis=1)
    assert (placed.sum(), placed[-20:].sum()) == pytest.approx((20, least))


def test_decide_keeps_to_costs_eligibility_and_the_cap(policy, people):
    people["may_call"] = np.where(people.index % 2, "yes", np.where(people.index % 4, "no", ""))
    decided = policy.decide(people, eligible={"CALL": "may_call"}, cap=0.1, capped=["call", "discount"])
    assert (decided["offer"] != "none").sum() == 20
    assert set(people["may_call"][decided["offer"] == "call"]) == {"yes"}
    assert (policy.decide(people, cost={"discount": 5})["offer"] == "discount").sum() < 3
    assert_allclose(policy.decide(people, gamma=0)["propensity"], 1 / 3)
    with pytest.raises(ValueError, match="200 can get only a capped offer"):
        policy.decide(people, cap=5, capped=policy.offers)
    with pytest.raises(ValueError, match="did you mean discount"):
        policy.decide(people, cost={"discont": 5})
    assert len(policy.decisions()) == 600


def test_a_row_that_cannot_be_decided_is_marked_and_not_recorded(policy, people):
    people = people.astype({"x0": object}).set_axis(people.index + 50)
    people.loc[50, "x0"], people.loc[51, "x0"], people.loc[53, "customer"] = "forty", None, 2
    decided = policy.decide(people)
    assert decided["customer"].equals(people["customer"])
    assert decided.index[decided["decision_id"] == ""].tolist() == [50, 53]
    assert "'forty'" in decided["why_not_decided"][50]
    assert len(policy.decisions()) == 198


def test_outcomes_count_once_however_they_arrive(policy, people):
    outcomes = policy.decide(people)[["decision_id"]].assign(kept=np.arange(200) % 2)
    assert policy.update(outcomes[150:][::-1]) == (50, 0, [], [], 0)
    odd = pd.DataFrame({"decision_id": [outcomes["decision_id"][0], "d00000000-1", "7", ""], "kept": [1, 1, 1, 1]})
    assert policy.update(pd.concat([outcomes, outcomes[:5], odd])) == (
        150,
        55,
        [odd.iloc[0, 0]],
        ["d00000000-1", "7"],
        1,
    )
    assert policy.decisions()["reward"].tolist() == outcomes["kept"].tolist()
    assert policy._state.model.counts.sum() == 800


def test_offers_come_and_go_and_an_open_policy_follows(policy, people, tmp_path):
    before = policy.decide(people)
    logs.load(tmp_path / "run").update(add="gift", retire="Call")
    decided = policy.decide(people)
    assert set(decided["offer"]) == {"discount", "none", "gift"}
    assert_allclose(decided["propensity"][decided["offer"] == "gift"], 1 / 3)
    assert (
        policy.update(pd.concat([before, decided]).assign(kept=lambda rows: 5 * (rows["offer"] == "gift"))).recorded
        == 400
    )
    assert set(policy.score(people)["best_action"]) == {"gift"}
    with pytest.raises(ValueError, match="not retired"):
        policy.update(retire=policy.offers)


def test_commands_at_once_lose_nothing(policy, people, tmp_path):
    def week(_):
        own = logs.load(tmp_path / "run")
        return own.update(own.decide(people).assign(kept=1)).recorded

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(week, range(8))) == [200] * 8
    assert policy.decisions()["decision_id"].nunique() == policy._state.model.counts.sum() - 600 == 1600


def test_decisions_whose_file_was_not_written_are_written_by_the_next_call(policy, people, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(operations, "write_csv", lambda *_: 1 / 0)
        policy.decide(people, tmp_path / "first.csv")
    recorded = policy.decisions()["decision_id"].tolist()
    assert policy.decide(people, tmp_path / "first.csv")["decision_id"].tolist() == recorded
    with pytest.raises(FileExistsError):
        policy.decide(people, tmp_path / "first.csv")
    policy.decide(people, tmp_path / "second.csv")
    assert len(policy.decisions()) == 400


def test_the_commands_keep_a_users_text_as_text(command, people):
    log = simulated_log(np.random.default_rng(0), 600).replace({"offer": {"call": "=call <b>$x$"}})
    log.to_csv("log.csv", index=False)
    people.assign(customer=[f"-A{n}" for n in range(200)]).to_csv("people.csv", index=False)
    fit = "fit log.csv --action offer --reward kept --propensity p --id customer --oracle linear --drop x4"
    assert "It is in runs/fit-log\n" in command(f"{fit} --cost '=call <b>$x$=0.01'").replace("\\", "/")
    assert "not empty" in command(f"{fit} --out runs/fit-log", status=2)
    assert "Self-normalised IPS" in command("estimate runs/fit-log log.csv --cap 30% --capped discount")
    assert "Made 200 decisions" in command("decide runs/fit-log people.csv --cap 10 --capped discount")
    decided = pd.read_csv("people-decisions.csv")
    assert (set(decided["offer"]), decided["customer"][0]) == ({"'=call <b>$x$", "discount", "none"}, "'-A0")
    decided.assign(kept="yes").to_csv("outcomes.csv", index=False)
    assert "200 new" in command("update runs/fit-log outcomes.csv --add gift")
    assert "Scored 200 rows" in command("score runs/fit-log people.csv")
    command("report runs/fit-log")
    page = Path("runs/fit-log/report.html").read_text(encoding="utf-8")
    assert (page.count("<img"), page.count("<table>"), "<b>" in page, "&lt;b&gt;" in page) == (2, 3, False, True)
    for line, cause in {
        "decide runs/fit-log people.csv": "exists",
        "decide runs/fit-log people.csv --out new.csv --cap 30%": "capped",
        "decide runs/fit-log people.csv --out new.csv --cost 5": "OFFER=NUMBER",
        "decide runs people.csv --out new.csv": "not a folder that `fit` made",
        "eval runs/fit-log": "fitted on a log",
    }.items():
        assert cause in command(line, status=2)


@pytest.mark.parametrize(("file", "error"), [("policy.zip", CheckpointError), ("ledger.sqlite", OSError)])
def test_a_damaged_file_is_named(file, error, people, tmp_path):
    (shutil.copytree(STORED / "run", tmp_path / "run") / file).write_bytes(b"rubbish" * 100)
    with pytest.raises(error, match=file):
        logs.load(tmp_path / "run").decide(people)


def test_a_stored_folder_opens_whole_and_goes_on(tmp_path):
    """The files in `format-2` must never change."""
    policy = logs.load(shutil.copytree(STORED / "run", tmp_path / "run"))
    scored, decided = pd.read_csv(STORED / "scored.csv"), pd.read_csv(STORED / "decisions.csv")
    people = scored.filter(regex="^x|customer")
    assert_allclose(policy.score(people).filter(like="expected"), scored.filter(like="expected"))
    assert (policy.offers, policy.held_out.rows) == (["call", "discount", "none", "gift"], 120)
    assert policy.decisions()["decision_id"].tolist() == decided["decision_id"].tolist()
    assert policy.update(decided.assign(kept=1))[:2] == (10, 10)
    assert policy._state.model.counts.sum() == 420
    assert (policy.decide(people)["offer"] != "").all()

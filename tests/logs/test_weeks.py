"""The whole path, as a team would walk it."""

import multiprocessing
import re
import shlex
import signal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from pentathlon.envs.tables.encoding import encode
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.scripts.bench.studies.logs.simulation import (
    OFFERS,
    chances_of_staying,
    customers,
    of_offers,
    simulated_log,
)
from pentathlon.trainers import logs
from pentathlon.trainers.logs.allocation import offer_chances
from pentathlon.trainers.logs.terms import Terms
from tests.logs.crashing import crash
from tests.support import ROOT

pytestmark = pytest.mark.slow


def chances_of_offers(people):
    """[row, offer], as the policy in `run` states them under the cap."""
    state, terms = logs.load("run")._state, Terms(cap=0.6, capped=("call", "discount"))
    predicted = state.model.predict(encode(Sheet(people), state.encoding))
    chances = offer_chances(state.model, predicted, np.ones(predicted.shape, bool), state.offers, terms, True)
    return np.pad(chances, ((0, 0), (0, len(OFFERS) - len(state.offers))))


def test_twelve_weeks_with_a_kill_in_every_command(command):
    forks, rng = multiprocessing.get_context("forkserver"), np.random.default_rng(0)
    forks.set_forkserver_preload(["pentathlon.trainers.logs", "tests.logs.crashing"])

    def killed_and_repeated(line, moment):
        (process := forks.Process(target=crash, args=(shlex.split(line), moment, Path.cwd()))).start()
        process.join(200)
        assert process.exitcode == -signal.SIGKILL
        command(line, status=2 if moment == "after" and line.startswith("decide") else 0)

    simulated_log(rng, 200).to_csv("log.csv", index=False)
    fit = "fit log.csv --action offer --reward kept --propensity p --id customer --oracle linear --out run"
    killed_and_repeated(fit, "before")
    weeks, regrets, stated = [], [], []
    for week in range(1, 13):
        (people := customers(rng, 1000, first=1000 * week)).to_csv("people.csv", index=False)
        stated.append(chances_of_offers(people))
        moment = ("writing", "before", "after")[week % 3]
        killed_and_repeated(f"decide run people.csv --cap 60% --capped call --capped discount --out {week}.csv", moment)
        decided, chances = pd.read_csv(f"{week}.csv"), chances_of_staying(people)
        earned = of_offers(chances, decided["offer"])
        regrets.append((chances[:, : 3 + (week >= 6)].max(axis=1) - earned).mean())
        weeks.append(decided.assign(kept=1 * (rng.random(1000) < earned), due=week + rng.integers(4, size=1000)))
        due = (everything := pd.concat(weeks))[everything["due"].isin([week - 1, week])]
        due.sample(frac=1, random_state=0).to_csv("outcomes.csv", index=False)
        killed_and_repeated(f"update run outcomes.csv {'--add gift' * (week == 5)}", moment)

    ledger, is_due = (policy := logs.load("run")).decisions(), everything["due"].to_numpy() <= 12
    for name in ("decision_id", "offer"):
        assert ledger[name].tolist() == everything[name].tolist()
    np.testing.assert_equal(ledger["reward"].to_numpy(), np.where(is_due, everything["kept"], np.nan))
    assert policy._state.model.counts.sum() == 200 + is_due.sum()
    assert regrets[4] < regrets[0]
    assert regrets[11] < 0.75 * regrets[5]
    stated, taken = np.concatenate(stated), np.eye(4)[pd.Index(OFFERS).get_indexer(ledger["offer"])]
    np.testing.assert_allclose(ledger["propensity"], (stated * taken).sum(axis=1), rtol=1e-6)
    for band in (stated < 0.05, (stated >= 0.05) & (stated < 0.5), stated >= 0.5):
        surplus, variance = (band * (taken - stated)).sum(axis=0), (band * stated * (1 - stated)).sum(axis=0)
        assert (np.abs(surplus) < 4 * np.sqrt(variance)).all()


def like_hillstroms(rows):
    """So that the page runs where the real table is missing."""
    rng = np.random.default_rng(0)
    treatment = rng.choice(["Mens E-Mail", "Womens E-Mail", "No E-Mail"], rows)
    visit = 1 * (rng.random(rows) < np.where(treatment == "No E-Mail", 0.1, 0.3))
    table = pd.DataFrame({"recency": rng.integers(12, size=rows), "channel": rng.choice(["Web", "Phone"], rows)})
    return table.assign(treatment=treatment, visit=visit, conversion=visit, spend=30 * visit)


@pytest.mark.parametrize("is_real", [True, False])
def test_the_page_runs_as_written(is_real, command, data_file):
    table = pd.read_csv(data_file("hillstrom.csv"), nrows=6000) if is_real else like_hillstroms(6000)
    table.to_csv("hillstrom.csv", index=False)
    page, names = (ROOT / "docs" / "logs.md").read_text(encoding="utf-8"), {}
    for language, code in re.findall(r"```(python|sh)\n(.*?)```", page, re.DOTALL):
        if language == "python":
            exec(code, names)
        for line in code.replace("\\\n", "").splitlines() if language == "sh" else ():
            command(line.removeprefix("pentathlon "))
    assert (pd.read_csv("decisions.csv")["offer"] != "No E-Mail").sum() == 450
    assert names["policy"].decisions()["reward"].tolist() == [1]

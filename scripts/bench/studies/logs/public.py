"""The runs on public tables, which lie in the folder that ``PENTATHLON_DATA`` names."""

import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.envs.tables.encoding import encode
from pentathlon.envs.tables.inference import fit_encoding
from pentathlon.envs.tables.named import read_labels
from pentathlon.envs.tables.options import ReadOptions
from pentathlon.envs.tables.sheet import Sheet
from pentathlon.kernel import Array
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.logs import peers
from pentathlon.scripts.bench.studies.logs.simulation import drawn, skewed
from pentathlon.scripts.reporting.tables import confusion_table
from pentathlon.trainers import logs
from pentathlon.trainers.common.catalogue import trainer_class

TARGETS = {
    "Telco-Customer-Churn.csv": "Churn",
    "bigml-churn.csv": "Churn",
    "bank-marketing.csv": "y",
    "ecommerce-churn.xlsx": "Churn",
    "marketing-campaign.csv": "Response",
}
OURS, HILLSTROM = "Pentathlon", "hillstrom.csv"
OUTCOMES, MAILS = ("visit", "conversion", "spend"), ("Mens E-Mail", "Womens E-Mail")
_TUNING_SEEDS = range(10_000, 10_002)


def path_of(name: str) -> Path:
    return Path(os.environ.get("PENTATHLON_DATA", ""), name)


class Labelled(NamedTuple):
    cells: pd.DataFrame
    features: Array
    labels: Array


@functools.cache
def _labelled(name: str) -> Labelled:
    sheet = Sheet(path_of(name), [target := TARGETS[name]], ReadOptions(skip_malformed=True))
    labels = read_labels(sheet.column(target))[0]
    return Labelled(sheet.frame.drop(columns=target), encode(sheet, fit_encoding(sheet, [target])), labels)


def _as_log(name: str, seed: int) -> tuple[Array, peers.Logged]:
    """Marks 70% of the rows, and logs one guess at each one's label: at random, or for odd seeds by its features."""
    (_, features, labels), rng = _labelled(name), np.random.default_rng(seed)
    logged, leaning = rng.random(len(labels)) < 0.7, features @ rng.normal(size=features.shape[1])
    scores = np.outer(leaning[logged] / leaning.std(), [-1, 1]) * (seed % 2)
    actions, propensities = drawn(rng, skewed(scores))
    return logged, peers.Logged(features[logged], actions, (actions == labels[logged]) * 1.0, propensities)


def _peer_value(name: str, seed: int, agent: str, settings: Row) -> float:
    (_, features, labels), (logged, log) = _labelled(name), _as_log(name, seed)
    return float((peers.PEERS[agent].choose(log, features[~logged], **settings) == labels[~logged]).mean())


@functools.cache
def _tuned(name: str, agent: str) -> Row:
    def value(settings: Row) -> float:
        return float(np.mean([_peer_value(name, seed, agent, settings) for seed in _TUNING_SEEDS]))

    return peers.tuned(peers.PEERS[agent].grids, value)


def true_value(seed: int, name: str, agent: str, tunes: bool) -> Row:
    """The share of right guesses on the rows that were not in the log."""
    if agent != OURS:
        settings = _tuned(name, agent) if tunes else peers.middle(peers.PEERS[agent].grids[0])
        return {"value": _peer_value(name, seed, agent, settings), "settings": settings}
    (cells, _, labels), (logged, log) = _labelled(name), _as_log(name, seed)
    table = cells[logged].assign(guess=log.actions, right=log.rewards, p=log.propensities)
    policy = logs.fit(table, action="guess", reward="right", propensity="p", seed=seed)
    return {"value": float((policy.score(cells[~logged])["best_action"].astype(int) == labels[~logged]).mean())}


def hillstrom(seed: int, reward: str) -> Row:
    """The doubly robust values on 30% of the customers, of a policy that was fitted on the others."""
    table = pd.read_csv(path_of(HILLSTROM)).drop(columns=[one for one in OUTCOMES if one != reward]).assign(p=1 / 3)
    held = np.random.default_rng(seed).random(len(table)) < 0.3
    policy = logs.fit(table[~held], action="treatment", reward=reward, propensity="p", seed=seed)
    limits: dict[str, Any] = {"free": {}, "capped": {"cap": 0.3, "capped": MAILS}}
    row = {}
    for name, terms in limits.items():
        found = policy.estimate(table[held], **terms)
        values = {"policy": found.policy} | found.constants
        row[name] = {key: value.doubly_robust.mean for key, value in values.items() if value.doubly_robust}
        row[name]["half_width"] = (found.leads[MAILS[0]].high - found.leads[MAILS[0]].low) / 2
    return row


def trained(seed: int, algo: str, rewards: Sequence[Sequence[float]] | None, steps: int) -> Row:
    """The held-out reward that `train` prints."""
    options = {"data": path_of("bigml-churn.csv"), "target": "Churn", "rewards": rewards}
    model = trainer_class(algo)("TableBandit-v0", seed=seed, env_kwargs=options | {"split": "train"}).learn(steps)
    reward = confusion_table(model, "TableBandit-v0", options | {"split": "test"})[1]
    return {"value": reward.mean, "seconds": model.seconds_trained}

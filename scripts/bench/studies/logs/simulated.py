"""The runs on simulated logs: coverage, noise, twelve weeks of decisions, and speed."""

import functools
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.envs.tables.writing import write_csv
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.logs import simulation
from pentathlon.scripts.bench.studies.logs.simulation import chances_of_staying, of_offers, simulated_log
from pentathlon.trainers import logs

ESTIMATORS = {"doubly_robust": "doubly robust", "snips": "self-normalised IPS", "ips": "IPS", "direct": "direct method"}
WEEKS, NEW_OFFER_WEEK = 12, 6
_COLUMNS: dict[str, Any] = simulation.COLUMNS
_TIMED = """
import json, resource, subprocess, sys
subprocess.run([sys.executable, "-m", "pentathlon.scripts", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""
"""A small process starts the command, as a process inherits its parent's peak of memory."""


@functools.cache
def _policy_and_truth(repeats: int, oracle: str) -> tuple[logs.OfferPolicy, float]:
    rng = np.random.default_rng(10**6)
    policy = logs.fit(simulated_log(rng, 1500), **_COLUMNS, oracle=oracle)
    everyone = simulation.customers(rng, 400_000)
    chances = chances_of_staying(everyone, simulation.hidden_loyalty(rng, len(everyone), repeats))
    return policy, float(of_offers(chances, policy.score(everyone)["best_action"]).mean())


def coverage(seed: int, is_skewed: bool, repeats: int = 1, oracle: str = "auto") -> Row:
    """Whether each estimator's interval holds one fixed policy's true value."""
    policy, truth = _policy_and_truth(repeats, oracle)
    log = simulated_log(np.random.default_rng(seed), 1000, is_skewed, repeats)
    value = policy.estimate(log).policy
    if value.problem:
        return {"refused": True}
    found = {name: getattr(value, name) for name in ESTIMATORS}
    return {name: bool(one.low <= truth <= one.high) for name, one in found.items()} | {
        "error": found["doubly_robust"].mean - truth
    }


def noise(seed: int) -> Row:
    """Whether `fit` claims any lead, on a log whose rewards depend on nothing."""
    log = simulated_log(rng := np.random.default_rng(seed), 1000, is_skewed=bool(seed % 2))
    policy = logs.fit(log.assign(kept=rng.random(len(log)) < 0.3), **_COLUMNS, seed=seed)
    return {"claims": any("is ahead" in sentence for sentence in policy.held_out.verdict())}


def weeks(seed: int, size: int) -> Row:
    """Each week's regret against the best offer that there is, when outcomes come up to three weeks late."""
    rng = np.random.default_rng(seed)
    policy, waiting, regrets = logs.fit(simulated_log(rng, 300), **_COLUMNS, seed=seed), [], []
    for week in range(1, WEEKS + 1):
        table = simulation.customers(rng, size, first=week * size)
        chances, decisions = chances_of_staying(table), policy.decide(table)
        earned = of_offers(chances, decisions["offer"])
        regrets.append(float((chances[:, : len(policy.offers)].max(axis=1) - earned).mean()))
        waiting.append(decisions.assign(kept=rng.random(size) < earned, due=week + rng.integers(4, size=size)))
        due = pd.concat(waiting).query("due == @week").sample(frac=1, random_state=rng)
        policy.update(due, add=["gift"] * (week + 1 == NEW_OFFER_WEEK))
    return {"regrets": regrets}


def _timed(*words: object) -> tuple[float, float]:
    """A command's processor seconds from its start, and its peak memory in GB."""
    done = subprocess.run([sys.executable, "-c", _TIMED, *map(str, words)], capture_output=True, text=True, check=True)
    seconds, peak = json.loads(done.stdout.splitlines()[-1])
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def speed(seed: int, rows: int) -> Row:
    with tempfile.TemporaryDirectory() as scratch:
        path, run = Path(scratch, "log.csv"), Path(scratch, "run")
        write_csv(log := simulated_log(np.random.default_rng(seed), rows, True, features=30), path)
        some = log.head(200).to_dict("records")
        del log
        fitted = _timed("fit", path, *(f"--{flag}={name}" for flag, name in _COLUMNS.items()), "--out", run)
        decided = _timed("decide", run, path, "--cap=30%", "--capped=call", "--capped=discount")
        policy, times = logs.load(run), []
        for customer in some:
            began = time.perf_counter()
            policy.decide({str(name): cell for name, cell in customer.items()})
            times.append(time.perf_counter() - began)
        del policy
    return {"fit": fitted, "decide": decided, "milliseconds": 1000 * float(np.median(times))}

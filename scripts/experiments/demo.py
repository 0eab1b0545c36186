"""`pentathlon demo`: trains each problem briefly, side by side, and writes a report."""

import contextlib
import functools
import io
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.envs import make_batch
from pentathlon.envs.tables.writing import write_csv
from pentathlon.scripts.experiments import runs
from pentathlon.scripts.experiments.policy_report import policy_section
from pentathlon.scripts.experiments.run_report import run_section
from pentathlon.scripts.experiments.workers import Failure, open_workers
from pentathlon.scripts.reporting.page import Section, write_report
from pentathlon.trainers import logs
from pentathlon.trainers.common.id_defaults import defaults_for

STEPS = {
    "CandyBandit-v0": 2000,
    "SyntheticChurn-v1": 20_000,
    "FlapPyBird-v1": 200_000_000,
    "Seeker-v1": 2_000_000,
    "LoadBalancing-v1": 10_000,
}
LOGGED, LOGGED_ROWS = "SyntheticChurn-v1", 10_000


def _from_a_log(folder: Path) -> Section:
    """Logs random decisions, and fits a policy on that log alone."""
    customers: Any = make_batch(LOGGED, LOGGED_ROWS)
    log = pd.DataFrame(customers.reset(seed=0)[0], columns=customers.feature_names)
    names = np.array(customers.problem.actions)
    actions = np.random.default_rng(0).integers(len(names), size=LOGGED_ROWS)
    log = log.assign(decision=names[actions], chance=1 / len(names), reward=customers.step(actions)[1])
    write_csv(log, path := folder.with_suffix(".csv"))
    logs.fit(path, action="decision", reward="reward", propensity="chance", out=folder)
    section = policy_section(folder, folder)
    source = f"A policy that was fitted on {path.name}, a log of {LOGGED_ROWS:,} random decisions in {LOGGED}."
    return section._replace(title="From a decision log", notes=[source, *section.notes])


def _train(env_id: str, steps: int, folder: Path) -> Section:
    defaults = defaults_for(env_id)
    plan = runs.Plan(env_id, defaults.algo, 0, steps, None, defaults.options, {})
    try:
        model = runs.start(plan, folder)
    except ModuleNotFoundError as error:  # It says how to install PyTorch.
        return Section(env_id, [f"Left out, as {error}"], {}, {}, {}, [])
    with contextlib.redirect_stderr(io.StringIO()):  # Progress bars would draw over each other.
        runs.train(model, plan, folder, lambda line: None)
    return run_section(folder, folder)


def demo(folder: Path, share: float, say: Callable[[str], None]) -> list[str]:
    """Returns the failures."""
    tasks = {one: functools.partial(_train, one, round(share * STEPS[one]), folder.absolute() / one) for one in STEPS}
    tasks["decision-log"] = functools.partial(_from_a_log, folder.absolute() / "decision-log")
    sections = [Section(name, [], {}, {}, {}, []) for name in tasks]
    say(f"Training on {', '.join(STEPS)}. The first time, compiling takes about a minute.")
    with open_workers() as workers:
        for number, outcome in workers(list(tasks.values())):
            section = sections[number]._replace(failures=[outcome.cause]) if isinstance(outcome, Failure) else outcome
            say(f"{section.title}: {[*section.failures, *section.notes][0]}")
            sections[number] = section
    say(f"The report is {write_report('Pentathlon demo', sections, folder / 'report.html').resolve()}")
    return [failure for section in sections for failure in section.failures]

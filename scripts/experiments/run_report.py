"""`pentathlon report`: run folders as the sections of a report."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pentathlon.scripts.experiments.loading import LoadedModel, open_model
from pentathlon.scripts.experiments.policy_report import policy_section
from pentathlon.scripts.experiments.run_groups import Groups, differences, grouped, overlay
from pentathlon.scripts.experiments.runs import read_versions
from pentathlon.scripts.experiments.seeds import seed_folders
from pentathlon.scripts.experiments.watching import write_clip
from pentathlon.scripts.reporting.page import Section
from pentathlon.scripts.reporting.plots import save_figure
from pentathlon.trainers import RandomAgent, evaluate
from pentathlon.trainers.common.estimates import Estimate, estimate
from pentathlon.trainers.common.evaluation import Evaluation
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.logs.policy import is_policy

MAX_STEPS = 100_000


def _evaluation(loaded: LoadedModel, player: Any = None) -> Evaluation:
    model, env_id, options = loaded
    return evaluate(player or model, env_id, defaults_for(env_id).episodes, max_steps=MAX_STEPS, env_kwargs=options)


def _telling(evaluations: Sequence[Evaluation]) -> list[str]:
    """The metrics that are not the same in every episode of the `evaluations`, as the length of a bandit's is."""
    names = dict.fromkeys(name for one in evaluations for name in one)
    values = {name: np.concatenate([one.episodes[name] for one in evaluations if name in one]) for name in names}
    return [name for name, own in values.items() if (own != own[0]).any() or name == "return"]


def run_section(folder: Path, scratch: Path) -> Section:
    """Evaluates the run's model beside random play, and films it into `scratch`."""
    model, env_id, options = loaded = open_model(str(folder))
    name = type(model).__name__
    ours, chance = _evaluation(loaded), _evaluation(loaded, RandomAgent(env_id, env_kwargs=options, seed=0))
    table = pd.DataFrame(
        {"Metric": key, name: _shown(ours.get(key)), "Random play": _shown(chance.get(key))}
        for key in _telling([ours, chance])
    )
    notes = [f"{name} on {env_id}, trained for {model.steps_trained:,} steps in {model.seconds_trained:,.2f} s."]
    if ours.capped:
        notes.append(f"{ours.capped} of its episodes were cut off at {MAX_STEPS:,} steps.")
    caption = f"This one run, over {defaults_for(env_id).episodes:,} new episodes"
    plots = {"In training": plot} if (plot := folder / "learning.png").exists() else {}
    clips = {"At play": write_clip(loaded, scratch / "play.gif")}
    return Section(folder.resolve().name, notes, {caption: table}, plots, clips, [read_versions(folder)])


def _shown(value: Estimate | None) -> str:
    """A value that never varied, or that has one sample, gets no interval."""
    return "" if value is None else str(value) if value.low < value.high else f"{value.mean:,.5g}"


def _comparison(env_id: str, groups: Groups, scratch: Path) -> Section:
    played = {name: [_evaluation(open_model(str(run))) for run in runs] for name, runs in groups.items()}
    metrics = _telling([one for own in played.values() for one in own])
    rows = [["Seeds", *(str(len(own)) for own in played.values())]]
    for metric in metrics:
        means = [[one[metric].mean for one in own if metric in one] for own in played.values()]
        rows.append([metric, *(_shown(estimate(own) if own else None) for own in means)])
    caption = f"Means over {defaults_for(env_id).episodes:,} new episodes a seed, with intervals over the seeds"
    tables = {caption: pd.DataFrame(rows, columns=["Metric", *groups])}
    if len(groups) > 1:
        tables["Settings that differ"] = differences(groups)
    figure = overlay(groups, env_id, metrics)
    plots = {"In training": save_figure(figure, scratch / "curves.png")} if figure else {}
    return Section(f"{env_id}: all runs", [], tables, plots, {}, [])


def report_sections(folders: Sequence[Path], scratch: Path) -> list[Section]:
    """For each id with several runs their comparison, and then a section on the first run of each group of seeds."""
    policies = [folder for folder in folders if is_policy(folder)]
    asked = {folder: seed_folders(folder) or [folder] for folder in folders if folder not in policies}
    for folder, runs in asked.items():
        if not (runs[0] / "settings.json").is_file():
            raise FileNotFoundError(f"{folder} is not a run folder: it has no settings.json")
    places, sections = (scratch / str(number) for number in itertools.count()), []
    for env_id, groups in grouped(asked).items():
        if sum(map(len, groups.values())) > 1:
            sections.append(_comparison(env_id, groups, next(places)))
        for name, runs in groups.items():
            title = name if len(runs) == 1 else f"{name}: one of its {len(runs)} seeds"
            sections.append(run_section(runs[0], next(places))._replace(title=title))
    return sections + [policy_section(folder, next(places)) for folder in policies]

"""`pentathlon report`: a run folder as a section of a report."""

from pathlib import Path

import pandas as pd

from pentathlon.scripts.experiments.loading import open_model
from pentathlon.scripts.experiments.policy_report import policy_section
from pentathlon.scripts.experiments.runs import read_versions
from pentathlon.scripts.experiments.watching import write_clip
from pentathlon.scripts.reporting.page import Section
from pentathlon.trainers import RandomAgent, evaluate
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.logs.policy import is_policy

MAX_STEPS = 100_000


def run_section(folder: Path, scratch: Path) -> Section:
    """Evaluates the run's model beside random play, and films it into `scratch`."""
    if is_policy(folder):
        return policy_section(folder, scratch)
    if not (folder / "settings.json").is_file():
        raise FileNotFoundError(f"{folder} is not a run folder: it has no settings.json")
    model, env_id, options = loaded = open_model(str(folder))
    episodes, name = defaults_for(env_id).episodes, type(model).__name__
    ours, chance = (
        evaluate(player, env_id, episodes, max_steps=MAX_STEPS, env_kwargs=options)
        for player in (model, RandomAgent(env_id, env_kwargs=options, seed=0))
    )
    table = pd.DataFrame({"Metric": key, name: str(ours[key]), "Random play": str(chance.get(key, ""))} for key in ours)
    notes = [f"{name} on {env_id}, trained for {model.steps_trained:,} steps in {model.seconds_trained:,.2f} s."]
    if ours.capped:
        notes.append(f"{ours.capped} of its episodes were cut off at {MAX_STEPS:,} steps.")
    caption = f"This one run, over {episodes:,} new episodes"
    plots = {"In training": plot} if (plot := folder / "learning.png").exists() else {}
    clips = {"At play": write_clip(loaded, scratch / "play.gif")}
    return Section(folder.resolve().name, notes, {caption: table}, plots, clips, [read_versions(folder)])

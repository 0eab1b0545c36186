"""`pentathlon train`: starts or resumes one run, or one for each of several seeds."""

import contextlib
import dataclasses
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Context, Option

from pentathlon.files import locked
from pentathlon.registry import resolve_id
from pentathlon.scripts.cli.arguments import Algo, Id, Jobs, Out
from pentathlon.scripts.experiments.folders import new_folder, quoted
from pentathlon.scripts.experiments.limits import UNLIMITED
from pentathlon.trainers.common.id_defaults import defaults_for


def train(
    context: Context,
    env_id: Id,
    algo: Algo = None,
    steps: Annotated[int | None, Option(min=1, help="Total steps of the run, including any before --resume")] = None,
    episodes: Annotated[
        int | None, Option(min=1, help="Total episodes of the run, including any before --resume")
    ] = None,
    seconds: Annotated[float | None, Option(min=0, help="Stop training after this many seconds")] = None,
    seed: Annotated[int | None, Option(min=0, help="The random seed; by default 0")] = None,
    seeds: Annotated[
        int | None, Option(min=1, max=1000, help="Train this many runs side by side, with seeds from --seed on")
    ] = None,
    jobs: Jobs = None,
    preset: Annotated[str | None, Option(help="A named set of settings, from `pentathlon list ID`")] = None,
    settings: Annotated[
        Path | None, Option(help="Read settings from `tune`'s best.json or a run's settings.json")
    ] = None,
    out: Out = None,
    resume: Annotated[bool, Option("--resume", help="Continue the run in --out, or else the id's latest run")] = False,
    tensorboard: Annotated[bool, Option("--tensorboard", help="Log for TensorBoard too")] = False,
    decisions: Annotated[
        bool, Option("--decisions", help="Contextual bandits: log each decision to decisions.csv")
    ] = False,
) -> None:
    """Train a model. Any option or setting that `pentathlon list ID` shows can be added as a flag."""
    from pentathlon.scripts.experiments import runs
    from pentathlon.scripts.experiments.seeds import lay_out, seed_folders, train_all

    env_id, budget = resolve_id(env_id), runs.budget(steps, episodes, seconds)
    logs = ["tensorboard_log"] * tensorboard + ["decision_log"] * decisions
    with contextlib.ExitStack() as claim:
        if resume:
            folder = out or runs.latest_run(env_id, algo)
            if not folder.is_dir():
                raise FileNotFoundError(f"there is no run in {folder} to resume")
            claim.enter_context(locked(folder))
            several = seed_folders(folder)
            if seeds not in (None, len(several)) or (
                several and seed is not None and several[0].name != f"seed-{seed}"
            ):
                raise ValueError("a resumed run keeps its seeds: leave out --seeds and --seed, or start a new run")
            given = {"algo": algo, "seed": None if several else seed, "preset": preset}
            asked = {key: one for key, one in given.items() if one is not None} | budget
            reopen = partial(runs.resume, env_id=env_id, asked=asked, file=settings, flags=context.args, logs=logs)
            if not several:
                plan, model = reopen(folder)
        else:
            if not (algo or preset or settings):
                preset = None if budget else defaults_for(env_id).open_ended_preset
            if not budget and preset is not None and preset == defaults_for(env_id).open_ended_preset:
                budget = {"steps": UNLIMITED}
            plan = dataclasses.replace(runs.new_plan(env_id, algo, seed, settings, context.args, preset), **budget)
            folder = claim.enter_context(new_folder(out, f"{env_id}-{plan.algo}"))
            if seeds:
                lay_out(plan, seeds, folder, preset, logs)
                reopen = partial(runs.resume, env_id=env_id, asked={}, file=None, flags=(), logs=logs)
            else:
                model = runs.start(plan, folder, preset, logs)
        if seed_folders(folder):
            train_all(folder, reopen, seconds, jobs, print)
            print(f"Compare them: pentathlon report {quoted(folder)}")
            return
        runs.train(model, plan, folder, print, seconds)
    print(f"Trained for {model.steps_trained:,} steps in {model.seconds_trained:,.1f} s. The run is in {folder}")

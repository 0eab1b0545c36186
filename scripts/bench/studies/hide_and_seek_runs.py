"""The runs of the hide-and-seek study."""

import copy
import functools
import time
from pathlib import Path
from typing import Any

from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.scripts.bench.added_algorithms import Maker, train
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.experiments.limits import UNLIMITED
from pentathlon.scripts.experiments.timing import TimedTraining, warm_up
from pentathlon.scripts.reporting.plots import read_progress
from pentathlon.trainers import RandomAgent, SaveEvery, StopAfter, evaluate
from pentathlon.trainers.common.catalogue import trainer_class
from pentathlon.trainers.common.evaluation import Evaluation
from pentathlon.trainers.common.recipe import make_env

GAME, SEEKER, ROLES = "HideAndSeek-v0", "Seeker-v0", ("seeker", "hider")


def learning_curve(seed: int, algo: str, opponent: str, marks: list[float], episodes: int) -> Row:
    """Train a seeker, and evaluate it each time that its processor time passes a mark."""
    new_model = functools.partial(trainer_class(algo), env=SEEKER, env_kwargs={"opponent": opponent}, seed=seed)
    warm_up(new_model())
    model = new_model()
    timed = TimedTraining(model)
    curve: dict[str, list[float]] = {}
    for mark in marks:
        timed.until(mark)
        result = evaluate(model, SEEKER, episodes, seed=seed)
        _extend(curve, timed.seconds, model.steps_trained, result)
    return {"marks": marks, **curve}


def added_learning_curve(make: Maker, seed: int, opponent: str, marks: list[int], episodes: int) -> Row:
    """The learning curve of a user's algorithm, on one environment with the encoded radar. Its marks are steps."""
    options = {"opponent": opponent, "encode": True}
    curve: dict[str, list[float]] = {}
    began = 0.0

    def judge(model: Any, step: int, outcome: Any) -> None:
        nonlocal began
        if step == 1:
            began = time.process_time()
        if step in marks:
            seconds = time.process_time() - began
            result = evaluate(model, SEEKER, episodes, seed=seed, deterministic=False, env_kwargs=options)
            _extend(curve, seconds, step, result)
            began = time.process_time() - seconds

    train(make, make_env(SEEKER, **options), seed, marks[-1], judge)  # type: ignore[arg-type]
    return {"marks": marks, **curve}


def _extend(curve: dict[str, list[float]], seconds: float, steps: int, result: Evaluation) -> None:
    metrics = {name: result.episodes[name].mean() for name in ("return", "caught", "length")}
    for name, value in {"seconds": seconds, "steps": steps, **metrics}.items():
        curve.setdefault(name, []).append(round(float(value), 4))


def cross_play(seed: int, steps: int, boards: int, options: Row, folder: Path) -> Row:
    """Train by self-play, then have every seeker meet every hider on new boards."""
    model: Any = trainer_class("self-play")(GAME, env_kwargs=options, seed=seed)
    timed, chance = TimedTraining(model), RandomAgent(GAME, env_kwargs=options, seed=seed)
    players: dict[str, dict[str, Any]] = {
        "random": {role: chance.policy(role) for role in ROLES},
        "scripted": {"seeker": ScriptedPolicy("seeker", seed=seed), "hider": ScriptedPolicy("hider", seed=seed)},
    }
    for name, share in (("earlier", steps // 10), ("final", steps - steps // 10)):
        timed.until(None, share)
        players[name] = {role: copy.deepcopy(model.policy(role)) for role in ROLES}
    model.save(folder / "model.zip", resumable=False)
    matches = []
    for seeker, seekers in players.items():
        for hider, hiders in players.items():
            pair = {"seeker": seekers["seeker"], "hider": hiders["hider"]}
            result = evaluate(pair, GAME, boards, seed=seed, env_kwargs=options)
            caught = float(result.episodes["seeker/caught"].mean())
            matches.append({"seeker": seeker, "hider": hider, "length": result["length"], "caught": caught})
    return {"trained_steps": steps, "trained_seconds": timed.seconds, "matches": matches}


def original(seed: int, episodes: int, folder: Path) -> Row:
    """The original's recipe. It takes hours, so it resumes from its own checkpoints."""
    path = folder / "model.zip"
    logging: Row = {"log_dir": folder, "log_every": 1000}
    if path.exists():
        model = trainer_class("self-play").load(path, **logging)
    else:
        model = trainer_class("self-play")(GAME, preset="original", seed=seed, **logging)
        model.save(path)
    model.learn(UNLIMITED, [StopAfter(episodes=episodes), SaveEvery(path, 50_000)])
    model.save(path)
    log = read_progress(folder).dropna().round(4).to_dict("list")
    return {"trained_steps": model.steps_trained, "trained_seconds": model.seconds_trained, "log": log}

"""The baselines of the score. `baselines.yaml` has their settings."""

import functools
import importlib.resources
import time
from typing import Any

import yaml

from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.extras import needs_extra
from pentathlon.registry import GAMES
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.score.protocol import EVENTS, level_of, options_for, score_of
from pentathlon.scripts.bench.studies.score.runs import agents_in, budget_of, run_event
from pentathlon.scripts.bench.studies.score.single import EventEnv
from pentathlon.trainers import evaluate
from pentathlon.trainers.common.catalogue import trainer_class

RANDOM, SPECIALISTS = "Random", "Specialists"
GENERAL = {"PQN": "pqn", "DRQN": "drqn", "SB3 PPO": "ppo", "SB3 DQN": "dqn", "SB3 RecurrentPPO": "recurrent-ppo"}
BASELINES = [SPECIALISTS, *GENERAL, RANDOM]
SETTINGS: dict[str, dict[str, Row]] = yaml.safe_load(
    (importlib.resources.files(__package__) / "baselines.yaml").read_bytes()
)
"""By id, and then by algorithm."""


def _make(algo: str, settings: Row, env: EventEnv, seed: int) -> Any:
    settings = dict(settings)
    rows, greedy = settings.pop("n_envs", None), settings.pop("greedy", None)
    model: Any
    if algo == "dqn":
        with needs_extra("deep"):
            from stable_baselines3 import DQN

        model = DQN("MlpPolicy", env.as_vec_env(rows), seed=seed, device="cpu", **settings)
    else:
        model = trainer_class(algo)(env=env.as_batch(rows) if rows else env, seed=seed, **settings)
    if greedy is not None:
        model.best_when_greedy = greedy
    return model


def native_return(model: Any, env_id: str, level: str, seed: int) -> float:
    """The mean return of a `model` that needs the id's own observations or agents, which an entrant is not given."""
    options = options_for(env_id, level, seed)
    played = evaluate(
        model, env_id, EVENTS[env_id].episodes // agents_in(env_id, options), seed=seed, env_kwargs=options
    )
    return played["agent/return" if env_id in GAMES else "return"].mean


def _unrefereed(algo: str, settings: Row, env_id: str, level: str, seed: int, quick: bool) -> Row:
    """The script reads the raw radar, and `CoLearning` the grid itself. It keeps to the budget on its own."""
    options, began, steps = options_for(env_id, level, seed), time.process_time(), 0
    model: Any = ScriptedPolicy("seeker", seed=seed)
    if algo != "script":
        model = trainer_class(algo)(env_id, env_kwargs=options, seed=seed, **settings)
        agents = len(model.env_info.agents)
        steps = model.learn(budget_of(env_id, quick) // agents).steps_trained * agents
    seconds, result = time.process_time() - began, native_return(model, env_id, level, seed)
    score = score_of(env_id, result, level_of(env_id, level).anchors or (0, 0))
    return {"score": score, "result": result, "steps": steps, "seconds": seconds}


def run_baseline(seed: int, algo: str, settings: Row, env_id: str, level: str, quick: bool) -> Row:
    """One run of the algorithm `algo` with its `settings`."""
    if algo in ("script", "co-learning"):
        return _unrefereed(algo, settings, env_id, level, seed, quick)
    return run_event(functools.partial(_make, algo, settings), env_id, level, seed, quick)


def recipe_of(name: str, env_id: str) -> tuple[str, Row]:
    """The algorithm and the settings with which the baseline `name` plays `env_id`."""
    if name == RANDOM:
        return "random", {"n_envs": 100}
    settings = dict(SETTINGS[env_id][GENERAL.get(name, "specialist")])
    return settings.pop("algo", GENERAL.get(name)), settings

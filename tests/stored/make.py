"""Stores what a release writes, for later releases to open: ``python tests/stored/make.py tests/stored/format-N``.

Run it once for each new format, on the commit that brings the format in. Never run it over a folder that exists.
"""

import contextlib
import json
import sys
from pathlib import Path

import numpy as np

from pentathlon.scripts.cli import main
from pentathlon.trainers.common.catalogue import trainer_class

TINY = {"encoder": 8, "lstm": 8, "head": 8, "buffer_size": 200, "batch_size": 4, "n_envs": 2, "learning_starts": 20}
BOARD, ROWS, GRID = {"size": 5, "n_walls": 3, "max_cycles": 30}, {"rows": 200}, {"size": 3, "rate": 0.2}
HALL = {"n_machines": 7, "max_cycles": 25}  # `behaviour` then hands the trainer a new game.
ROLLOUT = {"n_envs": 2, "n_steps": 16, "width": 8}
MODELS = {
    # The algorithm: (id, options, settings, steps)
    "random": ("CandyBandit-v0", {}, {}, 300),
    "epsilon-greedy": ("CandyBandit-v0", {}, {}, 300),
    "ucb": ("CandyBandit-v0", {}, {}, 300),
    "thompson": ("CandyBandit-v0", {}, {}, 300),
    "horizon-index": ("CandyBandit-v0", {}, {}, 300),
    "gradient": ("GaussianBandit-v0", {}, {}, 300),
    "threshold-regression": ("CandyContest-v0", HALL, {"n_envs": 2, "train_every": 16, "snapshot_every": 100}, 310),
    "contextual": ("SyntheticChurn-v0", ROWS, {}, 350),
    "linucb": ("SyntheticChurn-v0", ROWS, {}, 300),
    "linear-thompson": ("SyntheticChurn-v0", ROWS, {}, 300),
    "q-learning": ("FlapPyBird-v0", {}, {}, 20_000),
    "drqn": ("Seeker-v0", BOARD, TINY | {"train_every": 16}, 300),
    "pqn": ("Seeker-v1", BOARD, {"net_arch": [8], "memory": 6, "n_envs": 2, "n_steps": 4, "epsilon_repeat": 9}, 300),
    "self-play": ("HideAndSeek-v0", BOARD, TINY | {"train_every": 16, "past_share": 0.5, "snapshot_every": 100}, 300),
    "co-learning": ("LoadBalancing-v0", GRID, {}, 300),
    "ppo": ("Seeker-v0", BOARD, ROLLOUT, 64),
    "recurrent-ppo": ("Seeker-v0", BOARD, ROLLOUT, 64),
}
COMMANDS = [
    "train CandyBandit-v0 --steps 200 --out run",
    "tune CandyBandit-v0 --algo epsilon-greedy --steps 200 --episodes 50 --trials 2 --out search",
]


def behaviour(model, steps=100):
    """The greedy actions on a walk through the model's own environment. Then the counters after more training."""
    rollout, actions, state = model.rollout, [], None
    needs_state = model.env_info.recipe.id == "CandyContest-v0"
    model.learn(0)
    rollout.start(seed=7)
    for _ in range(steps):
        rows = rollout.observations.reshape(*rollout.playing.shape, *model.observation_space.shape)[0]
        seen = dict(zip(model.env_info.agents, rows, strict=True)) if model.env_info.is_game else rows[0]
        chosen, state = model.predict(seen, state if needs_state else None, deterministic=True)
        rollout.last.actions[:] = list(chosen.values()) if model.env_info.is_game else chosen
        actions.append(rollout.last.actions[0].tolist())
        rollout.step()
    rollout.episodes.take()
    model.learn(steps)
    return {
        "actions": "".join(map(str, np.ravel(actions))),
        "steps": model.steps_trained,
        "episodes": model.episodes_trained,
    }


def store(folder):
    folder.mkdir()
    expected = {}
    for algo, (env_id, options, settings, steps) in MODELS.items():
        model = trainer_class(algo)(env=env_id, env_kwargs=options, seed=0, **settings).learn(steps)
        model.save(folder / algo)
        expected[algo] = behaviour(type(model).load(folder / algo))
    (folder / "expected.json").write_text(json.dumps(expected, indent=2) + "\n")
    with contextlib.chdir(folder):
        for command in COMMANDS:
            assert main(command.split()) == 0


if __name__ == "__main__":
    store(Path(sys.argv[1]))

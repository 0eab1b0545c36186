"""A program that trains `PQN` on CartPole. `against_rejax.py` runs it, with the same arguments as its peer."""

import json
import sys
import time
from typing import Any

import gymnasium

from pentathlon.trainers import evaluate
from pentathlon.trainers.deep.pqn import PQN


def solve(seed: int, goal: float, most_steps: int) -> dict[str, Any]:
    model, result = PQN("MlpPolicy", "CartPole-v1", seed=seed), 0.0
    judged = gymnasium.make_vec("CartPole-v1", 128)
    while result < goal and model.steps_trained < most_steps:
        model.learn(16_384, reset_num_timesteps=False)
        result = evaluate(model, judged, 128, seed=model.steps_trained)["return"].mean
    return {"result": result, "steps": model.steps_trained}


def rate(seed: int, copies: int, n_steps: int, minibatches: int, rollouts: int) -> dict[str, Any]:
    plain: dict[str, Any] = {"normalize_inputs": False, "averaging": 0, "gap_widening": 0, "temperature": 0}
    sizes: dict[str, Any] = {"n_envs": copies, "n_steps": n_steps, "n_minibatches": minibatches, "n_epochs": 1}
    model = PQN("MlpPolicy", "CartPole-v1", seed=seed, **plain, **sizes).learn(steps := rollouts * n_steps * copies)
    began = time.process_time()
    model.learn(steps, reset_num_timesteps=False)
    return {"rate": steps / (time.process_time() - began)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))

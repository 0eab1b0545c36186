"""A program that trains rejax's PQN on CartPole. `against_rejax.py` runs it in rejax's own virtual environment."""

import json
import sys
import time
from typing import Any

import jax
import rejax

TUNED = {
    "num_envs": 32,
    "num_steps": 32,
    "num_minibatches": 8,
    "num_epochs": 4,
    "learning_rate": 0.0005,
    "td_lambda": 0.95,
    "exploration_fraction": 0.02,
}


def _compiled(seed: int, steps: int, **settings: Any) -> tuple[Any, Any, Any]:
    """The algorithm, its first state, and a function that trains a state for `steps` more."""
    algo = rejax.PQN.create(env="CartPole-v1", total_timesteps=10**6, **settings)
    rollouts = steps // (algo.num_envs * algo.num_steps)
    train = jax.jit(lambda state: jax.lax.fori_loop(0, rollouts, lambda _, one: algo.train_iteration(one), state))
    state = jax.jit(algo.init_state)(jax.random.PRNGKey(seed))
    return algo, jax.tree.map(lambda leaf: leaf.astype(leaf.dtype), state), train  # Weak types would compile twice.


def solve(seed: int, goal: float, most_steps: int) -> dict[str, Any]:
    (algo, state, train), result = _compiled(seed, 16_384, **TUNED), 0.0
    judge = jax.jit(lambda state: algo.eval_callback(algo, state, state.rng)[1].mean())
    while result < goal and state.global_step < most_steps:
        result = float(judge(state := train(state)))
    return {"result": result, "steps": int(state.global_step)}


def rate(seed: int, copies: int, n_steps: int, minibatches: int, rollouts: int) -> dict[str, Any]:
    sizes = {"num_envs": copies, "num_steps": n_steps, "num_minibatches": minibatches}
    _, state, train = _compiled(seed, steps := rollouts * n_steps * copies, **sizes)
    state = jax.block_until_ready(train(state))
    began = time.process_time()
    jax.block_until_ready(train(state))
    return {"rate": steps / (time.process_time() - began)}


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))

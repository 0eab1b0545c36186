"""Plays many steps of a one-step problem at once, by looking at the coming observations before choosing any action.

That suits a problem that redraws a fixed sample, such as a table's rows, as its draws do not depend on the actions.
"""

import functools
from typing import Any

import numpy as np

from pentathlon.envs.adapters.loops import NO_LIMIT, Episodic
from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.rollout import Rollout


def can_look_ahead(env_info: EnvInfo) -> bool:
    """Whether `preview` and `play` suit the environment of `env_info`."""
    return bool(env_info.compiles and env_info.env.problem.one_step and env_info.env.problem.sampling_unit)


@functools.cache
def _kernels(episodic: Episodic, first_action: int) -> tuple[Any, Any]:
    reset, step, observe, _ = episodic

    @kernel
    def preview_all(states: Array, constants: Any, contexts: Array) -> None:
        for turn in range(len(contexts)):
            observe(states[0], constants, contexts[turn])
            step(states[0], constants, first_action, NO_LIMIT)
            reset(states[0], constants)

    @kernel
    def play_all(
        states: Array, constants: Any, contexts: Array, actions: Array, rewards: Array, last_states: Array, obs: Array
    ) -> int:
        state = states[0]
        for turn in range(len(actions)):
            differs = False
            for index in range(len(obs)):
                differs |= obs[index] != contexts[turn, index]
            if differs and turn:
                return turn
            rewards[turn] = step(state, constants, first_action + actions[turn], NO_LIMIT)[0]
            last_states[turn] = state
            reset(state, constants)
            observe(state, constants, obs)
        return len(actions)

    return preview_all, play_all


def preview(rollout: Rollout, steps: int) -> Array:
    """The observations [step, feature] of the next `steps` steps of `rollout`, which does not move."""
    env, obs = rollout.env, rollout.observations[0, 0]
    contexts = np.empty((steps, len(obs)), obs.dtype)
    _kernels(env.episodic, int(env.action_space.start))[0](env.states.copy(), env.problem.constants, contexts)
    return contexts


def play(rollout: Rollout, contexts: Array, actions: Array) -> Array:
    """Advance `rollout` by the `actions` that were chosen for the previewed `contexts`, and return the rewards.

    If an action does change a later observation, play stops there, and there are fewer rewards than actions.
    """
    env, rewards = rollout.env, np.empty(len(actions))
    last_states, play_all = (
        np.empty(len(actions), env.states.dtype),
        _kernels(env.episodic, int(env.action_space.start))[1],
    )
    taken = play_all(
        env.states, env.problem.constants, contexts, actions, rewards, last_states, rollout.observations[0, 0]
    )
    info = {key: last_states[field][:taken].copy() for key, field in env.problem.info.items()}
    rollout.episodes.add(np.ones(taken, np.int64), rewards[:taken], info)
    rollout.ended[0] = True
    return rewards[:taken]

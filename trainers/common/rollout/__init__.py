"""Plays any kind of environment through one set of arrays, shaped ``[env, agent, ...]``.

A single environment, a vector one in any autoreset mode, a `VecEnv` and a PettingZoo game all look the same from here.
"""

from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.foreign_batches import VecEnvBatch
from pentathlon.trainers.common.rollout.base import Rollout, Transitions
from pentathlon.trainers.common.rollout.parallel import ParallelRollout
from pentathlon.trainers.common.rollout.single import SingleRollout
from pentathlon.trainers.common.rollout.vector import NativeRollout, VecEnvRollout, VectorRollout
from pentathlon.trainers.common.rows import all_finite

__all__ = ["Rollout", "Transitions", "all_finite", "rollout_for"]


def rollout_for(env_info: EnvInfo) -> Rollout:
    """The rollout that suits the environment of `env_info`."""
    if isinstance(env_info.env, ProblemVectorEnv):
        return NativeRollout(env_info)
    if isinstance(env_info.env, VecEnvBatch):
        return VecEnvRollout(env_info)
    if isinstance(env_info.env, VectorEnv):
        return VectorRollout(env_info)
    return ParallelRollout(env_info) if env_info.is_game else SingleRollout(env_info)

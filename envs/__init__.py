"""The problems, and the adapters that give each of them every interface."""

from pentathlon.envs.adapters.vector import make_batch
from pentathlon.envs.problem import Game, Problem, Rules

__all__ = ["Game", "Problem", "Rules", "make_batch"]

"""The problems, and the adapters that give each of them every interface."""

from pentathlon.envs.problem import Game, Problem, Rules
from pentathlon.envs.vector import make_batch

__all__ = ["Game", "Problem", "Rules", "make_batch"]

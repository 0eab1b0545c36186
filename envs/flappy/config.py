"""Options of `FlapPyBird-v0`."""

from dataclasses import dataclass

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.options import Options, option


@dataclass(frozen=True)
class FlappyConfig(Options):
    """Options of `FlapPyBird-v0`."""

    gap: int = option(100, "Height of the opening between two pipes, in pixels", 24, 180)
    max_score: int | None = option(10_000_000, "The score that truncates a game; None for no limit", 1, 10**15)
    death_reward: float = option(-1000.0, "Reward of the step on which the bird dies", -MAX_REWARD, MAX_REWARD)
    pipe_reward: float = option(0.0, "Added to the reward of a step that scores", -MAX_REWARD, MAX_REWARD)
    step_reward: float = option(0.0, "Reward of each step that the bird survives", -MAX_REWARD, MAX_REWARD)

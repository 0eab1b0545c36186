"""Options of `FlapPyBird-v0` and `FlapPyBird-v1`."""

from dataclasses import dataclass
from typing import Literal

from pentathlon.envs.problem import MAX_REWARD
from pentathlon.options import Options, option


def _max_score(default: int) -> int:
    return option(default, "The score that truncates a game; None for no limit", 1, 10**15)


def _death_reward(default: float) -> float:
    return option(default, "Reward of the step on which the bird dies", -MAX_REWARD, MAX_REWARD)


def _pipe_reward(default: float) -> float:
    return option(default, "Added to the reward of a step that scores", -MAX_REWARD, MAX_REWARD)


def _deadly_ceiling(default: bool) -> bool:
    return option(default, "The bird dies at the top of the screen, as it does on the ground")


def _scale_obs(default: bool) -> bool:
    return option(default, "Scale the four numbers of a state observation to about -1 to 1")


@dataclass(frozen=True)
class FlappyConfig(Options):
    """Options of `FlapPyBird-v0`."""

    gap: int = option(100, "Height of the opening between two pipes, in pixels", 24, 180)
    max_score: int | None = _max_score(10_000_000)
    death_reward: float = _death_reward(-1000.0)
    pipe_reward: float = _pipe_reward(0.0)
    step_reward: float = option(0.0, "Reward of each step that the bird survives", -MAX_REWARD, MAX_REWARD)
    deadly_ceiling: bool = _deadly_ceiling(False)
    scale_obs: bool = _scale_obs(False)
    obs_type: Literal["state", "pixels"] = option("state", "Observe four numbers, or a grey image")
    obs_size: int = option(84, "The side of the square image, with obs_type='pixels'", 16, 512)

    def check(self) -> None:
        if self.obs_type != "pixels" and self.obs_size != FlappyConfig.obs_size:
            raise ValueError(f"obs_size={self.obs_size} has no effect without obs_type='pixels'")


@dataclass(frozen=True)
class FlappyConfigV1(FlappyConfig):
    """Options of `FlapPyBird-v1`."""

    max_score: int | None = _max_score(1000)
    death_reward: float = _death_reward(-1.0)
    pipe_reward: float = _pipe_reward(1.0)
    deadly_ceiling: bool = _deadly_ceiling(True)
    scale_obs: bool = _scale_obs(True)

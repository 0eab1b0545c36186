"""Options of `FlapPyBird-v0` and `FlapPyBird-v1`."""

from dataclasses import dataclass
from typing import Literal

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
    deadly_ceiling: bool = option(False, "The bird dies at the top of the screen, as it does on the ground")
    scale_obs: bool = option(False, "Scale the four numbers of a state observation to about -1 to 1")
    obs_type: Literal["state", "pixels"] = option("state", "Observe four numbers, or a grey image")
    obs_size: int = option(84, "The side of the square image, with obs_type='pixels'", 16, 512)

    def check(self) -> None:
        if self.obs_type != "pixels" and self.obs_size != FlappyConfig.obs_size:
            raise ValueError(f"obs_size={self.obs_size} has no effect without obs_type='pixels'")


@dataclass(frozen=True)
class FlappyConfigV1(FlappyConfig):
    """Options of `FlapPyBird-v1`."""

    max_score: int | None = FlappyConfig.with_default("max_score", 1000)
    death_reward: float = FlappyConfig.with_default("death_reward", -1.0)
    pipe_reward: float = FlappyConfig.with_default("pipe_reward", 1.0)
    deadly_ceiling: bool = FlappyConfig.with_default("deadly_ceiling", True)
    scale_obs: bool = FlappyConfig.with_default("scale_obs", True)

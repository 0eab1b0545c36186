"""What a callback can see of the model that it is called on."""

from abc import ABC, abstractmethod

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.files import PathLike
from pentathlon.trainers.common.logger import Logger


class Progress(ABC):
    """The counters and the log of a model in training. Every `Trainer` is one.

    Args:
        logger: Where the metrics go.
    """

    def __init__(self, logger: Logger) -> None:
        self.logger = logger
        self.num_timesteps = 0
        """As in Stable-Baselines3, it restarts with each `learn` unless ``reset_num_timesteps=False``."""
        self.steps_trained = 0
        """Steps in all calls of `learn`. Schedules and logs go by it."""
        self.episodes_trained = 0
        """Episodes in all calls of `learn`."""
        self.seconds_trained = 0.0
        """Wall-clock seconds in all calls of `learn`, callbacks apart."""
        self.step_goal = 0
        """The value of `steps_trained` at which the latest `learn` ends."""
        self.episode_limit = NO_LIMIT
        """A callback lowers it to end `learn` when `episodes_trained` gets there."""
        self.finished = False
        """A trainer sets it when nothing is left to learn. `learn` then stops."""

    @property
    def rollout_steps(self) -> int | None:
        """If the trainer collects a fixed number of steps between its updates: that number, over all the copies.

        Stable-Baselines3's callbacks are told when each such rollout starts and ends, and `log_interval` counts them.
        """
        return None

    def statistics(self) -> dict[str, float]:
        """The trainer's own metrics for the log, such as its current epsilon."""
        return {}

    @abstractmethod
    def save(self, path: PathLike, resumable: bool = True) -> None:
        """Write a checkpoint to `path`; with `resumable` false, only what `predict` needs."""

"""Training against a budget of processor time, which other work on the machine does not eat into."""

import time
from typing import Any

from pentathlon.scripts.experiments.limits import UNLIMITED
from pentathlon.trainers import Callback, StopAfter, Trainer


def warm_up(spare: Trainer[Any]) -> None:
    """Train a spare model through its first update, so that loading and compiling code is on no one's clock."""
    spare.learn(spare.rollout_steps or 4096)


class TimedTraining:
    """Trains a model in stages. The clock stands still between them, while the model is evaluated."""

    def __init__(self, model: Trainer[Any], *callbacks: Callback) -> None:
        self.model, self.seconds, self._callbacks = model, 0.0, callbacks

    def until(self, seconds: float | None, most_steps: int = UNLIMITED) -> None:
        """Train until `seconds` have been spent in all the stages, or for `most_steps` more."""
        if seconds is not None and self.seconds >= seconds:
            return
        began = time.process_time()
        stop = StopAfter(seconds=None if seconds is None else seconds - self.seconds, clock=time.process_time)
        self.model.learn(most_steps, [stop, *self._callbacks], reset_num_timesteps=False)
        self.seconds += time.process_time() - began

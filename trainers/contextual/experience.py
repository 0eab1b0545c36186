"""The contexts, actions and rewards that `ContextualBandit` may still be fitted on."""

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill


class Experience:
    """A ring of the latest `keep` steps, or with None of them all. Step n is in slot n modulo its size."""

    def __init__(self, size: int, dtype: np.dtype[np.generic], keep: int | None) -> None:
        self.keep, self.seen = keep, 0
        self._stored = [("context", dtype, (size,)), ("action", np.int32), ("reward", np.float64)]
        self._steps = np.zeros(0, [*self._stored, ("propensity", np.float64)])

    def _grow(self, needed: int) -> None:
        if len(self._steps) < min(needed, self.keep or needed):
            larger = np.zeros(min(2 * needed, self.keep or 2 * needed), self._steps.dtype)
            larger[: len(self._steps)] = self._steps
            self._steps = larger

    def add(self, contexts: Array, actions: Array, rewards: Array, propensities: Array) -> None:
        self._grow(self.seen + len(actions))
        slots = (self.seen + np.arange(len(actions))) % len(self._steps)
        for name, values in zip(self._steps.dtype.names or (), (contexts, actions, rewards, propensities), strict=True):
            self._steps[name][slots[-len(self._steps) :]] = values[-len(self._steps) :]
        self.seen += len(actions)

    def _oldest(self) -> int:
        return max(0, self.seen - (self.keep or self.seen))

    def take(self, steps: Array) -> Array:
        if steps.size and not self._oldest() <= steps.min() <= steps.max() < self.seen:
            raise ValueError(f"the provider chose a step outside {self._oldest()} to {self.seen - 1}")
        return np.asarray(self._steps[steps % max(len(self._steps), 1)])

    def arrays(self) -> Arrays:
        kept = self.take(np.arange(self._oldest(), self.seen))
        steps = kept[["context", "action", "reward"]].astype(self._stored)
        return {"steps": steps, "propensities": kept["propensity"].copy(), "seen": np.array(self.seen)}

    def restore(self, saved: Arrays, actions: int) -> None:
        steps, propensities = np.zeros(len(saved["steps"]), self._stored), np.zeros(len(saved["steps"]))
        fill({"steps": steps, "propensities": propensities}, saved)
        in_range = (steps["action"] >= 0) & (steps["action"] < actions) & (propensities > 0)
        if not (in_range.all() and np.isfinite(steps["reward"]).all() and len(steps) <= saved["seen"] < 2**62):
            raise CheckpointError("the checkpoint's experience is damaged: a value is out of range")
        # With a longer memory than before, what was forgotten cannot count as seen.
        self.seen = int(saved["seen"]) - len(steps) if self.keep is not None and self.keep <= len(steps) else 0
        if len(steps):
            self.add(steps["context"], steps["action"], steps["reward"], propensities)

"""Learning curves of service time, and three definitions of the area under them."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.callbacks import Callback
from pentathlon.trainers.common.estimates import Estimate, estimate

SMOOTHING = 0.01
SETTLED_FROM = 1000
"""Before this step only short tasks have finished, so a curve's floor is sought after it."""


class ServiceTrace(Callback):
    """Records a `CoLearning` run: for each step, the summed service `time` of the `tasks` that it completed."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Array] = []

    def on_step(self, model: "Trainer[Any]") -> None:
        self._parts.append(vars(model)["trace"])

    @property
    def time(self) -> Array:
        return np.concatenate([part["time"] for part in self._parts])

    @property
    def tasks(self) -> Array:
        return np.concatenate([part["tasks"] for part in self._parts])


@kernel
def _smooth(values: Array, level: float, smoothing: float) -> float:
    for step in range(len(values)):
        level = values[step] = level + smoothing * (values[step] - level)
    return level


def _moving_average(values: Any, smoothing: float, level: float = 0.0) -> Array:
    averages = np.array(values, np.float64)
    _smooth(averages, level, smoothing)
    return averages


def follow(levels: Array, trace: Array) -> None:
    """Carry the two moving averages of a learning curve on over a trace."""
    levels[:] = [
        _moving_average(trace[name], SMOOTHING, level)[-1]
        for name, level in zip(("time", "tasks"), levels, strict=True)
    ]


def learning_curve(time: Any, tasks: Any, smoothing: float = SMOOTHING) -> Array:
    """The recent mean service time at each step: one moving average over the other."""
    return _moving_average(time, smoothing) / np.maximum(_moving_average(tasks, smoothing), 1e-300)


def paired_areas(curve: Array, baseline: Array, settled_from: int = SETTLED_FROM) -> tuple[float, float]:
    """Each curve's summed excess over the lower of their minima."""
    if len(curve) != len(baseline) or len(curve) <= settled_from:
        raise ValueError(f"the curves must be equally long, and longer than {settled_from:,} steps")
    floor = min(curve[settled_from:].min(), baseline[settled_from:].min())
    return float(np.maximum(curve - floor, 0).sum()), float(np.maximum(baseline - floor, 0).sum())


def relative_plain_area(curves: Sequence[Array], baselines: Sequence[Array]) -> Estimate:
    """The ratio of the mean whole areas under two sets of learning curves. Lower is better.

    Args:
        curves: A method's learning curves, one for each seed.
        baselines: The baseline's curves on the same seeds.
    """
    return estimate(np.sum(curves, axis=1), over=np.sum(baselines, axis=1))


def relative_auc(curves: Sequence[Array], baselines: Sequence[Array], settled_from: int = SETTLED_FROM) -> Estimate:
    """The ratio of the mean areas above a floor, which is further from 1 than `relative_plain_area`. Lower is better.

    Args:
        curves: A method's learning curves, one for each seed.
        baselines: The baseline's curves on the same seeds.
        settled_from: Each pair's floor is the lower of its two minima from this step on.
    """
    areas = np.array([paired_areas(*pair, settled_from) for pair in zip(curves, baselines, strict=True)])
    return estimate(areas[:, 0], over=areas[:, 1])


def windowed_area(time: Any, window: int = 115, smoothing: float = 0.1) -> float:
    """The area as in GitHub's hummat/cgtproject: means over windows, less their own minimum, smoothed.

    As each curve is measured from its own minimum, it hides convergence to a bad level.
    """
    means = np.asarray(time)[: len(time) // window * window].reshape(-1, window).mean(axis=1)
    excess = means - means.min()
    return float(_moving_average(excess, smoothing, excess[0]).sum())

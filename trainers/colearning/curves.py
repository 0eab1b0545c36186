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
    """A callback that records, for each step of a `CoLearning` run, what `learning_curve` needs."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[Array] = []

    def on_step(self, model: "Trainer[Any]") -> None:
        self._parts.append(vars(model)["trace"])

    @property
    def time(self) -> Array:
        """The summed service time of the tasks that each step completed, in steps, with shape (steps,)."""
        return np.concatenate([part["time"] for part in self._parts])

    @property
    def tasks(self) -> Array:
        """The number of tasks that each step completed, with shape (steps,)."""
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
    """The recent mean service time at each step: a moving average of `time` over one of `tasks`.

    Args:
        time: `ServiceTrace.time`.
        tasks: `ServiceTrace.tasks`.
        smoothing: The weight of the newest step in both exponential moving averages.

    Returns:
        Service times in steps, with shape (steps,).
    """
    return _moving_average(time, smoothing) / np.maximum(_moving_average(tasks, smoothing), 1e-300)


def paired_areas(curve: Array, baseline: Array, settled_from: int = SETTLED_FROM) -> tuple[float, float]:
    """The areas of two learning curves above a common floor.

    Args:
        curve: A method's learning curve.
        baseline: The baseline's curve on the same seed.
        settled_from: The floor is the lower of the two curves' minima from this step on.

    Returns:
        The area of `curve` and the area of `baseline`.
    """
    if len(curve) != len(baseline) or len(curve) <= settled_from:
        raise ValueError(f"the curves must be equally long, and longer than {settled_from:,} steps")
    floor = min(curve[settled_from:].min(), baseline[settled_from:].min())
    return float(np.maximum(curve - floor, 0).sum()), float(np.maximum(baseline - floor, 0).sum())


def relative_plain_area(curves: Sequence[Array], baselines: Sequence[Array]) -> Estimate:
    """The ratio of the mean whole areas under two sets of learning curves. Lower is better.

    Args:
        curves: A method's learning curves, one for each seed.
        baselines: The baseline's curves on the same seeds.

    Returns:
        The method's area over the baseline's, with its confidence interval.
    """
    return estimate(np.sum(curves, axis=1), over=np.sum(baselines, axis=1))


def relative_auc(curves: Sequence[Array], baselines: Sequence[Array], settled_from: int = SETTLED_FROM) -> Estimate:
    """The ratio of the mean areas above a floor, which is further from 1 than `relative_plain_area`. Lower is better.

    Args:
        curves: A method's learning curves, one for each seed.
        baselines: The baseline's curves on the same seeds.
        settled_from: Each pair's floor is the lower of its two minima from this step on.

    Returns:
        The method's area over the baseline's, with its confidence interval.
    """
    areas = np.array([paired_areas(*pair, settled_from) for pair in zip(curves, baselines, strict=True)])
    return estimate(areas[:, 0], over=areas[:, 1])


def windowed_area(time: Any, window: int = 115, smoothing: float = 0.1) -> float:
    """The area under a learning curve as GitHub's hummat/cgtproject measures it, from the curve's own minimum.

    This hides convergence to a bad level, which the other two areas show.

    Args:
        time: `ServiceTrace.time`.
        window: Steps that are averaged into one point of the curve.
        smoothing: The weight of the newest point in the curve's exponential moving average.

    Returns:
        The sum of the smoothed points' excess over the lowest point.
    """
    means = np.asarray(time)[: len(time) // window * window].reshape(-1, window).mean(axis=1)
    excess = means - means.min()
    return float(_moving_average(excess, smoothing, excess[0]).sum())

"""Means with intervals, which is how the suite states every result."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array

if TYPE_CHECKING:
    import pandas as pd

_IMAGINED = 2


class Estimate(NamedTuple):
    """A `mean` and its 95% interval, from `low` to `high`. One sample alone gives an interval of NaNs."""

    mean: float
    low: float
    high: float

    def __format__(self, spec: str) -> str:
        if not spec:
            width = self.high - self.low
            spec = f",.{max(0, 1 - math.floor(math.log10(width)))}f" if width > 1e-12 else ",.10g"
        interval = "" if math.isnan(self.low) else f" [{self.low:{spec}}, {self.high:{spec}}]"
        return f"{self.mean:{spec}}{interval}"

    def __str__(self) -> str:
        return format(self)


def estimate(samples: Any, over: Any = None, within: tuple[float, float] | None = None) -> Estimate:
    """The mean of independent samples, with Student's t interval.

    Args:
        samples: One number for each seed, episode or row.
        over: Paired with `samples`. The estimate is then the ratio of the two sums, with the delta method's error.
        within: The least and the greatest value that a sample can have. The interval then allows for extremes that
            a small sample may have missed, by imagining two samples at each (after Agresti and Coull, 1998).
    """
    top = np.asarray(samples, np.float64)
    bottom = np.ones_like(top) if over is None else np.asarray(over, np.float64)
    mean = float(top.sum() / bottom.sum())
    if len(top) < 2:
        return Estimate(mean, math.nan, math.nan)
    if within is None:
        return Estimate(mean, *_t_interval(top, bottom))
    weights = np.full(2 * _IMAGINED, bottom.mean())
    low, high = _t_interval(np.append(top, weights * np.repeat(within, _IMAGINED)), np.append(bottom, weights))
    return Estimate(mean, max(min(low, mean), within[0]), min(max(high, mean), within[1]))


def _t_interval(top: Array, bottom: Array) -> tuple[float, float]:
    from scipy.special import stdtrit  # The quantile of Student's t, without the half second that scipy.stats takes.

    ratio = top.sum() / bottom.sum()
    error = (top - ratio * bottom).std(ddof=1) / math.sqrt(len(top)) / abs(bottom.mean())
    half = stdtrit(len(top) - 1, 0.975) * error
    return float(ratio - half), float(ratio + half)


def paired_ratio(samples: "pd.Series[float]", over: "pd.Series[float]") -> Estimate:
    """The mean of `samples` over that of `over`, on the seeds (their index) for which both have a result."""
    return estimate(*samples.dropna().align(over.dropna(), join="inner"))

"""Means with intervals, which is how the suite states every result."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

RESAMPLES = 2000
_MOST_TO_RESAMPLE = 20_000


class Estimate(NamedTuple):
    """A mean and its 95% interval. One sample alone gives an interval of NaNs."""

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


def estimate(samples: Any, over: Any = None) -> Estimate:
    """The mean of `samples`, with a bootstrap interval; or the ratio of that to the mean of the paired `over`.

    The percentile interval is too narrow for a few seeds, so it is expanded as in Hesterberg (2015).
    """
    from scipy.special import ndtr, stdtrit

    top = np.asarray(samples, np.float64)
    bottom = np.ones_like(top) if over is None else np.asarray(over, np.float64)
    count, mean = len(top), float(top.sum() / bottom.sum())
    if count < 2:
        return Estimate(mean, math.nan, math.nan)
    reach = math.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.975)
    if count > _MOST_TO_RESAMPLE:  # By now the bootstrap distribution is normal.
        half = float(reach * (top - mean * bottom).std() / bottom.mean() / math.sqrt(count))
        return Estimate(mean, mean - half, mean + half)
    generator = np.random.default_rng(0)
    draws = (generator.integers(count, size=(100, count)) for _ in range(RESAMPLES // 100))
    means = np.concatenate([top[rows].sum(1) / (count if over is None else bottom[rows].sum(1)) for rows in draws])
    low, high = np.quantile(means, ndtr([-reach, reach]))
    return Estimate(mean, float(low), float(high))


def paired_ratio(samples: "pd.Series[float]", over: "pd.Series[float]") -> Estimate:
    """The ratio of two series' means, on the seeds (their index) for which both have a result."""
    return estimate(*samples.dropna().align(over.dropna(), join="inner"))

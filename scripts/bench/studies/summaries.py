"""What several studies need to summarise their results."""

import math

import pandas as pd

from pentathlon.trainers.common.estimates import Estimate


def rows_with(results: pd.DataFrame, **labels: object) -> pd.DataFrame:
    """The rows of `results` that have all the `labels`. Raises KeyError if there are none."""
    for label, value in labels.items():
        results = results[results[label] == value]
    if results.empty:
        raise KeyError(labels)
    return results


def clipped(value: Estimate, most: float = math.inf) -> Estimate:
    """`value` with its interval cut to the range from 0 to `most`, which a t interval can overshoot."""
    return value._replace(low=max(value.low, 0), high=min(value.high, most))

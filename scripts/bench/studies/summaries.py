"""What several studies need to summarise their results."""

import math

from pentathlon.trainers.common.estimates import Estimate


def clipped(value: Estimate, most: float = math.inf) -> Estimate:
    """`value` with its interval cut to the range from 0 to `most`, which a t interval can overshoot."""
    return value._replace(low=max(value.low, 0), high=min(value.high, most))

"""The logarithmic scale on which `obs_type="log"` shows the length of a queue."""

import numpy as np

from pentathlon.envs.load_balancing.config import ObsType
from pentathlon.kernel import Array, kernel

DOUBLINGS_PER_UNIT, MOST_SHOWN = 4, 3
LONGEST_SHOWN = 2 ** (DOUBLINGS_PER_UNIT * MOST_SHOWN) - 1
_ROUNDING = 0.01  # What undoing a wrapper's rescaling may leave.
_SHOWN = (np.log2(1 + np.arange(LONGEST_SHOWN + 1)) / DOUBLINGS_PER_UNIT).astype(np.float32)


@kernel
def to_log_scale(length: int) -> np.float32:
    """Looked up, as six logarithms an agent would take longer than the rest of a step."""
    return np.float32(_SHOWN[np.uint32(min(length, LONGEST_SHOWN))])


def lengths_in(observations: Array, obs_type: ObsType) -> Array:
    """The queue lengths that `observations` of an `obs_type` show. Raises ValueError if they are of the other type."""
    are_small = observations.max(initial=0) <= MOST_SHOWN + _ROUNDING
    if obs_type == "log":
        if not are_small:
            raise ValueError(f"the model needs obs_type='log', which shows no number above {MOST_SHOWN}")
        return np.asarray(np.rint(np.exp2(DOUBLINGS_PER_UNIT * observations) - 1))
    # A sample of the observation space has fractions too, but is not small.
    if are_small and (abs(observations - np.rint(observations)) > _ROUNDING).any():
        raise ValueError("the model needs obs_type='lengths', which shows whole numbers")
    return observations

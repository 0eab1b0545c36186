"""A space as a checkpoint holds it: arrays whose names say what kind of space each part is."""

import json
from typing import Any

import numpy as np
from gymnasium import spaces

from pentathlon.trainers.common.checkpoint import Arrays, nest, under


def space_to_arrays(space: Any) -> Arrays:
    """The arrays from which `space_from_arrays` makes `space` again."""
    if isinstance(space, spaces.Box):
        return {"box": np.stack([space.low, space.high])}
    if isinstance(space, spaces.Discrete):
        return {"discrete": np.array([space.n, space.start])}
    if isinstance(space, spaces.MultiDiscrete):
        return {"multi_discrete": np.stack([space.nvec, space.start])}
    if isinstance(space, spaces.MultiBinary):
        return {"multi_binary": np.array(space.n)}
    is_dict = isinstance(space, spaces.Dict)
    arrays = {"dict": np.array(json.dumps(list(space)))} if is_dict else {"tuple": np.array(len(space))}
    for index, part in enumerate(space.values() if is_dict else space):
        arrays |= nest(str(index), space_to_arrays(part))
    return arrays


def space_from_arrays(arrays: Arrays) -> Any:
    """The inverse of `space_to_arrays`."""

    def part(index: int) -> Any:
        return space_from_arrays(under(str(index), arrays))

    if (bounds := arrays.get("box")) is not None:
        return spaces.Box(bounds[0, ...], bounds[1, ...], dtype=bounds.dtype.type)
    if "multi_discrete" in arrays:
        counts, starts = arrays["multi_discrete"]
        return spaces.MultiDiscrete(counts, counts.dtype, start=starts)
    if "multi_binary" in arrays:
        return spaces.MultiBinary(arrays["multi_binary"].tolist())
    if "dict" in arrays:
        return spaces.Dict([(key, part(index)) for index, key in enumerate(json.loads(arrays["dict"].item()))])
    if "tuple" in arrays:
        return spaces.Tuple(map(part, range(arrays["tuple"].item())))
    count, start = arrays["discrete"]
    return spaces.Discrete(count, start=start, dtype=count.dtype)

"""Random streams for kernels: SplitMix64 (Steele, Lea and Flood, 2014) in the `rng` field of any record."""

import math
import numbers
import secrets
from typing import Literal, get_args

import numpy as np

from pentathlon.kernel import Array, Record, kernel

STREAM = np.dtype([("rng", np.uint64)])
Purpose = Literal["environment", "agent", "prediction", "evaluation", "tuning"]

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_MIXERS = (np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB))


def checked_seed(seed: object) -> int:
    """`seed` as an integer, or a fresh one from the operating system if it is None."""
    if seed is None:
        return secrets.randbits(63)
    if not isinstance(seed, numbers.Integral) or seed < 0:
        raise ValueError(f"seed must be a whole number, 0 or more, not {seed!r}")
    return int(seed)


def derive(seed: int, purpose: Purpose, *keys: int) -> int:
    """A seed made from `seed` for one `purpose`, unrelated to that of any other seed, purpose or `keys`."""
    sequence = np.random.SeedSequence(seed, spawn_key=(get_args(Purpose).index(purpose), *keys))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


def new_stream(seed: int) -> Array:
    """An array of one `STREAM` record, for a `seed` that came from `derive`."""
    return np.array([(seed,)], STREAM)


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    """Hash 64 `bits`, so that seeds s and s + 1 start at unrelated points of the generator's cycle."""
    bits = (bits ^ (bits >> np.uint64(30))) * _MIXERS[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _MIXERS[1]
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_bits(stream: Record) -> np.uint64:
    """The next 64 random bits of `stream`, which is any record with an `rng` field."""
    stream.rng += _GOLDEN
    return scramble(stream.rng)


@kernel
def uniform(stream: Record) -> float:
    """A float drawn uniformly from [0, 1). `stream` is any record with an `rng` field, such as a state."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@kernel
def below(stream: Record, count: int) -> int:
    """An integer from 0 to `count` - 1, drawn uniformly from `stream`."""
    return int(uniform(stream) * count)


@kernel
def shuffle(stream: Record, items: Array, count: int) -> None:
    """Move `count` of the `items`, drawn from `stream`, to the front of the array, in random order."""
    for index in range(count):
        other = index + below(stream, len(items) - index)
        items[index], items[other] = items[other], items[index]


@kernel
def weighted(stream: Record, weights: Array) -> int:
    """An index drawn from `stream` in proportion to `weights`. An index of weight 0 is never drawn."""
    total = 0.0
    for weight in weights:
        total += weight
    mark, index, passed = uniform(stream) * total, 0, 0.0
    for last in range(len(weights) - 1):
        passed += weights[last]
        index += passed <= mark
    return index


@kernel
def argmax(stream: Record, values: Array) -> int:
    """The index of the largest of `values`, with ties broken by draws from `stream`."""
    best, ties = 0, 1
    for index in range(1, len(values)):
        if values[index] > values[best]:
            best, ties = index, 1
        elif values[index] == values[best]:
            ties += 1
            if below(stream, ties) == 0:
                best = index
    return best


def _ziggurat_edges(layers: int, tail: float, area: float) -> Array:
    edges = [area / math.exp(-0.5 * tail**2), tail]
    while len(edges) < layers:
        edges.append(math.sqrt(-2 * math.log(area / edges[-1] + math.exp(-0.5 * edges[-1] ** 2))))
    return np.array([*edges, 0.0])


_LAYERS, _TAIL = 128, 3.442619855899
_EDGES = _ziggurat_edges(_LAYERS, _TAIL, area=9.91256303526217e-3)


@kernel
def normal(stream: Record) -> float:
    """A standard normal draw from `stream`, by the ziggurat method (Marsaglia and Tsang, 2000)."""
    while True:
        bits = np.int64(random_bits(stream))
        layer = bits & (_LAYERS - 1)
        x: float = (bits >> 11) * 2.0**-52 * _EDGES[layer]
        if abs(x) < _EDGES[layer + 1]:
            return x
        if layer == 0:
            return math.copysign(_normal_tail(stream), x)
        floor, roof = math.exp(-0.5 * _EDGES[layer] ** 2), math.exp(-0.5 * _EDGES[layer + 1] ** 2)
        if floor + uniform(stream) * (roof - floor) < math.exp(-0.5 * x * x):
            return x


@kernel
def _normal_tail(stream: Record) -> float:
    while True:
        excess = -math.log(1.0 - uniform(stream)) / _TAIL
        if excess * excess < -2.0 * math.log(1.0 - uniform(stream)):
            return _TAIL + excess


@kernel
def gamma(stream: Record, shape: float) -> float:
    """A gamma draw from `stream`, for a `shape` of 1 or more, by Marsaglia and Tsang's squeeze (2000)."""
    centre = shape - 1.0 / 3.0
    spread = 1.0 / math.sqrt(9.0 * centre)
    while True:
        x = normal(stream)
        cube = (1.0 + spread * x) ** 3
        if cube > 0.0:
            u = uniform(stream)
            if u < 1.0 - 0.0331 * x**4 or math.log(u) < 0.5 * x * x + centre * (1.0 - cube + math.log(cube)):
                return centre * cube


@kernel
def beta(stream: Record, successes: float, failures: float) -> float:
    """A draw from `stream` of Beta(`successes`, `failures`). Both parameters must be 1 or more."""
    share = gamma(stream, successes)
    return share / (share + gamma(stream, failures))

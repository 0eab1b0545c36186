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
    """A seed for one purpose, unrelated to those of any other seed, purpose or keys."""
    sequence = np.random.SeedSequence(seed, spawn_key=(get_args(Purpose).index(purpose), *keys))
    return int(sequence.generate_state(1, np.uint64)[0]) >> 1


def new_stream(seed: int) -> Array:
    """An array of one `STREAM` record, for a seed that came from `derive`."""
    return np.array([(seed,)], STREAM)


@kernel
def scramble(bits: np.uint64) -> np.uint64:
    """Hash 64 bits. Seeds s and s + 1 start at unrelated points of the generator's cycle."""
    bits = (bits ^ (bits >> np.uint64(30))) * _MIXERS[0]
    bits = (bits ^ (bits >> np.uint64(27))) * _MIXERS[1]
    return bits ^ (bits >> np.uint64(31))


@kernel
def random_bits(stream: Record) -> np.uint64:
    stream.rng += _GOLDEN
    return scramble(stream.rng)


@kernel
def uniform(stream: Record) -> float:
    """A draw from [0, 1)."""
    return float(np.int64(random_bits(stream) >> np.uint64(11))) * 2.0**-53


@kernel
def below(stream: Record, count: int) -> int:
    """A whole number from 0 to `count` - 1."""
    return int(uniform(stream) * count)


@kernel
def shuffle(stream: Record, items: Array, count: int) -> None:
    """Bring a random `count` of the items to the front, in random order."""
    for place in range(count):
        other = place + below(stream, len(items) - place)
        items[place], items[other] = items[other], items[place]


@kernel
def weighted(stream: Record, weights: Array) -> int:
    """A place drawn in proportion to its weight. One of weight 0 is never drawn."""
    total = 0.0
    for weight in weights:
        total += weight
    mark, place, passed = uniform(stream) * total, 0, 0.0
    for last in range(len(weights) - 1):
        passed += weights[last]
        place += passed <= mark
    return place


@kernel
def argmax(stream: Record, values: Array) -> int:
    """The place of the largest value, with ties broken at random."""
    best, ties = 0, 1
    for place in range(1, len(values)):
        if values[place] > values[best]:
            best, ties = place, 1
        elif values[place] == values[best]:
            ties += 1
            if below(stream, ties) == 0:
                best = place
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
    """A standard normal draw, by the ziggurat method (Marsaglia and Tsang, 2000)."""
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
    """A gamma draw for a `shape` of 1 or more, by Marsaglia and Tsang's squeeze (2000)."""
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
    """A beta draw. Both parameters must be 1 or more."""
    share = gamma(stream, successes)
    return share / (share + gamma(stream, failures))

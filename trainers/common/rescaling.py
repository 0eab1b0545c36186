"""Finds out what the wrappers around an environment do to its observations, and undoes a rescaling.

Some tuned settings, such as the width of a bin, are in the environment's own units. Behind a wrapper that rescales
observations they keep their meaning only if the trainer converts each observation back.
"""

from collections.abc import Iterator
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorEnv, VectorObservationWrapper

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.kernel import Array
from pentathlon.trainers.common.foreign_batches import VecEnvBatch, is_vec_env

_TRANSFORMERS = (gymnasium.ObservationWrapper, VectorObservationWrapper)
_NORMALIZERS = (gymnasium.wrappers.NormalizeObservation, gymnasium.wrappers.vector.NormalizeObservation)
_KNOWN_LIBRARIES = ("gymnasium", "stable_baselines3", "pettingzoo", "pentathlon")
_TOLERANCE = 0.1
"""Of an axis's range. A wrapper that adds a little noise leaves the units as they are."""
_DECIMALS = 3
"""Rounding gives back whole numbers exactly, and those often lie on the edge of a bin."""


class Rescaling:
    """The map ``raw = observation * scale + offset``, on flattened observations."""

    def __init__(self, scale: Any, offset: Any) -> None:
        self._coefficients = np.asarray(scale, np.float64), np.asarray(offset, np.float64)

    def coefficients(self) -> tuple[Array, Array]:
        """The scale and the offset of each axis."""
        return self._coefficients

    def undo(self, observations: Any) -> Array:
        """One observation or a batch, in the environment's own units."""
        scale, offset = self.coefficients()
        flat = np.reshape(observations, (-1, len(scale)))
        return np.asarray((flat * scale + offset).round(_DECIMALS), np.float32).reshape(np.shape(observations))

    @property
    def is_identity(self) -> bool:
        scale, offset = self.coefficients()
        return bool((scale == 1).all() and not offset.any())


class _Normalization(Rescaling):
    """Follows the running statistics of Gymnasium's `NormalizeObservation`."""

    def __init__(self, wrapper: Any) -> None:
        self._wrapper = wrapper

    def coefficients(self) -> tuple[Array, Array]:
        statistics = self._wrapper.obs_rms
        return np.sqrt(statistics.var + self._wrapper.epsilon).ravel(), statistics.mean.ravel()


def layers(env: Any) -> Iterator[Any]:
    """Each wrapper from the outermost in, and then the environment. A batch of copies leads to its first copy."""
    yield env
    if isinstance(env, VecEnvBatch) or is_vec_env(env):
        own = vars(env)
        if (inner := own.get("venv", own.get("batch", own.get("envs", [None])[0]))) is not None:
            yield from layers(inner)
    elif isinstance(env, SyncVectorEnv):
        yield from layers(env.envs[0])
    elif env is not env.unwrapped:
        yield from layers(env.env if hasattr(env, "env") else env.aec_env)


def single_observation_space(env: Any) -> Any:
    """Of one copy and, in a game, of its first agent."""
    if isinstance(env, Simulation):
        return env.problem.observation_space
    if hasattr(env, "possible_agents") and not is_vec_env(env):
        return env.observation_space(env.possible_agents[0])
    return env.single_observation_space if isinstance(env, VectorEnv) else env.observation_space


def observation_changers(env: Any) -> list[Any]:
    """The wrappers that may change observations. One of the user's own may do so in any `reset` that it defines."""
    *wrappers, core = layers(env)
    is_ours = isinstance(core, Simulation)
    return [
        wrapper
        for wrapper, inner in zip(wrappers, [*wrappers[1:], core], strict=False)
        if isinstance(wrapper, _TRANSFORMERS)
        or vars(wrapper).get("norm_obs")  # Stable-Baselines3's VecNormalize.
        or single_observation_space(wrapper) != single_observation_space(inner)
        or (is_ours and type(wrapper).reset.__module__.partition(".")[0] not in _KNOWN_LIBRARIES)
    ]


def find_rescaling(env: Any) -> Rescaling | None:
    """How the wrappers around one of our environments rescale its observations; None if they do something else.

    It resets the outermost of the `observation_changers` once, to compare what that shows with what lies beneath.
    """
    *wrappers, core = layers(env)
    if isinstance(env, VecEnvBatch):
        return None
    shown, raw = single_observation_space(env), single_observation_space(core)
    if not isinstance(shown, spaces.Box) or not isinstance(raw, spaces.Box) or shown.low.size != raw.low.size:
        return None
    low, span = raw.low.ravel().astype(float), (raw.high.astype(float) - raw.low).ravel()
    rescaling: Rescaling
    if normalizers := [wrapper for wrapper in wrappers if isinstance(wrapper, _NORMALIZERS)]:
        if isinstance(env, VectorEnv) and isinstance(normalizers[0], gymnasium.Env):
            return None  # Each copy has statistics of its own.
        rescaling = _Normalization(normalizers[0])
    elif shown.is_bounded() and (shown.high > shown.low).all():
        scale = span / (shown.high.astype(float) - shown.low).ravel()
        rescaling = Rescaling(scale, low - scale * shown.low.ravel())
    else:
        rescaling = Rescaling(np.ones_like(low), np.zeros_like(low))
    observations = observation_changers(env)[0].reset(seed=0)[0]
    first = np.ravel(observations[core.agents[0]] if isinstance(observations, dict) else observations)[: len(low)]
    truth = core.observe_all().ravel()[: len(low)]
    for candidate in (rescaling, Rescaling(np.ones_like(low), np.zeros_like(low))):
        if (np.abs(candidate.undo(first) - truth) <= _TOLERANCE * span).all():
            return candidate
    return None

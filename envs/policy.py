"""What the suite asks of a model that plays: how it acts by default, and where its randomness comes from."""

import contextlib
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Protocol, runtime_checkable

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import derive


@runtime_checkable
class Policy(Protocol):
    """Anything that predicts as Stable-Baselines3's models do. It plays one agent, in one environment or a batch."""

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """Choose actions.

        Args:
            observation: One observation, or a batch of them.
            state: The recurrent state that the last call returned, if the policy has memory.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the best action, and do not sample one.

        Returns:
            The action or actions, and the recurrent state to pass next time.
        """


class GamePolicy(ABC):
    """Base of a model that plays every agent of a game."""

    @abstractmethod
    def policy(self, agent: str) -> Policy:
        """The policy that plays `agent`."""

    def joint_predictor(self) -> Callable[[Array, bool], Array] | None:
        """Optionally, a faster ``function(observations, deterministic)`` for all agents, on `make_batch`'s arrays."""
        return None


def plays_deterministically(model: Any, deterministic: bool | None = None) -> bool:
    """How `model` is to play: `deterministic` if that is given, or else its `best_when_greedy`, or else True."""
    return bool(getattr(model, "best_when_greedy", True) if deterministic is None else deterministic)


@contextlib.contextmanager
def seeded(models: Iterable[Any], seed: int) -> Iterator[None]:
    """Within the block, the random choices of `models` follow from `seed`. Afterwards every generator is as it was.

    One of our models draws from its `prediction_stream`. Anyone else's is taken to draw from the global generators
    of Python, NumPy or PyTorch, as those of Stable-Baselines3 do.
    """
    with contextlib.ExitStack() as restore:
        streams = [getattr(model, "prediction_stream", None) for model in models]
        for index, stream in enumerate(streams):
            if stream is not None:
                restore.callback(np.copyto, stream, stream.copy())
                stream["rng"] = derive(seed, "prediction", index)
        if any(stream is None for stream in streams):
            _seed_global_generators(derive(seed, "prediction") % 2**32, restore)
        yield


def _seed_global_generators(seed: int, restore: contextlib.ExitStack) -> None:
    restore.callback(random.setstate, random.getstate())
    restore.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
    random.seed(seed)
    np.random.seed(seed)  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
        restore.enter_context(torch.random.fork_rng(devices=gpus))
        for generator in (torch.default_generator, *(torch.cuda.default_generators[gpu] for gpu in gpus)):
            generator.manual_seed(seed)

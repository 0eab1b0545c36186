"""The methods of a Stable-Baselines3 model, beyond `learn`, `predict`, `save` and `load`. It does not import SB3."""

import contextlib
import copy
import functools
from abc import abstractmethod
from collections.abc import Mapping
from typing import Any, Self

import gymnasium
import numpy as np
import pettingzoo

from pentathlon.files import PathLike
from pentathlon.trainers.common.bookmark import Bookmark
from pentathlon.trainers.common.callbacks import LogProgress
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.foreign_batches import CountedEnv, GameCopies
from pentathlon.trainers.common.progress import Progress


class SB3Methods(Progress):
    """The part of `Trainer` that Stable-Baselines3's users and tools expect of any model."""

    env_info: EnvInfo
    _under_way: bool
    _bookmark: Bookmark | None
    _log: LogProgress | None = None
    """During `learn`, what sums the episodes for the log."""

    @abstractmethod
    def setup(self) -> None: ...

    @abstractmethod
    def get_arrays(self, resumable: bool) -> Arrays: ...

    @abstractmethod
    def set_arrays(self, saved: Arrays) -> None: ...

    @abstractmethod
    def abandon_episodes(self) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, path: PathLike, env: Any = None, **changes: Any) -> Self: ...

    @property
    def verbose(self) -> int:
        """From 1 on, `learn` prints its metrics."""
        return self.logger.verbose

    @verbose.setter
    def verbose(self, level: int) -> None:
        self.logger.verbose = level

    def dump_logs(self) -> None:
        """During `learn`, log the means over the episodes since the last row."""
        if self._log is not None:
            self._log.log(self, show=True)

    def get_env(self) -> Any:
        """The environment that the model trains on."""
        env = self.env_info.vec_env or self.env_info.env
        if isinstance(env, pettingzoo.ParallelEnv) and not isinstance(env, GameCopies):
            return GameCopies([env])
        return CountedEnv(env) if isinstance(env, gymnasium.Env) else env

    def get_vec_normalize_env(self) -> Any:
        """The `VecNormalize` among the wrappers of the environment, or None."""
        if self.env_info.vec_env is None:
            return None
        from stable_baselines3.common.vec_env import unwrap_vec_normalize

        return unwrap_vec_normalize(self.env_info.vec_env)

    def set_env(self, env: Any) -> None:
        """Train on `env` from now on, as after ``load(path, env=env)``. It must be made, and have the same spaces."""
        if self._log is not None:
            raise ValueError("set_env cannot be called from a callback: call it between two calls of learn")
        if isinstance(env, str):
            raise ValueError("set_env takes an environment that is made. For an id, use load(path, env=id)")
        info = EnvInfo.of(env)
        info.adapt_to(self.env_info)
        arrays, before = copy.deepcopy(self.get_arrays(resumable=True)), vars(self).copy()
        with contextlib.ExitStack() as undo:
            undo.callback(setattr, self, "__dict__", before)
            for name in before:
                if isinstance(getattr(type(self), name, None), functools.cached_property):
                    delattr(self, name)
            self.env_info, self._under_way, self._bookmark = info, False, None
            self.setup()
            self.set_arrays(arrays)
            undo.pop_all()

    def get_parameters(self) -> Arrays:
        """Copies of the arrays that `predict` needs, such as a network's weights, by name."""
        return copy.deepcopy(self.get_arrays(resumable=False))

    def set_parameters(self, load_path_or_dict: PathLike | Mapping[str, Any], exact_match: bool = True) -> None:
        """Take over what another model with the same settings has learned. The next `learn` starts new episodes.

        Args:
            load_path_or_dict: What `get_parameters` returned, or the path of a checkpoint.
            exact_match: With False, the arrays that are not given stay as they are.
        """
        given = load_path_or_dict
        given = given if isinstance(given, Mapping) else self.load(given).get_parameters()
        arrays = ({} if exact_match else self.get_parameters()) | {name: np.array(one) for name, one in given.items()}
        before = copy.deepcopy(self.get_arrays(resumable=True))
        with contextlib.ExitStack() as undo:
            undo.callback(self.set_arrays, before)
            try:
                self.set_arrays(arrays)
            except KeyError as error:
                raise ValueError(f"the parameter {error} is missing: pass exact_match=False to keep it") from None
            undo.pop_all()
        self.abandon_episodes()
        self._under_way, self._bookmark = False, None

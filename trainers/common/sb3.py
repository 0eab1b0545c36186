"""What lets Stable-Baselines3's callbacks and `evaluate_policy` work on our trainers, without importing it."""

from typing import Any

import gymnasium

from pentathlon.kernel import Array
from pentathlon.trainers.common.callbacks import Callback
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.progress import Progress
from pentathlon.trainers.common.rollout import Rollout


class SB3Methods:
    """The attributes that Stable-Baselines3's tools expect of a model."""

    env_info: EnvInfo
    verbose = 0

    def get_env(self) -> Any:
        """The environment that the model trains on."""
        env = self.env_info.env
        return _CountedEnv(env) if isinstance(env, gymnasium.Env) else env

    def get_vec_normalize_env(self) -> None:
        """Always None, as our trainers take no `VecNormalize`."""


class _CountedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    num_envs = 1


class SB3Callback(Callback):
    """Runs one of Stable-Baselines3's callbacks, or its ``function(locals, globals)``, at every step of `rollout`."""

    def __init__(self, callback: Any, rollout: Rollout) -> None:
        super().__init__(every=1)
        self._callback, self._rollout, self._is_function = callback, rollout, not hasattr(callback, "init_callback")
        if self._is_function and not callable(callback):
            raise ValueError(f"callback must be a Callback, a function or a list, not {callback!r:.80}")

    def on_start(self, model: Progress, total_timesteps: int) -> None:
        self._told = model.steps_trained
        self._locals: dict[str, Any] = {"self": model, "total_timesteps": total_timesteps}
        if not self._is_function:
            self._callback.init_callback(model)
            self._callback.on_training_start(self._locals, {})

    def on_step(self, model: Progress) -> bool:
        # They count calls, so a trainer that took many steps in one go owes them as many.
        calls = max(1, (model.steps_trained - self._told) // self._rollout.env_info.num_envs)
        self._told = model.steps_trained
        return all(self._call(self._rollout.ended & (call == 0)) for call in range(calls))

    def _call(self, dones: Array) -> bool:
        self._locals["dones"] = dones
        if self._is_function:
            verdict = self._callback(self._locals, {})
            return verdict is None or bool(verdict)
        self._callback.update_locals(self._locals)
        return bool(self._callback.on_step())

    def on_end(self, model: Progress) -> None:
        if not self._is_function:
            self._callback.on_training_end()

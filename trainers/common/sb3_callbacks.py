"""Runs Stable-Baselines3's callbacks on our trainers, without importing it."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.callbacks import Callback
from pentathlon.trainers.common.progress import Progress
from pentathlon.trainers.common.rollout import Rollout
from pentathlon.trainers.common.rows import from_rows

Locals = dict[str, Any]


class SB3Callbacks(Callback):
    """Calls each of `callbacks`, SB3's or a ``function(locals, globals)``, once for every step of `rollout`.

    The steps are noted as they happen, and told when the trainer pauses. Most trainers pause after each one.
    """

    def __init__(self, callbacks: Sequence[Any], rollout: Rollout) -> None:
        super().__init__(every=1)
        self._objects = [one for one in callbacks if hasattr(one, "init_callback")]
        self._functions = [one for one in callbacks if not hasattr(one, "init_callback")]
        if wrong := [one for one in self._functions if not callable(one)]:
            raise ValueError(f"callback must be a Callback, a function or a list, not {wrong[0]!r:.80}")
        self._rollout, self._num_envs = rollout, rollout.env_info.num_envs
        self._untold: list[tuple[int, Locals]] = []
        """How many copies stepped, and what the callbacks are to see."""

    def on_start(self, model: Any, total_timesteps: int) -> None:
        self._told, self._began = model.num_timesteps, time.monotonic()
        self._rollout_length = max(1, (model.rollout_steps or 0) // self._num_envs)
        self._position = model.steps_trained // self._num_envs % self._rollout_length
        self._locals: Locals = {"self": model, "env": model.get_env(), "total_timesteps": total_timesteps}
        for one in self._objects:
            one.init_callback(model)
            one.on_training_start(self._locals, {})
        if total_timesteps:
            self._tell("on_rollout_start")
        self._running = self._totals()
        self._rollout.after_step = lambda: self._note()  # A deep copy of the model does not follow a lambda.
        self._rollout.env_info.watched = True

    def _tell(self, event: str) -> None:
        for one in self._objects:
            getattr(one, event)()

    def _totals(self) -> tuple[Array, Array]:
        return self._rollout.returns.copy(), self._rollout.lengths.copy()

    def _note(self) -> None:
        self._before, self._running = self._running, self._totals()
        self._untold.append((int(self._rollout.last.valid.any(axis=1).sum()), self._step_locals()))

    def _step_locals(self) -> Locals:
        """The latest step as a `VecEnv` of `Monitor` environments would return it."""
        rollout, (returns, lengths) = self._rollout, self._before
        last, infos = rollout.last, rollout.infos()
        for row, info in enumerate(infos):
            info.setdefault("TimeLimit.truncated", bool(rollout.ended[row] and not last.terminated[row].all()))
            if rollout.ended[row]:
                total, seconds = float((returns + last.rewards)[row].mean()), time.monotonic() - self._began
                info.setdefault("episode", {"r": round(total, 6), "l": int(lengths[row]) + 1, "t": round(seconds, 6)})
                info.setdefault("terminal_observation", self._shown(last.next_obs[row : row + 1], one=True))
        return self._state() | {"rewards": self._by_copy(last.rewards), "dones": rollout.ended.copy(), "infos": infos}

    def _state(self) -> Locals:
        actions = self._by_copy(self._rollout.last.actions) + int(self._rollout.env_info.action_space.start)
        return {"actions": actions, "new_obs": self._shown(self._rollout.observations)}

    def _by_copy(self, array: Array) -> Array:
        return np.array(array if self._rollout.env_info.is_game else array[:, 0])

    def _shown(self, rows: Array, one: bool = False) -> Any:
        info, rows = self._rollout.env_info, self._by_copy(rows)
        rows = rows[0] if one else rows
        return rows if info.is_game else from_rows(rows, info.observation_space)

    def _steps_aside(self, steps: int) -> list[tuple[int, Locals]]:
        """Callbacks count their calls, so they also hear of steps outside the episodes, such as a rewind's tries."""
        nothing = {"rewards": self._by_copy(0 * self._rollout.returns), "dones": np.zeros(self._num_envs, np.bool_)}
        step: Locals = self._state() | nothing | {"infos": [{} for _ in range(self._num_envs)]}
        return [(self._num_envs, step)] * (steps // self._num_envs)

    def on_step(self, model: Progress) -> bool:
        steps, self._untold, reached = self._untold, [], model.num_timesteps
        if steps and (self._rollout.ended & ~steps[-1][1]["dones"]).any():  # The trainer has cut the episode off.
            steps[-1] = steps[-1][0], self._step_locals()
        if aside := reached - self._told - sum(stepped for stepped, _ in steps):
            steps += self._steps_aside(aside)
        try:
            for stepped, step in steps:
                model.num_timesteps = self._told = self._told + stepped
                if not self._call(step, is_last=self._told == reached and model.steps_trained >= model.step_goal):
                    return False
        finally:
            model.num_timesteps = self._told = reached
        self._running = self._totals()
        return True

    def _call(self, step: Locals, is_last: bool) -> bool:
        self._locals.update(step)
        verdicts = []
        for one in self._objects:
            one.update_locals(self._locals)
            verdicts.append(bool(one.on_step()))
        verdicts += [(verdict := one(self._locals, {})) is None or bool(verdict) for one in self._functions]
        self._position = (self._position + 1) % self._rollout_length
        if all(verdicts) and self._position == 0:
            self._tell("on_rollout_end")
            if not is_last:
                self._tell("on_rollout_start")
        return all(verdicts)

    def on_end(self, model: Progress) -> None:
        self._rollout.after_step, self._rollout.env_info.watched = None, False
        self._tell("on_training_end")

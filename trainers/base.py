"""The shape that all trainers share: `learn`, `predict`, `save` and `load`."""

import contextlib
import dataclasses
import functools
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, Generic, Self, TypeVar

import gymnasium
import numpy as np

import pentathlon
from pentathlon.envs.loops import NO_LIMIT
from pentathlon.envs.simulation import State, problem_class
from pentathlon.files import PathLike
from pentathlon.interrupts import deferred_interrupt
from pentathlon.options import Options, unknown, whole_number
from pentathlon.registry import GAMES, PROBLEMS, resolve_id
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers import checkpoint
from pentathlon.trainers.callbacks import Callback, LogProgress, ProgressBar, as_callbacks
from pentathlon.trainers.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.logger import Logger
from pentathlon.trainers.rollout import Rollout, rollout_for
from pentathlon.trainers.task import Task, make_env
from pentathlon.trainers.tuned import TUNED

S = TypeVar("S", bound=Options)
_COUNTERS = ("num_timesteps", "steps_trained", "episodes_trained", "seconds_trained", "_goal")
_PAUSE_SECONDS = 0.05


class Trainer(ABC, Generic[S]):
    """Base of all trainers.

    Args:
        env: An id, a Gymnasium environment (single or vector), or a PettingZoo parallel one.
        seed: Fixes the whole run. The environment and the agent draw unrelated streams from it.
        preset: A named set of settings, in place of those tuned for the id.
        env_kwargs: The environment's options, when `env` is an id.
        log_dir: Where to write ``progress.csv``.
        log_every: Steps between its rows. By default they thin out as the run grows.
        tensorboard_log: Where to write the same figures for TensorBoard.
        settings: Any field of the class's `Settings`.
    """

    Settings: type[S]
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    plays_games: ClassVar[bool | None] = False
    """Whether it trains multi-agent games or single-agent problems. None means both."""
    in_raw_units: ClassVar[tuple[str, ...]] = ()
    """The settings whose tuned values hold only for the environment's own observations."""
    best_when_greedy = True
    """Whether `evaluate` and `watch` should ask for deterministic actions."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = None,
        preset: str | None = None,
        env_kwargs: Mapping[str, Any] | None = None,
        log_dir: PathLike | None = None,
        log_every: int | None = None,
        tensorboard_log: PathLike | None = None,
        **settings: Any,
    ) -> None:
        if env_kwargs and not isinstance(env, str):
            raise ValueError("env_kwargs goes with an id; an environment that is already made has its options")
        task = None if isinstance(env, str) else env if isinstance(env, Task) else Task.of(env)
        env_id = resolve_id(env) if task is None else task.recipe["id"]
        defaults = self._tuned(env_id, task) if preset is None else self.preset(preset)
        if task is not None and task.changed_by and task is not env:
            defaults = self._behind_wrapper(task, defaults, settings)
        self.settings = self.Settings.from_mapping(self._merge(defaults, settings))
        options = dict(env_kwargs or {})
        self.task = task or Task.of_id(self._make_env(env_id, options), env_id, options)
        if self.plays_games not in (None, self.task.is_game):
            kind = "a multi-agent game" if self.plays_games else "a single-agent environment"
            raise ValueError(f"{type(self).__name__} needs {kind}")
        self.observation_space, self.action_space = self.task.observation_space, self.task.action_space
        self.seed = checked_seed(seed)
        self.log_every = None if log_every is None else whole_number("log_every", log_every, 1)
        self.logger = Logger(log_dir, tensorboard_log)
        self.verbose = 0

        self.num_timesteps = 0
        """As in Stable-Baselines3, it restarts with each `learn` unless ``reset_num_timesteps=False``."""
        self.steps_trained = self.episodes_trained = self._goal = 0
        """These never restart. Schedules and logs go by them."""
        self.seconds_trained = 0.0
        self.episode_limit = NO_LIMIT
        self._under_way = False
        self._paused_at: tuple[State, Arrays] | None = None
        self._setup()

    @classmethod
    def preset(cls, name: str) -> Mapping[str, Any]:
        if name not in cls.presets:
            raise unknown("preset", name, cls.presets)
        return cls.presets[name]

    @classmethod
    def _merge(cls, defaults: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that were passed, over the tuned defaults or a preset."""
        return {**defaults, **settings}

    def _tuned(self, env_id: str | None, task: Task | None) -> dict[str, Any]:
        keys = [(ancestor.__name__, str(env_id)) for ancestor in type(self).__mro__]
        return next((TUNED[key] for key in keys if key in TUNED), {})

    def _behind_wrapper(self, task: Task, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The defaults that still hold behind a wrapper that changes observations. A rescaling may be undone."""
        if self._needs_raw_observations(defaults, given) and task.undo_rescaling():
            return defaults
        kept = {name: value for name, value in defaults.items() if name not in self.in_raw_units}
        if self._needs_raw_observations(kept, given):
            raise ValueError(f"{type(self).__name__} reads the raw observations here, which {task.changed_by} changes")
        return kept

    def _needs_raw_observations(self, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> bool:
        """Settings that the user gives are in the units that the user's wrappers show."""
        return any(map(defaults.get, self.in_raw_units)) and not given.keys() & set(self.in_raw_units)

    def _make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        return make_env(env_id, getattr(self.settings, "n_envs", 1), **options)

    @abstractmethod
    def _setup(self) -> None:
        """Check the spaces, and build the untrained model."""

    @abstractmethod
    def _train(self, steps: int, episodes: int) -> int:
        """Train for `steps`, or until that many `episodes` end. Returns the steps really taken."""

    @abstractmethod
    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """The action for one observation or a batch, and the recurrent state to pass next time."""

    @abstractmethod
    def _arrays(self, resumable: bool) -> Arrays:
        """What a checkpoint holds."""

    def _restore(self, saved: Arrays) -> None:
        fill(self._arrays(resumable=True), saved)

    @classmethod
    def _upgrade(cls, stored_format: int, settings: dict[str, Any], saved: Arrays) -> None:
        """Change in place the settings and the model's arrays of an older checkpoint into today's."""

    def _abandon_episodes(self) -> None:
        """Forget the episodes under way: the environment is about to be reset."""

    def _prepare(self, total_timesteps: int) -> None:
        """Called at the start of each `learn`."""

    def _is_finished(self) -> bool:
        """Whether nothing is left to learn."""
        return False

    def statistics(self) -> dict[str, float]:
        """The trainer's own figures for the log."""
        return {}

    def _amend(self, **changes: Any) -> None:
        self.settings = dataclasses.replace(self.settings, **changes)

    @functools.cached_property
    def rollout(self) -> Rollout:
        return rollout_for(self.task)

    def get_env(self) -> Any:
        env = self.task.env
        return _CountedEnv(env) if isinstance(env, gymnasium.Env) else env

    def get_vec_normalize_env(self) -> None:
        return None

    def learn(
        self, total_timesteps: int, callback: Any = None, progress_bar: bool = False, reset_num_timesteps: bool = True
    ) -> Self:
        """Train for `total_timesteps` more steps. Ctrl-C leaves the model usable, and is then raised.

        Args:
            callback: A `Callback`, one of Stable-Baselines3's, or a list of either.
            reset_num_timesteps: Restart `num_timesteps`, and reset an environment that is not ours.
        """
        total = whole_number("total_timesteps", total_timesteps, 0)
        callbacks = as_callbacks(callback)
        if self.logger.writes:
            if self.steps_trained == 0 and self.logger.path is not None and self.logger.path.exists():
                raise FileExistsError(f"{self.logger.path} belongs to another run: choose a new log_dir")
            callbacks.insert(0, LogProgress(self.log_every or 10))
        if progress_bar:
            callbacks.append(ProgressBar())
        self._prepare(total)
        self._take_up_episodes(reset_num_timesteps)
        if reset_num_timesteps:
            self.num_timesteps = 0
        # A batch overshoots its goal. Counting on from the goal keeps N + N steps equal to 2N.
        self._goal = min(self._goal, self.steps_trained) + total
        self.episode_limit = NO_LIMIT
        with deferred_interrupt() as interrupt, contextlib.ExitStack() as cleanup:
            cleanup.callback(self._pause)
            for one in callbacks:
                one.on_start(self, total)
                cleanup.callback(one.on_end, self)
            chunk: int | None = 1
            while chunk and self.steps_trained < self._goal and not (interrupt.is_set() or self._is_finished()):
                chunk = self._advance(chunk, callbacks)
        return self

    def _advance(self, chunk: int, callbacks: list[Callback]) -> int | None:
        """Train up to the next pause and run the callbacks. Returns the next chunk's size, or None to stop."""
        before = self.steps_trained
        due = (one.every - before % one.every for one in callbacks if one.every)
        episodes_left = self.episode_limit - self.episodes_trained
        if episodes_left <= 0:
            return None
        began = time.perf_counter()
        try:
            steps = self._train(min(chunk, self._goal - before, *due), episodes_left)
        except BaseException:
            self._under_way = False  # A step may be half done, so the next `learn` starts new episodes.
            raise
        seconds = time.perf_counter() - began
        episodes = self.rollout.take_episodes()
        self.num_timesteps += steps
        self.steps_trained += steps
        self.seconds_trained += seconds
        self.episodes_trained += len(episodes.get("length", ()))
        carry_on = True
        for one in callbacks:
            if episodes:
                one.on_episodes(episodes)
            if one.every is None or self.steps_trained // one.every > before // one.every:
                carry_on &= one.on_step(self) not in (False,)
        return max(1, min(32 * chunk, int(steps * _PAUSE_SECONDS / (seconds + 1e-9)))) if carry_on else None

    def _take_up_episodes(self, restart_foreign: bool) -> None:
        """Put our own environment back where training left it, whatever was done with it since."""
        native = self.task.native
        if native is not None and self._paused_at is not None:
            state, position = self._paused_at
            records = np.zeros_like(native.states)
            fill({"state": records, **self.rollout.position()}, {"state": state.records, **position})
            try:
                native.problem.check_states(records)
                self.rollout.check_position()
            except ValueError as error:
                raise CheckpointError(f"the checkpoint's environment state is damaged: {error}") from None
            native.set_state(State(records, native.problem.layout, state.memory))
        elif restart_foreign or not self._under_way:
            self._abandon_episodes()
            self.rollout.start(derive(self.seed, "environment", self.steps_trained))
        self._under_way, self._paused_at = True, None

    def _position(self) -> tuple[State, Arrays] | None:
        if self._paused_at is not None or not self._under_way or self.task.native is None:
            return self._paused_at
        return self.task.native.get_state(), {name: a.copy() for name, a in self.rollout.position().items()}

    def _pause(self) -> None:
        self._paused_at = self._position()

    def save(self, path: PathLike, resumable: bool = True) -> None:
        """Write a checkpoint, atomically. ``.zip`` is added to a path that lacks it.

        Args:
            resumable: With False, leave out what only an exact resume needs, such as a replay buffer.
        """
        settings, custom = self.settings.to_json()
        task, task_arrays = self.task.to_checkpoint()
        manifest = {
            "pentathlon": pentathlon.__version__,
            "trainer": type(self).__name__,
            "seed": self.seed,
            "settings": settings,
            "custom": custom,
            "counters": {name.lstrip("_"): getattr(self, name) for name in _COUNTERS},
            "task": task,
        }
        arrays = nest("model", self._arrays(resumable)) | nest("spaces", task_arrays)
        if resumable and (position := self._position()) is not None and position[0].memory is None:
            arrays |= nest("environment", {"state": position[0].records, **position[1]})
        checkpoint.write(path, manifest, arrays, compact=not resumable)

    @classmethod
    def load(cls, path: PathLike, env: Any = None, **changes: Any) -> Self:
        """Open a checkpoint.

        Args:
            env: Needed only to train on, and only if the environment was wrapped or had a custom part. The id that
                the model was trained on keeps its options, under any `env_kwargs`.
            changes: Logging arguments, a preset or settings to go on with, and custom parts such as a regressor.
        """
        manifest, arrays = checkpoint.read(path)
        if manifest.get("trainer") != cls.__name__:
            raise CheckpointError(f"{path} holds a {manifest.get('trainer')} model, not {cls.__name__}")
        return cls._from_checkpoint(manifest, arrays, env, changes)

    @classmethod
    def _from_checkpoint(cls, manifest: dict[str, Any], arrays: Arrays, env: Any, changes: dict[str, Any]) -> Self:
        try:
            if missing := [name for name in manifest["custom"] if name not in changes]:
                raise ValueError(f"the checkpoint cannot hold {missing[0]}: pass {missing[0]}= to load")
            recipe, learned = manifest["task"]["recipe"], under("model", arrays)
            if manifest["format"] < checkpoint.FORMAT:
                cls._upgrade(manifest["format"], manifest["settings"], learned)
                if entry := (PROBLEMS | GAMES).get(recipe["id"]):
                    problem_class(entry).upgrade(manifest["format"], recipe)
            saved = task = Task.from_checkpoint(manifest["task"], under("spaces", arrays))
            options = changes.pop("env_kwargs", None) or {}
            if env is None and options:
                raise ValueError("env_kwargs goes with an id: pass env= too")
            if isinstance(env, str):
                options = saved.env_kwargs(env_id := resolve_id(env), options)
                task = Task.of_id(make_env(env_id, saved.copies, **options), env_id, options)
            elif env is not None:
                task = Task.of(env)
            if env is not None:
                task.require_spaces_of(saved)
            preset = cls.preset(changes.pop("preset")) if changes.get("preset") else {}
            # A setting that is newer than the file takes its plain default, not today's tuned value.
            settings = cls.Settings().to_json()[0] | manifest["settings"]
            model = cls(env=task, **{"seed": manifest["seed"], **settings, **preset, **changes})
            for name in _COUNTERS:
                if not 0 <= (count := manifest["counters"][name.lstrip("_")]) <= NO_LIMIT:
                    raise CheckpointError(f"the checkpoint is damaged: its {name.lstrip('_')} is {count}")
                setattr(model, name, type(getattr(model, name))(count))
            model._restore(learned)
            position = under("environment", arrays)
            if position and (task.recipe, task.copies) == (saved.recipe, saved.copies):
                model._paused_at = State(position.pop("state")), position
        except (KeyError, IndexError, TypeError, AttributeError, OverflowError, MemoryError) as error:
            raise CheckpointError(f"the checkpoint is damaged, or too large for this machine: {error!r}") from error
        return model


class _CountedEnv(gymnasium.Wrapper[Any, Any, Any, Any]):
    """A single environment with the `num_envs` that Stable-Baselines3's callbacks look for."""

    num_envs = 1

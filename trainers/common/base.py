"""The shape that all trainers share: `learn`, `predict`, `save` and `load`."""

import functools
from abc import abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from pentathlon.files import PathLike
from pentathlon.options import Options, whole_number
from pentathlon.registry import algorithm_name, problem_of, resolve_id
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers.common import checkpoint, loop
from pentathlon.trainers.common.bookmark import Bookmark
from pentathlon.trainers.common.callbacks import Callback, LogProgress, ProgressBar
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.logger import Logger
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import Rollout, rollout_for
from pentathlon.trainers.common.saved_model import Counters, SavedModel, reporting_damage
from pentathlon.trainers.common.sb3 import SB3Methods
from pentathlon.trainers.common.sb3_callbacks import SB3Callbacks
from pentathlon.trainers.common.settings import default_settings, fit_to_wrappers
from pentathlon.trainers.common.signatures import FullSignature

S = TypeVar("S", bound=Options)


class Trainer(SB3Methods, Generic[S]):
    """Base of all trainers. A subclass names its `Settings`, and writes `setup`, `train`, `predict` and `get_arrays`.

    Args:
        env: An id, a Gymnasium environment (single or vector), a PettingZoo parallel one, or a `VecEnv`.
        seed: Fixes the whole run. The environment and the agent draw unrelated streams from it.
        preset: A named set of settings. It replaces the defaults that are tuned for the id.
        env_kwargs: The environment's options, when `env` is an id.
        log_dir: The folder to write ``progress.csv`` to.
        log_every: Steps between the rows of that file. By default the rows thin out as the run grows.
        tensorboard_log: The folder to write the same metrics to for TensorBoard.
        verbose: From 1 on, print those metrics too.
        **settings: Any field of the class's `Settings`. They override the tuned defaults, or the preset.
    """

    Settings: type[S]
    """The trainer's settings: a frozen dataclass that subclasses `Options`."""
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}
    """Named sets of settings that suit any environment. An id's data file can add more."""
    plays_games: ClassVar[bool | None] = False
    """True if it trains multi-agent games, False if single-agent environments, and None if both."""
    best_when_greedy = True
    """Whether the model plays deterministically, unless told otherwise, in `evaluate` and as an opponent."""
    __signature__ = FullSignature()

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
        verbose: int = 0,
        **settings: Any,
    ) -> None:
        super().__init__(Logger(log_dir, tensorboard_log, log_every, verbose))
        self.seed = checked_seed(seed)
        if isinstance(env, str):
            env_id, options = resolve_id(env), dict(env_kwargs or {})
            if problem := problem_of(env_id):
                options = problem.training_options(options, derive(self.seed, "environment", 0))
            self.settings = self.Settings.merge_defaults(default_settings(type(self), env_id, preset), settings)
            self.env_info = EnvInfo.of_id(self.make_env(env_id, options), env_id, options)
        elif env_kwargs:
            raise ValueError("env_kwargs goes with an id; an environment that is already made has its options")
        elif isinstance(env, EnvInfo):  # From a checkpoint, which has every setting.
            self.env_info, self.settings = env, self.Settings.from_mapping(settings)
        else:
            self.env_info = EnvInfo.of(env)
            defaults = default_settings(type(self), self.env_info.recipe.id, preset)
            self.settings = self.Settings.merge_defaults(self.fit_defaults(defaults, settings), settings)
        if self.plays_games not in (None, self.env_info.is_game):
            kind = "a multi-agent game" if self.plays_games else "a single-agent environment"
            raise ValueError(f"{type(self).__name__} needs {kind}")
        self.observation_space, self.action_space = self.env_info.observation_space, self.env_info.action_space
        self._under_way = False
        self._bookmark: Bookmark | None = None
        self.setup()

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        """Make the environment for `env_id` with its `options`. Override it to play several copies at once."""
        return make_env(env_id, **options)

    def fit_defaults(self, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        """The tuned `defaults` that still hold on an environment that the user made, beside the `given` settings."""
        changed = self.env_info.recipe.changed_by
        return fit_to_wrappers(self.Settings, defaults, given, self.env_info) if changed else defaults

    @abstractmethod
    def setup(self) -> None:
        """Check `observation_space` and `action_space`, and build the untrained model from `settings` and `seed`."""

    @abstractmethod
    def train(self, steps: int, episodes: int) -> int:
        """Play `rollout` and learn from it. `learn` calls this again and again.

        Args:
            steps: Return after this many steps, or sooner.
            episodes: Or when this many episodes have ended.

        Returns:
            The steps that were really taken.
        """

    @abstractmethod
    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """Choose actions, as a Stable-Baselines3 model does. Nothing is learned.

        Args:
            observation: One observation, or a batch of them. For a game, a dictionary of these by agent.
            state: The recurrent state that the last call returned, if the model has memory.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the best action, and do not sample one.

        Returns:
            The action or actions, and the recurrent state to pass next time (None without memory).
        """

    @abstractmethod
    def get_arrays(self, resumable: bool) -> Arrays:
        """The arrays that a checkpoint holds, by name. With `resumable` false, only those that `predict` needs."""

    def set_arrays(self, saved: Arrays) -> None:
        """Take over the `saved` arrays of a checkpoint. By default they are copied into those of `get_arrays`."""
        fill(self.get_arrays(resumable=True), saved)

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        """Change in place the `settings` and `arrays` of a `saved` model of an older format into today's."""

    def abandon_episodes(self) -> None:
        """Forget the episodes under way, as the environment is about to be reset."""

    def log_files(self) -> list[Path]:
        """The files that training appends to. A new run refuses to start if one of them exists."""
        return [] if self.logger.path is None else [self.logger.path]

    def summary(self) -> str | None:
        """A line for `pentathlon train` to print when it ends, if the trainer has something to say."""
        return None

    @functools.cached_property
    def rollout(self) -> Rollout:
        """The arrays through which `train` plays the environment."""
        return rollout_for(self.env_info)

    def learn(
        self,
        total_timesteps: int,
        callback: Any = None,
        progress_bar: bool = False,
        reset_num_timesteps: bool = True,
        *,
        log_interval: int | Literal["auto"] | None = "auto",
        tb_log_name: str | None = None,
    ) -> Self:
        """Train for some more steps. Ctrl-C leaves the model usable, and is then raised.

        Args:
            total_timesteps: Steps to take in this call, summed over the copies of the environment.
            callback: A `Callback`, one of Stable-Baselines3's, or a list of either.
            progress_bar: Show the steps and the latest metrics on standard error.
            reset_num_timesteps: Restart `num_timesteps`, and reset an environment that is wrapped or not ours.
            log_interval: Log after every so many rollouts, or episodes if the trainer has no `rollout_steps`. None
                leaves logging to the callbacks. By default the rows follow `log_every`.
            tb_log_name: Write for TensorBoard to a numbered folder of this name within `tensorboard_log`.

        Returns:
            The model itself.
        """
        total = whole_number("total_timesteps", total_timesteps, 0)
        given = [] if callback is None else callback if isinstance(callback, list | tuple) else [callback]
        log, foreign = LogProgress(log_interval), [one for one in given if not isinstance(one, Callback)]
        callbacks: list[Callback] = [log] if foreign or self.logger.writes else []
        callbacks += [one for one in given if isinstance(one, Callback)]
        callbacks += [SB3Callbacks(foreign, self.rollout)] if foreign else []
        callbacks += [ProgressBar()] * progress_bar
        for path in self.log_files() if self.steps_trained == 0 else ():
            if path.exists():
                raise FileExistsError(f"{path} belongs to another run: choose a new place for this log")
        if self._bookmark is not None:
            self._bookmark.restore(self.rollout)
        elif reset_num_timesteps or not self._under_way:
            self.abandon_episodes()
            self.rollout.start(derive(self.seed, "environment", self.steps_trained))
        self._under_way, self._bookmark = True, None
        if reset_num_timesteps:
            self.num_timesteps = 0
        if tb_log_name is not None:
            self.logger.name_run(tb_log_name, is_new=reset_num_timesteps)
        self._log = log
        try:
            loop.run(self, self._train_chunk, total, callbacks)
        finally:
            self._log, self._bookmark = None, self._position()
        return self

    def _train_chunk(self, steps: int, episodes: int) -> tuple[int, Episodes]:
        self._under_way = False  # If this fails, a step may be half done, and the next `learn` starts new episodes.
        taken = self.train(steps, episodes)
        self._under_way = True
        return taken, self.rollout.episodes.take()

    def _position(self) -> Bookmark | None:
        return self._bookmark or (Bookmark.of(self.rollout) if self._under_way else None)

    def save(self, path: PathLike, resumable: bool = True) -> None:
        """Write a checkpoint, atomically.

        Args:
            path: The file. ``.zip`` is added if it is missing.
            resumable: With False, leave out what only an exact resume needs, such as a replay buffer.
        """
        counters = Counters(**{name: getattr(self, name) for name in Counters.field_names()})
        arrays, bookmark = self.get_arrays(resumable), self._position() if resumable else None
        names = type(self).__name__, algorithm_name(type(self))
        SavedModel(*names, self.seed, *self.settings.to_json(), counters, self.env_info, arrays, bookmark).write(path)

    @classmethod
    def load(cls, path: PathLike, env: Any = None, **changes: Any) -> Self:
        """Open a checkpoint of this class. `pentathlon.trainers.load` opens one of any class.

        Args:
            path: The file, or a run folder.
            env: The environment to train on. It is needed only if the saved one was wrapped or had a custom part.
                The id that the model was trained on keeps its options, under any ``env_kwargs=``.
            **changes: Logging arguments, a `preset` or settings to go on with, and custom parts such as a regressor.
        """
        saved = SavedModel.read(path)
        if saved.trainer != cls.__name__:
            raise CheckpointError(f"{path} holds a {saved.trainer} model, not {cls.__name__}")
        return cls.from_saved(saved, env, changes)

    @classmethod
    def from_saved(cls, saved: SavedModel, env: Any, changes: dict[str, Any]) -> Self:
        """The model of a checkpoint that has been read into `saved`. `env` and `changes` are as in `load`."""
        if missing := [name for name in saved.missing if name not in changes]:
            raise ValueError(f"the checkpoint cannot hold {missing[0]}: pass {missing[0]}= to load")
        info, preset = saved.env_info_on(env, changes.pop("env_kwargs", None) or {}), changes.pop("preset", None)
        with reporting_damage():
            if saved.format < checkpoint.FORMAT:
                cls.upgrade(saved)
            stored = saved.settings | (default_settings(cls, info.recipe.id, preset) if preset else {})
            given = {name: changes.pop(name) for name in cls.Settings.field_names() if name in changes}
            model = cls(env=info, **{"seed": saved.seed, **vars(cls.Settings.merge_defaults(stored, given)), **changes})
            vars(model).update(vars(saved.counters))
            model.set_arrays(saved.arrays)
        if (info.recipe.storable(), info.num_envs) == (saved.env_info.recipe, saved.env_info.num_envs):
            model._bookmark = saved.bookmark
        return model

"""The trainer that `DRQN`, `PQN` and `SelfPlay` all are: a Q-learner for each role, and the loop that plays them."""

import dataclasses
from collections.abc import Mapping
from typing import Any, Self, TypeVar

import numpy as np

from pentathlon.envs.policy import GamePolicy
from pentathlon.kernel import Array
from pentathlon.options import unknown
from pentathlon.streams import derive
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, nest, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import SOLO, flat_size, role_of
from pentathlon.trainers.deep.actor import Chance, QPolicy
from pentathlon.trainers.deep.base import NeuralTrainer, find_encoder, is_encoded
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.inputs import has_image
from pentathlon.trainers.deep.learner import Learner, Tick
from pentathlon.trainers.deep.memory import explaining_memory_errors
from pentathlon.trainers.deep.replay import from_format_1
from pentathlon.trainers.deep.replay_learner import ReplayLearner
from pentathlon.trainers.deep.rollout_learner import RolloutLearner
from pentathlon.trainers.deep.settings import PQNSettings, QSettings

import torch  # isort: skip  (after the network's module, which explains a missing extra)

S = TypeVar("S", bound=QSettings)
_POLICY_KWARGS = ("net_arch", "features_extractor_class", "features_extractor_kwargs")


def _as_settings(policy_kwargs: Any) -> dict[str, Any]:
    if not isinstance(policy_kwargs, Mapping | None):
        raise ValueError(f"policy_kwargs must be a mapping, not {policy_kwargs!r:.80}")
    for name in sorted(set(policy_kwargs or ()) - set(_POLICY_KWARGS)):
        raise unknown("key of policy_kwargs", name, _POLICY_KWARGS)
    return dict(policy_kwargs or {})


def _lost_schedule(progress_remaining: float) -> float:
    raise ValueError("the checkpoint cannot hold a function: to train on, pass learning_rate= to load")


class RoleTrainer(NeuralTrainer[S], GamePolicy):
    """Base of `DRQN`, `PQN` and `SelfPlay`. The roles of a game share nothing but the environment.

    Args:
        env: As for `Trainer`.
        policy_kwargs: Any of the settings `net_arch`, `features_extractor_class` and `features_extractor_kwargs`.
        device: Where PyTorch keeps the networks.
        **arguments: The other arguments of `Trainer`, and the settings.
    """

    def __init__(
        self,
        env: Any,
        *,
        policy_kwargs: Mapping[str, Any] | None = None,
        device: str | torch.device = "cpu",
        **arguments: Any,
    ) -> None:
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device {device!r} is not available: {error}") from None
        self._from_checkpoint, self._has_policy = isinstance(env, EnvInfo), "policy" in arguments
        self._must_encode = arguments.get("encode_radar") and not self._from_checkpoint
        super().__init__(env, **arguments | _as_settings(policy_kwargs))

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        return make_env(env_id, self.settings.n_envs, **options)

    @property
    def learner_settings(self) -> QSettings:
        """The settings of each role's learner."""
        return self.settings

    def setup(self) -> None:
        info = self.env_info
        if not self._has_policy and all(has_image(space) for space, _ in info.role_spaces.values()):
            self.settings = dataclasses.replace(self.settings, policy=self.settings.policy.replace("Mlp", "Cnn"))
        settings = self.learner_settings
        encodes = settings.encode_radar and settings.features_extractor_class is None
        encoders = {role: find_encoder(info, role, self._from_checkpoint) for role in info.roles if encodes}
        if self._must_encode and not (any(encoders.values()) or is_encoded(info)):
            raise ValueError("encode_radar=True needs a problem that has an encoder for these observations and actions")
        self.learners: dict[str, Learner] = {}
        kind = RolloutLearner if isinstance(settings, PQNSettings) else ReplayLearner
        for index, (role, agent_indices) in enumerate(info.roles.items()):
            seed = derive(self.seed, "agent", index)
            with explaining_memory_errors(settings):
                policy = QPolicy(settings, info.role_spaces[role], encoders.get(role), seed, self.device)
                self.learners[role] = kind(policy, info.num_envs * len(agent_indices), seed)

    def _rows(self, role: str, array: Array, width: int | None = None) -> Array:
        """A role's part of an [env, agent, ...] array, with one row a player. With one role it is a view."""
        part = array[:, self.env_info.roles[role]] if len(self.learners) > 1 else array
        return part.reshape(-1) if array.ndim == 2 else part.reshape(-1, array.shape[2])[:, :width]

    def _masks(self, role: str, masks: Array | None) -> Array | None:
        return None if masks is None else self._rows(role, masks, self.env_info.role_spaces[role].actions.n)

    def train(self, steps: int, episodes: int) -> int:
        settings = self.learner_settings
        with (
            using_threads(settings.torch_threads),
            explaining_memory_errors(settings),
            self.rollout.cutting_off(settings.episode_cutoff),
        ):
            return self._play_and_learn(settings, steps, episodes)

    def _play_and_learn(self, settings: QSettings, steps: int, episodes: int) -> int:
        rollout, roles = self.rollout, self.env_info.roles
        widths = {role: flat_size(space) for role, (space, _) in self.env_info.role_spaces.items()}
        seats = roles if len(roles) > 1 else dict.fromkeys(roles, slice(None))
        to_go = self.step_goal - self.steps_trained
        ticks, taken, ended = settings.ticks(self.steps_trained, self.episodes_trained), 0, 0
        last: dict[str, Transitions] = {}
        while taken < steps and ended < episodes:
            masks, chance = rollout.action_masks(), (settings.epsilon(ticks), settings.temperature)
            for role, width in widths.items():
                obs = self._rows(role, rollout.observations, width)
                actions = self._act(role, obs, self._masks(role, masks), chance)
                rollout.last.actions[:, seats[role]] = actions.reshape(len(rollout.ended), -1)
            stepped, finished = rollout.step(), int(np.count_nonzero(rollout.ended))
            taken, ended, masks = taken + stepped, ended + finished, rollout.next_action_masks()
            remaining = max(to_go - taken, 0) / max(self.num_timesteps + to_go, 1)
            tick = Tick(ticks, ticks := ticks + settings.ticks(stepped, finished), remaining)
            for role, width in widths.items():
                if len(roles) > 1 or not last:
                    last[role] = Transitions(*(self._rows(role, array, width) for array in rollout.last))
                self._absorb(role, last[role], self._masks(role, masks), tick)
            if finished:
                self._after_episodes(rollout.ended)
            if settings.ticks(0, finished):
                break  # Updates that come by the episode may be slow: give Ctrl-C its turn.
        return taken

    def _after_episodes(self, ended: Array) -> None:
        """Called after the learners have taken in a step that `ended` the episodes of some environments."""

    def _act(self, role: str, obs: Array, masks: Array | None, chance: Chance) -> Array:
        return self.learners[role].act(obs, masks, chance)

    def _absorb(self, role: str, transitions: Transitions, next_masks: Array | None, tick: Tick) -> None:
        self.learners[role].absorb(transitions, next_masks, tick)

    def abandon_episodes(self) -> None:
        for learner in self.learners.values():
            learner.abandon_episodes()

    def statistics(self) -> dict[str, float]:
        errors = {f"{role}/td_error".lstrip("/"): learner.loss for role, learner in self.learners.items()}
        settings = self.learner_settings
        return {"epsilon": settings.epsilon(settings.ticks(self.steps_trained, self.episodes_trained)), **errors}

    @property
    def rollout_steps(self) -> int | None:
        learner = next(iter(self.learners.values()))
        return len(learner.inputs) * self.env_info.num_envs if isinstance(learner, RolloutLearner) else None

    @property
    def prediction_stream(self) -> Array:
        """The random stream that `predict` draws from; in a game, that of the first role."""
        return next(iter(self.learners.values())).policy.prediction_stream

    def policy(self, agent: str) -> QPolicy:
        """The policy of one role of a game, to use alone or as an opponent.

        Args:
            agent: An agent's name or its role, such as ``"seeker_0"`` or ``"seeker"``.

        Returns:
            A model with `predict`. It takes observations in the game's own units, never those of a rescaling wrapper.
        """
        if role_of(agent) not in self.learners:
            raise unknown("agent", agent, self.env_info.agents)
        return self.learners[role_of(agent)].policy

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        action_masks: Any = None,
        streams: Array | None = None,
    ) -> tuple[Any, Any]:
        """Choose actions, as a Stable-Baselines3 model does.

        In a game, `observation`, `state`, `action_masks` and both results are dictionaries by agent, and
        `episode_start` may be one.

        Args:
            observation: One observation or a batch, as the environment that the model was trained on shows it.
            state: The recurrent state that the last call returned. None starts new episodes.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the action of highest value, without `temperature_predict` or `epsilon_predict`.
            action_masks: For each observation, whether each action is legal.
            streams: A random stream for each observation, to draw from in place of `prediction_stream`.

        Returns:
            The action or actions, and the recurrent state to pass next time, with a row for each observation.
        """
        raw = self.env_info.raw
        if not self.env_info.is_game:
            return self.learners[SOLO].policy.predict(
                raw(observation), state, episode_start, deterministic, action_masks=action_masks, streams=streams
            )
        actions, states = {}, {}
        for agent, obs in observation.items():
            starts = episode_start[agent] if isinstance(episode_start, Mapping) else episode_start
            own, masks = (state or {}).get(agent), (action_masks or {}).get(agent)
            actions[agent], states[agent] = self.policy(agent).predict(
                raw(obs), own, starts, deterministic, action_masks=masks, streams=streams
            )
        return actions, states

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays: Arrays = {}
        for index, learner in enumerate(self.learners.values()):
            arrays |= nest(f"role_{index}", learner.arrays(resumable))
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        for index, learner in enumerate(self.learners.values()):
            learner.restore(under(f"role_{index}", saved))

    @classmethod
    def from_saved(cls, saved: SavedModel, env: Any, changes: dict[str, Any]) -> Self:
        changes |= _as_settings(changes.pop("policy_kwargs", None))
        if "learning_rate" in saved.missing:
            changes.setdefault("learning_rate", _lost_schedule)
        return super().from_saved(saved, env, changes)

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        saved.settings["normalize_inputs"] = False
        for prefix in [name.removesuffix("/tree") for name in saved.arrays if name.endswith("/replay/tree")]:
            try:
                saved.arrays |= nest(prefix, from_format_1(under(prefix, saved.arrays)))
            except (ValueError, ZeroDivisionError) as error:
                raise CheckpointError(f"the checkpoint's replay buffer is damaged: {error}") from None

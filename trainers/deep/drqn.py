"""`DRQN`, and the loop that it shares with `SelfPlay`."""

from typing import Any, TypeVar

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import derive
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, nest, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import SOLO, flat_size
from pentathlon.trainers.deep.actor import QPolicy
from pentathlon.trainers.deep.base import NeuralTrainer, find_encoder, is_encoded
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.learner import Learner
from pentathlon.trainers.deep.memory import explaining_memory_errors
from pentathlon.trainers.deep.replay import from_format_1
from pentathlon.trainers.deep.settings import ORIGINAL, DRQNSettings

import torch  # isort: skip  (after the network's module, which explains a missing extra)

S = TypeVar("S", bound=DRQNSettings)


class RoleTrainer(NeuralTrainer[S]):
    """Base of `DRQN` and `SelfPlay`: a Q-learner for each role. The roles share nothing but the environment.

    Args:
        env: As for `Trainer`.
        device: Where PyTorch keeps the networks.
        **arguments: The other arguments of `Trainer`, and the settings.
    """

    presets = {"original": ORIGINAL}

    def __init__(self, env: Any, *, device: str | torch.device = "cpu", **arguments: Any) -> None:
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device {device!r} is not available: {error}") from None
        self._from_checkpoint = isinstance(env, EnvInfo)
        self._must_encode = arguments.get("encode_radar") and not self._from_checkpoint
        super().__init__(env, **arguments)

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        return make_env(env_id, self.settings.n_envs, **options)

    def setup(self) -> None:
        info, settings = self.env_info, self.settings
        encoders = {
            role: find_encoder(info, role, self._from_checkpoint) for role in info.roles if settings.encode_radar
        }
        if self._must_encode and not (any(encoders.values()) or is_encoded(info)):
            raise ValueError("encode_radar=True needs a problem that has an encoder for these observations and actions")
        self.learners: dict[str, Learner] = {}
        for index, (role, agent_indices) in enumerate(info.roles.items()):
            seed = derive(self.seed, "agent", index)
            with explaining_memory_errors(settings):
                policy = QPolicy(settings, info.role_spaces[role], encoders.get(role), seed, self.device)
                self.learners[role] = Learner(policy, info.num_envs * len(agent_indices), seed)

    def _ticks(self) -> int:
        return self.steps_trained if self.settings.clock == "steps" else self.episodes_trained

    def _rows(self, role: str, array: Array) -> Array:
        """A role's part of an [env, agent, ...] array, with one row a player."""
        part = array[:, self.env_info.roles[role]] if self.env_info.is_game else array
        if array.ndim == 2:
            return part.reshape(-1)
        return part.reshape(-1, array.shape[2])[:, : flat_size(self.env_info.role_spaces[role][0])]

    def train(self, steps: int, episodes: int) -> int:
        with using_threads(self.settings.torch_threads), explaining_memory_errors(self.settings):
            return self._play_and_learn(steps, episodes)

    def _play_and_learn(self, steps: int, episodes: int) -> int:
        rollout, ticks = self.rollout, self._ticks()
        taken = ended = 0
        while taken < steps and ended < episodes:
            for role, agent_indices in self.env_info.roles.items():
                actions = self._act(role, self._rows(role, rollout.observations), self.settings.epsilon(ticks))
                rollout.last.actions[:, agent_indices] = actions.reshape(-1, len(agent_indices))
            stepped, finished = rollout.step(), int(np.count_nonzero(rollout.ended))
            next_ticks = ticks + (stepped if self.settings.clock == "steps" else finished)
            for role in self.learners:
                self._absorb(role, Transitions(*(self._rows(role, array) for array in rollout.last)), ticks, next_ticks)
            taken, ended, ticks = taken + stepped, ended + finished, next_ticks
            if finished:
                self._after_episodes(rollout.ended)
            if finished and self.settings.clock == "episodes":
                break  # Those updates may have been slow: give Ctrl-C its turn.
        return taken

    def _after_episodes(self, ended: Array) -> None:
        """Called after the learners have stored a step that `ended` the episodes of some environments."""

    def _act(self, role: str, obs: Array, epsilon: float) -> Array:
        return self.learners[role].act(obs, epsilon)

    def _absorb(self, role: str, transitions: Transitions, ticks: int, next_ticks: int) -> None:
        self.learners[role].remember(transitions)
        self.learners[role].tick(ticks, next_ticks)

    def abandon_episodes(self) -> None:
        for learner in self.learners.values():
            learner.abandon_episodes()

    def statistics(self) -> dict[str, float]:
        errors = {f"{role}/td_error".lstrip("/"): learner.loss for role, learner in self.learners.items()}
        return {"epsilon": self.settings.epsilon(self._ticks()), **errors}

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays: Arrays = {}
        for index, learner in enumerate(self.learners.values()):
            arrays |= nest(f"role_{index}", learner.arrays(resumable))
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        for index, learner in enumerate(self.learners.values()):
            learner.restore(under(f"role_{index}", saved))

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        for prefix in [name.removesuffix("/tree") for name in saved.arrays if name.endswith("/replay/tree")]:
            try:
                saved.arrays |= nest(prefix, from_format_1(under(prefix, saved.arrays)))
            except (ValueError, ZeroDivisionError) as error:
                raise CheckpointError(f"the checkpoint's replay buffer is damaged: {error}") from None


class DRQN(RoleTrainer[DRQNSettings]):
    """Deep recurrent Q-learning, for any environment with discrete actions.

    Hausknecht and Stone (2015), "Deep Recurrent Q-Learning for Partially Observable MDPs". Sequences are replayed as in
    Kapturowski et al. (2019), "Recurrent Experience Replay in Distributed Reinforcement Learning".

    Args:
        policy: ``"MlpLstmPolicy"``, or ``"MlpPolicy"`` for a network without memory.
        env: An id, or a Gymnasium environment (single or vector).
        **arguments: `device`, where PyTorch keeps the networks (``"cpu"`` by default); the arguments of `Trainer`; and
            any field of `DRQNSettings`.
    """

    Settings = DRQNSettings

    def __init__(self, policy: str = "MlpLstmPolicy", env: Any = None, **arguments: Any) -> None:
        if env is None:
            raise ValueError('DRQN takes a policy and an environment, as in DRQN("MlpLstmPolicy", env)')
        super().__init__(env, policy=policy, **arguments)

    @property
    def prediction_stream(self) -> Array:
        """The random stream that `predict` draws from."""
        return self.learners[SOLO].policy.prediction_stream

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        *,
        streams: Array | None = None,
    ) -> tuple[Any, Array]:
        """Choose actions, as a Stable-Baselines3 model does.

        Args:
            observation: One observation or a batch, as the environment that the model was trained on shows it.
            state: The recurrent state that the last call returned. None starts new episodes.
            episode_start: For each observation, whether it is the first of an episode.
            deterministic: Take the action of highest value, without `temperature` or `epsilon_predict`.
            streams: A random stream for each observation, to draw from in place of `prediction_stream`.

        Returns:
            The action or actions, and the recurrent state to pass next time, with a row for each observation.
        """
        obs = self.env_info.raw(observation)
        return self.learners[SOLO].policy.predict(obs, state, episode_start, deterministic, streams=streams)

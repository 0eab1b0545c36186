"""`DRQN`, and the loop that it shares with `SelfPlay`."""

from typing import Any, TypeVar

import numpy as np

from pentathlon.envs.hide_and_seek.encoding import is_radar
from pentathlon.kernel import Array
from pentathlon.streams import derive
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, nest, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import Transitions
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import SOLO, flat_size
from pentathlon.trainers.deep.actor import QPolicy
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.learner import Learner
from pentathlon.trainers.deep.memory import explaining_memory_errors
from pentathlon.trainers.deep.replay import from_format_1
from pentathlon.trainers.deep.settings import ORIGINAL, DRQNSettings

import torch  # isort: skip  (after the network's module, which explains a missing extra)

S = TypeVar("S", bound=DRQNSettings)


class RoleTrainer(Trainer[S]):
    """One `Learner` for each role. They meet only through the environment."""

    presets = {"original": ORIGINAL}
    best_when_greedy = False

    def __init__(self, env: Any, *, device: str | torch.device = "cpu", **arguments: Any) -> None:
        try:
            self.device = torch.empty(0, device=device).device
        except (RuntimeError, AssertionError) as error:
            raise ValueError(f"device {device!r} is not available: {error}") from None
        super().__init__(env, **arguments)
        if self.env_info.rescaling is not None:
            for learner in self.learners.values():
                learner.policy.to_raw = self.env_info.raw
        asks_to_encode = arguments.get("encode_radar") and not isinstance(
            env, EnvInfo
        )  # A EnvInfo comes from a checkpoint.
        if asks_to_encode and not any(is_radar(*pair) for pair in self.env_info.role_spaces.values()):
            raise ValueError("encode_radar=True needs the radar and the actions of hide and seek, in their own units")

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        return make_env(env_id, self.settings.n_envs, **options)

    def setup(self) -> None:
        self.learners: dict[str, Learner] = {}
        for number, (role, seats) in enumerate(self.env_info.roles.items()):
            seed = derive(self.seed, "agent", number)
            with explaining_memory_errors(self.settings):
                policy = QPolicy(self.settings, *self.env_info.role_spaces[role], seed, self.device)
                self.learners[role] = Learner(policy, self.env_info.num_envs * len(seats), seed)

    def _ticks(self) -> int:
        return self.steps_trained if self.settings.clock == "steps" else self.episodes_trained

    def _rows(self, role: str, array: Array) -> Array:
        """A role's part of a [copy, agent, ...] array, with one row a player."""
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
            for role, seats in self.env_info.roles.items():
                actions = self._act(role, self._rows(role, rollout.observations), self.settings.epsilon(ticks))
                rollout.last.actions[:, seats] = actions.reshape(-1, len(seats))
            stepped, finished = rollout.step(), int(np.count_nonzero(rollout.ended))
            later = ticks + (stepped if self.settings.clock == "steps" else finished)
            for role in self.learners:
                self._absorb(role, Transitions(*(self._rows(role, array) for array in rollout.last)), ticks, later)
            taken, ended, ticks = taken + stepped, ended + finished, later
            if finished:
                self._after_episodes(rollout.ended)
            if finished and self.settings.clock == "episodes":
                break  # Those updates may have been slow: give Ctrl-C its turn.
        return taken

    def _after_episodes(self, ended: Array) -> None:
        """Called once the learners have taken in the last step of these copies' episodes."""

    def _act(self, role: str, observations: Array, epsilon: float) -> Array:
        return self.learners[role].act(observations, epsilon)

    def _absorb(self, role: str, moves: Transitions, before: int, after: int) -> None:
        self.learners[role].remember(moves)
        self.learners[role].tick(before, after)

    def abandon_episodes(self) -> None:
        for learner in self.learners.values():
            learner.abandon_episodes()

    def statistics(self) -> dict[str, float]:
        errors = {f"{role}/td_error".lstrip("/"): learner.loss for role, learner in self.learners.items()}
        return {"epsilon": self.settings.epsilon(self._ticks()), **errors}

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays: Arrays = {}
        for number, learner in enumerate(self.learners.values()):
            arrays |= nest(f"role_{number}", learner.arrays(resumable))
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        for number, learner in enumerate(self.learners.values()):
            learner.restore(under(f"role_{number}", saved))

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        for prefix in [name.removesuffix("/tree") for name in saved.arrays if name.endswith("/replay/tree")]:
            try:
                saved.arrays |= nest(prefix, from_format_1(under(prefix, saved.arrays)))
            except (ValueError, ZeroDivisionError) as error:
                raise CheckpointError(f"the checkpoint's replay buffer is damaged: {error}") from None


class DRQN(RoleTrainer[DRQNSettings]):
    """A recurrent deep Q-learner for discrete actions.

    Args:
        policy: ``"MlpLstmPolicy"``, or ``"MlpPolicy"`` for the same without memory.
        device: Where PyTorch keeps the networks. Other arguments are those of `Trainer` and `DRQNSettings`.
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
        """As `QPolicy.predict`."""
        return self.learners[SOLO].policy.predict(observation, state, episode_start, deterministic, streams=streams)

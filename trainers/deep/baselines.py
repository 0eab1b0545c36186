"""Stable-Baselines3's PPO, and sb3-contrib's MaskablePPO and RecurrentPPO, behind our trainers' interface.

The classes that learn are the real ones. Their own checkpoints are pickles, so we save only the weights and the
optimiser's state, and a resumed run is not exact. They also seed NumPy's and PyTorch's global generators, which ours
never do.
"""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import spaces

from pentathlon.envs.adapters.vector import make_batch
from pentathlon.envs.policy import GamePolicy
from pentathlon.extras import needs_extra
from pentathlon.kernel import Array
from pentathlon.options import LogRange, Options, option, unknown
from pentathlon.registry import problem_of
from pentathlon.streams import derive
from pentathlon.trainers.common.checkpoint import Arrays, under
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.masks import masks_for
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import as_rows, role_of
from pentathlon.trainers.deep.base import NeuralTrainer, is_encoded
from pentathlon.trainers.deep.baseline_env import RolloutVecEnv, SB3View
from pentathlon.trainers.deep.cores import using_threads
from pentathlon.trainers.deep.memory import explaining_memory_errors
from pentathlon.trainers.deep.reward_scaler import RewardScaler
from pentathlon.trainers.deep.weights import adam_moments, load_adam_moments, load_weights, scale_outputs, weights

with needs_extra("deep"):
    import sb3_contrib
    import stable_baselines3
    from stable_baselines3.common.logger import Logger


@dataclass(frozen=True)
class PPOSettings(Options):
    """Settings of `PPO` and `RecurrentPPO`. Those that Stable-Baselines3 also has keep its names."""

    n_envs: int = option(64, "Environments to step at once. One that is already made must have this many", 1, 65_536)
    encode_radar: bool = option(
        False, "Make the environment with its problem's encoder on, such as `encode=True` in hide and seek"
    )
    n_steps: int = option(64, "Steps of each environment in a rollout", 1, 65_536, search=[8, 16, 32, 64])
    batch_size: int = option(512, "Steps in each minibatch", 2, search=[256, 512, 1024])
    n_epochs: int = option(4, "Passes over each rollout", 1, 1000, search=[1, 2, 4])
    learning_rate: float = option(1e-3, "Adam's learning rate at the start", 0, 1000, search=LogRange(0.0003, 0.006))
    learning_rate_half_life: int | None = option(
        None,
        "Steps after which the learning rate has fallen to half. None keeps it constant",
        1,
        search=[None, 100_000, 300_000, 1_000_000],
    )
    gamma: float = option(0.99, "Discount factor", 0, 1, search=[0.93, 0.95, 0.97, 0.99])
    gae_lambda: float = option(
        0.95,
        "Lambda of generalised advantage estimation. Higher has less bias and more variance",
        0,
        1,
        search=[0.8, 0.9, 0.95],
    )
    ent_coef: float = option(0.01, "Weight of the entropy bonus", 0, 10**6, search=LogRange(0.001, 0.03))
    reward_scale: float | None = option(
        None, "Factor for every reward. None scales the largest recent return to 2", 0, 1e12
    )
    width: int = option(64, "Width of each dense layer, and of RecurrentPPO's LSTM", 1, 8192)
    layers: int = option(2, "Dense layers in each of the policy and the critic", 1, 16, search=[1, 2])
    convolutions: bool = option(True, "Put pictures of at least 36 by 36 bytes through SB3's convolutional network")
    masks: bool | None = option(
        None, "Obey action masks, which makes PPO a MaskablePPO. None does so if the environment has any"
    )
    torch_threads: int = option(
        1, "Threads that PyTorch may use. More help only large networks, on idle cores", 1, 1024
    )


class PPO(NeuralTrainer[PPOSettings], GamePolicy):
    """Stable-Baselines3's PPO, with the interface and the checkpoints of our trainers.

    Schulman et al. (2017), "Proximal Policy Optimization Algorithms". The attribute `sb3` is the underlying model.
    Where the environment has action masks, that is sb3-contrib's MaskablePPO. All agents of a game share one policy.

    Args:
        env: An id or an environment. A game must have one role, and a batch cannot be in next-step autoreset mode.
        **arguments: The other arguments of `Trainer`, and any field of `PPOSettings`.
    """

    Settings = PPOSettings
    plays_games = None
    takes_any_agent = True
    _env_options = {"autoreset_mode": "Disabled"}
    _policy_suffix = "Policy"

    def __init__(self, env: Any, **arguments: Any) -> None:
        super().__init__(env, **arguments)
        if self.settings.encode_radar and not is_encoded(self.env_info):
            if arguments.get("encode_radar") and not isinstance(env, EnvInfo):  # An EnvInfo comes from a checkpoint.
                raise ValueError("encode_radar=True needs a problem that has an encoder, and options that turn it on")
            self.settings = dataclasses.replace(self.settings, encode_radar=False)

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        options = {**self._env_options, **options}
        if problem_of(env_id) is None:
            return make_env(env_id, self.settings.n_envs, **options)
        env = make_batch(env_id, self.settings.n_envs, **options)
        problem = env.problem
        if self.settings.encode_radar and problem.encoder(problem.observation_space, problem.action_space):
            return make_batch(env_id, self.settings.n_envs, **{**problem.encoded_options, **options})
        return env

    def _architecture(self) -> dict[str, Any]:
        return {"net_arch": [self.settings.width] * self.settings.layers}

    def _algorithm(self) -> Any:
        if self.settings.masks is None:
            self.rollout.start(derive(self.seed, "environment", 0))  # Masks may show only in a reset's `info`.
            self.settings = dataclasses.replace(self.settings, masks=self.rollout.action_masks() is not None)
        return sb3_contrib.MaskablePPO if self.settings.masks else stable_baselines3.PPO

    def setup(self) -> None:
        info, name = self.env_info, type(self).__name__
        if len(info.roles) > 1:
            raise ValueError(f"{name} trains one policy, but the game has the roles {', '.join(info.roles)}")
        if info.is_made and not self.rollout.resets_at_once:
            raise ValueError(f"{name} needs a batch whose autoreset_mode is 'SameStep' or 'Disabled'")
        algorithm, settings, rows = self._algorithm(), self.settings, info.num_envs * len(info.agents)
        self._view = view = SB3View(self.observation_space, settings.convolutions)
        inputs = "MultiInput" if isinstance(view.space, spaces.Dict) else "Cnn" if view.has_pictures else "Mlp"
        passed_on = ("n_steps", "n_epochs", "gamma", "gae_lambda", "ent_coef")
        self.reward_scaler = RewardScaler(settings.reward_scale, settings.gamma, rows)
        with explaining_memory_errors(settings):
            self.sb3 = algorithm(
                inputs + self._policy_suffix,
                RolloutVecEnv(self, view, self._scaled),
                learning_rate=self._learning_rate,
                policy_kwargs=self._architecture(),
                seed=derive(self.seed, "agent") % 2**32,
                batch_size=min(settings.batch_size, settings.n_steps * rows),
                device="cpu",
                **{name: getattr(settings, name) for name in passed_on},
            )
        self.sb3.set_logger(Logger(None, []))

    def _learning_rate(self, _progress: float) -> float:
        settings = self.settings
        return settings.learning_rate / (1 + self.steps_trained / (settings.learning_rate_half_life or np.inf))

    def _scaled(self, rewards: Array, dones: Array) -> Array:
        if (factor := self.reward_scaler.observe(rewards, np.ones_like(dones), dones)) != 1:
            self.sb3.rollout_buffer.rewards *= factor
            if self.steps_trained:  # An untrained critic's values have no unit.
                self.sb3.rollout_buffer.values *= factor
                scale_outputs(self.sb3.policy.value_net, factor)
        return rewards * self.reward_scaler.scale

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        saved.settings |= {"convolutions": False, "masks": False}

    @classmethod
    def from_saved(cls, saved: SavedModel, env: Any, changes: dict[str, Any]) -> Self:
        if not under("adam", saved.arrays):  # Such a checkpoint lacks the returns of the episodes under way.
            saved.bookmark = None
        return super().from_saved(saved, env, changes)

    def abandon_episodes(self) -> None:
        self.sb3.set_env(self.sb3.env, force_reset=True)
        self.reward_scaler.abandon_episodes()

    @property
    def rollout_steps(self) -> int:
        return self.settings.n_steps * self.env_info.num_envs

    def train(self, steps: int, episodes: int) -> int:
        with using_threads(self.settings.torch_threads), explaining_memory_errors(self.settings):
            self.sb3.learn(self.settings.n_steps * self.sb3.n_envs, reset_num_timesteps=False, log_interval=None)
        return self.rollout_steps

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, Any]:
        """As `Trainer.predict`. A model that was trained with masks obeys `action_masks` (in a game, by agent)."""
        info = self.env_info
        if info.is_game and isinstance(observation, Mapping) and observation.keys() <= set(info.agents):
            actions, states, masks = {}, dict(state or {}), action_masks or {}
            for agent, obs in observation.items():
                chosen = self.predict(obs, states.get(agent), episode_start, deterministic, masks.get(agent))
                actions[agent], states[agent] = chosen
            return actions, states
        rows, batched = as_rows(info.raw(observation), self.observation_space)
        [own] = info.role_spaces.values()
        legal = {"action_masks": masks_for(rows, own, action_masks)} if self.settings.masks else {}
        starts = None if episode_start is None else np.full(len(rows), episode_start)
        with using_threads(self.settings.torch_threads):
            indices, state = self.sb3.predict(self._view(rows), state, starts, deterministic, **legal)
        taken = (indices + own.actions.start).astype(own.actions.dtype)
        return taken if batched else taken[0], state

    def policy(self, agent: str) -> Self:
        if role_of(agent) not in self.env_info.roles:
            raise unknown("agent", agent, self.env_info.agents)
        return self

    def get_arrays(self, resumable: bool) -> Arrays:
        moments = adam_moments(self.sb3.policy.optimizer) if resumable else {}
        return weights(self.sb3.policy) | self.reward_scaler.arrays() | moments

    def set_arrays(self, saved: Arrays) -> None:
        load_weights(self.sb3.policy, saved)
        self.reward_scaler.restore(saved)
        if under("adam", saved):
            load_adam_moments(self.sb3.policy.optimizer, saved)
            self.sb3.set_random_seed(derive(self.seed, "agent", self.steps_trained) % 2**32)  # New noise each time.


class RecurrentPPO(PPO):
    """sb3-contrib's RecurrentPPO, which is PPO with an LSTM, with the interface and the checkpoints of our trainers.

    Schulman et al. (2017), "Proximal Policy Optimization Algorithms". It ignores action masks.

    Args:
        env: As for `PPO`.
        **arguments: The other arguments of `Trainer`, and any field of `PPOSettings`.
    """

    _policy_suffix = "LstmPolicy"

    def _algorithm(self) -> Any:
        if self.settings.masks:
            raise ValueError("masks=True needs PPO: sb3-contrib's RecurrentPPO cannot obey action masks")
        return sb3_contrib.RecurrentPPO

    def _architecture(self) -> dict[str, Any]:
        return super()._architecture() | {"lstm_hidden_size": self.settings.width}

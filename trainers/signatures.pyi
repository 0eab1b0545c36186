# Made by `make stubs`. Do not edit.
# ruff: noqa: I001

import collections.abc
import os
import pentathlon.trainers.bandits.epsilon_greedy
import pentathlon.trainers.bandits.horizon_index
import pentathlon.trainers.bandits.thompson
import pentathlon.trainers.bandits.ucb
import pentathlon.trainers.colearning.trainer
import pentathlon.trainers.contextual.bandit
import pentathlon.trainers.contextual.linear
import pentathlon.trainers.contextual.oracles
import pentathlon.trainers.contextual.parts
import pentathlon.trainers.deep.baselines
import pentathlon.trainers.deep.drqn
import pentathlon.trainers.deep.self_play
import pentathlon.trainers.random.agent
import pentathlon.trainers.tabular.q_learning
import torch
import typing
from typing import Any, Literal

class RandomAgent(pentathlon.trainers.random.agent.RandomAgent):
    """Takes uniformly random actions, `deterministic` or not. In a game it plays every agent."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
    ) -> None: ...

class EpsilonGreedy(pentathlon.trainers.bandits.epsilon_greedy.EpsilonGreedy):
    """Pulls the arm with the best mean, or with chance epsilon a random arm (Sutton and Barto, 2018, chapter 2)."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        reward_range: tuple[float, float] | None = ...,
        epsilon: float = ...,
        decay: float = ...,
        decay_interval: int = ...,
    ) -> None: ...

class UCB(pentathlon.trainers.bandits.ucb.UCB):
    """UCB1 (Auer et al., 2002) or KL-UCB (Garivier and Cappé, 2011), on rewards scaled by their range."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        reward_range: tuple[float, float] | None = ...,
        index: Literal["ucb1", "kl"] = ...,
        exploration: float = ...,
    ) -> None: ...

class ThompsonSampling(pentathlon.trainers.bandits.thompson.ThompsonSampling):
    """Pulls the arm whose draw from its posterior is largest (Thompson, 1933)."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        reward_range: tuple[float, float] | None = ...,
        posterior: Literal["auto", "gaussian"] = ...,
    ) -> None: ...

class HorizonIndex(pentathlon.trainers.bandits.horizon_index.HorizonIndex):
    """Explores only as far as the remaining pulls can repay."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        reward_range: tuple[float, float] | None = ...,
        horizon: int | None = ...,
        exploration: float = ...,
    ) -> None: ...

class ContextualBandit(pentathlon.trainers.contextual.bandit.ContextualBandit):
    """A contextual bandit of three parts, after Michal Kubišta's contextual_MAB."""

    def __init__(
        self,
        env: Any,
        *,
        decision_log: str | os.PathLike[str] | None = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        min_exploration: float = ...,
        noisy_exploration: float = ...,
        oracle: Literal["linear", "online", "logistic", "tree", "neural"]
        | pentathlon.trainers.contextual.oracles.Oracle = ...,
        policy: Literal["epsilon_greedy", "adaptive_greedy"] | pentathlon.trainers.contextual.parts.ActionPolicy = ...,
        provider: Literal["batch", "sample"] | pentathlon.trainers.contextual.parts.Provider = ...,
        batch_size: int = ...,
        update_freq: int = ...,
        replay_freq: int | None = ...,
        epsilon: float = ...,
        threshold: float = ...,
        decay: float = ...,
    ) -> None: ...

class LinUCB(pentathlon.trainers.contextual.linear.LinUCB):
    """Takes the action whose predicted reward plus uncertainty is highest, by a ridge regression for each action."""

    def __init__(
        self,
        env: Any,
        *,
        decision_log: str | os.PathLike[str] | None = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        min_exploration: float = ...,
        noisy_exploration: float = ...,
        exploration: float = ...,
        ridge: float = ...,
        link: Literal["identity", "logistic"] = ...,
    ) -> None: ...

class LinearThompson(pentathlon.trainers.contextual.linear.LinearThompson):
    """Takes the action whose reward, drawn from its posterior, is highest, by a ridge regression for each action."""

    def __init__(
        self,
        env: Any,
        *,
        decision_log: str | os.PathLike[str] | None = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        min_exploration: float = ...,
        noisy_exploration: float = ...,
        exploration: float = ...,
        ridge: float = ...,
        link: Literal["identity", "logistic"] = ...,
    ) -> None: ...

class QLearning(pentathlon.trainers.tabular.q_learning.QLearning):
    """Tabular Q-learning (Watkins, 1989) on a `Discrete` observation, or on a `Box` cut into bins."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        gamma: float = ...,
        alpha: float = ...,
        alpha_end: float | None = ...,
        alpha_span: int | None = ...,
        epsilon: float = ...,
        epsilon_end: float | None = ...,
        epsilon_span: int | None = ...,
        clock: Literal["steps", "episodes"] = ...,
        horizon: int | None = ...,
        ties: Literal["random", "first"] = ...,
        optimistic: bool = ...,
        bins: int = ...,
        bin_widths: collections.abc.Sequence[float] | None = ...,
        bin_low: collections.abc.Sequence[float | None] | None = ...,
        bin_high: collections.abc.Sequence[float | None] | None = ...,
        gate: tuple[int, int, float] | None = ...,
        update: Literal["step", "sweep", "ending"] = ...,
        sweep_length: int = ...,
        blame_moves: int = ...,
        blame_action: int | None = ...,
        restart_every: int | None = ...,
        rewind: int = ...,
        resume_score: float | None = ...,
        resume_steps: int = ...,
        tries: int = ...,
        replay_samples: int | None = ...,
        prioritized: bool = ...,
        prove_after: int | None = ...,
    ) -> None: ...

class DRQN(pentathlon.trainers.deep.drqn.DRQN):
    """Deep recurrent Q-learning, for any environment with discrete actions."""

    def __init__(
        self,
        policy: str = ...,
        env: Any = ...,
        *,
        device: str | torch.device = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        n_envs: int = ...,
        encode_radar: bool = ...,
        torch_threads: int = ...,
        encoder: int = ...,
        lstm: int = ...,
        head: int = ...,
        skip: bool = ...,
        duelling: bool = ...,
        window: int = ...,
        gamma: float = ...,
        n_steps: int = ...,
        double_q: bool = ...,
        reward_scale: float | None = ...,
        learning_rate: float = ...,
        learning_rate_half_life: int | None = ...,
        averaging: float = ...,
        max_grad_norm: float | None = ...,
        buffer_size: int = ...,
        batch_size: int = ...,
        sequence_length: int = ...,
        burn_in: int = ...,
        stored_state: bool = ...,
        prioritized: bool = ...,
        priority_alpha: float = ...,
        priority_beta: float = ...,
        clock: Literal["steps", "episodes"] = ...,
        learning_starts: int = ...,
        train_every: int = ...,
        updates: int = ...,
        target_every: int = ...,
        epsilon_start: float = ...,
        epsilon_end: float = ...,
        epsilon_span: float = ...,
        temperature: float = ...,
        temperature_cap: float | None = ...,
        epsilon_predict: float = ...,
    ) -> None: ...

class SelfPlay(pentathlon.trainers.deep.self_play.SelfPlay):
    """Trains every role of a game at once, each with its own `DRQN` learner."""

    def __init__(
        self,
        env: Any,
        *,
        device: str | torch.device = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        policy: Literal["MlpLstmPolicy", "MlpPolicy"] = ...,
        n_envs: int = ...,
        encode_radar: bool = ...,
        torch_threads: int = ...,
        encoder: int = ...,
        lstm: int = ...,
        head: int = ...,
        skip: bool = ...,
        duelling: bool = ...,
        window: int = ...,
        gamma: float = ...,
        n_steps: int = ...,
        double_q: bool = ...,
        reward_scale: float | None = ...,
        learning_rate: float = ...,
        learning_rate_half_life: int | None = ...,
        averaging: float = ...,
        max_grad_norm: float | None = ...,
        buffer_size: int = ...,
        batch_size: int = ...,
        sequence_length: int = ...,
        burn_in: int = ...,
        stored_state: bool = ...,
        prioritized: bool = ...,
        priority_alpha: float = ...,
        priority_beta: float = ...,
        clock: Literal["steps", "episodes"] = ...,
        learning_starts: int = ...,
        train_every: int = ...,
        updates: int = ...,
        target_every: int = ...,
        epsilon_start: float = ...,
        epsilon_end: float = ...,
        epsilon_span: float = ...,
        temperature: float = ...,
        temperature_cap: float | None = ...,
        epsilon_predict: float = ...,
        frozen: collections.abc.Sequence[str] = ...,
        past_share: float = ...,
        snapshot_every: int = ...,
        snapshots: int = ...,
    ) -> None: ...

class CoLearning(pentathlon.trainers.colearning.trainer.CoLearning):
    """Dynamic co-learning (Garant et al., 2015) on `LoadBalancing-v1` or `LoadBalancing-v0`."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        supervisors: int = ...,
        window: int = ...,
        sharing: Literal["context", "random", "all", "novel"] = ...,
        features: Literal["domain", "experience"] = ...,
        noise: float = ...,
        compression: int = ...,
        compress_processing: bool = ...,
        state: Literal["neighbours", "own"] = ...,
        sharpness: int = ...,
    ) -> None: ...

class PPO(pentathlon.trainers.deep.baselines.PPO):
    """Stable-Baselines3's PPO, with the interface and the checkpoints of our trainers."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        n_envs: int = ...,
        encode_radar: bool = ...,
        n_steps: int = ...,
        batch_size: int = ...,
        n_epochs: int = ...,
        learning_rate: float = ...,
        learning_rate_half_life: int | None = ...,
        gamma: float = ...,
        gae_lambda: float = ...,
        ent_coef: float = ...,
        reward_scale: float | None = ...,
        width: int = ...,
        layers: int = ...,
        torch_threads: int = ...,
    ) -> None: ...

class RecurrentPPO(pentathlon.trainers.deep.baselines.RecurrentPPO):
    """sb3-contrib's RecurrentPPO, which is PPO with an LSTM, with the interface and the checkpoints of our trainers."""

    def __init__(
        self,
        env: Any,
        *,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        n_envs: int = ...,
        encode_radar: bool = ...,
        n_steps: int = ...,
        batch_size: int = ...,
        n_epochs: int = ...,
        learning_rate: float = ...,
        learning_rate_half_life: int | None = ...,
        gamma: float = ...,
        gae_lambda: float = ...,
        ent_coef: float = ...,
        reward_scale: float | None = ...,
        width: int = ...,
        layers: int = ...,
        torch_threads: int = ...,
    ) -> None: ...

# Made by `make stubs`. Do not edit.
# ruff: noqa: I001

import collections.abc
import os
import pentathlon.trainers.bandits.epsilon_greedy
import pentathlon.trainers.bandits.gradient
import pentathlon.trainers.bandits.horizon_index
import pentathlon.trainers.bandits.thompson
import pentathlon.trainers.bandits.ucb
import pentathlon.trainers.colearning.trainer
import pentathlon.trainers.contest.trainer
import pentathlon.trainers.contextual.bandit
import pentathlon.trainers.contextual.linear
import pentathlon.trainers.contextual.oracles
import pentathlon.trainers.contextual.parts
import pentathlon.trainers.deep.baselines
import pentathlon.trainers.deep.drqn
import pentathlon.trainers.deep.pqn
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
        verbose: int = ...,
    ) -> None: ...

class EpsilonGreedy(pentathlon.trainers.bandits.epsilon_greedy.EpsilonGreedy):
    """Pulls the arm with the best estimate, or with chance epsilon a random arm (Sutton and Barto, 2018, chapter 2)."""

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
        verbose: int = ...,
        reward_range: tuple[float, float] | None = ...,
        epsilon: float = ...,
        decay: float = ...,
        decay_interval: int = ...,
        initial_value: float | None = ...,
        step_size: float | None = ...,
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
        verbose: int = ...,
        reward_range: tuple[float, float] | None = ...,
        discount: float = ...,
        index: Literal["ucb1", "kl"] = ...,
        exploration: float = ...,
        c: float | None = ...,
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
        verbose: int = ...,
        reward_range: tuple[float, float] | None = ...,
        discount: float = ...,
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
        verbose: int = ...,
        reward_range: tuple[float, float] | None = ...,
        horizon: int | None = ...,
        exploration: float = ...,
    ) -> None: ...

class GradientBandit(pentathlon.trainers.bandits.gradient.GradientBandit):
    """Draws arms from a softmax of preferences, which climb the reward's gradient (Sutton and Barto, 2018, 2.8)."""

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
        verbose: int = ...,
        step_size: float = ...,
        baseline: bool = ...,
        normalize: bool = ...,
    ) -> None: ...

class ThresholdRegression(pentathlon.trainers.contest.trainer.ThresholdRegression):
    """Learns by self-play to read the rivals' pulls in `CandyContest-v0`."""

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
        verbose: int = ...,
        deviations: float = ...,
        reticence: float = ...,
        n_envs: int = ...,
        bayesian_share: float = ...,
        past_share: float = ...,
        erratic_share: float = ...,
        snapshot_every: int = ...,
        learning_rate: float = ...,
        learning_rate_half_life: int = ...,
        train_every: int = ...,
        batch_size: int = ...,
        buffer_size: int = ...,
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
        verbose: int = ...,
        min_exploration: float = ...,
        noisy_exploration: float = ...,
        oracle: Literal["linear", "online", "logistic", "tree", "neural", "boosted", "auto"]
        | pentathlon.trainers.contextual.oracles.Oracle = ...,
        policy: Literal["epsilon_greedy", "adaptive_greedy", "inverse_gap"]
        | pentathlon.trainers.contextual.parts.ActionPolicy = ...,
        provider: Literal["batch", "sample", "all"] | pentathlon.trainers.contextual.parts.Provider | None = ...,
        batch_size: int = ...,
        update_freq: int = ...,
        update_growth: float = ...,
        replay_freq: int | None = ...,
        epsilon: float = ...,
        threshold: float = ...,
        decay: float = ...,
        gamma: float = ...,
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
        verbose: int = ...,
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
        verbose: int = ...,
        min_exploration: float = ...,
        noisy_exploration: float = ...,
        exploration: float = ...,
        ridge: float = ...,
        link: Literal["identity", "logistic"] = ...,
    ) -> None: ...

class QLearning(pentathlon.trainers.tabular.q_learning.QLearning):
    """Tabular Q-learning (Watkins, 1989) on finite observations, or on a `Box` cut into bins."""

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
        verbose: int = ...,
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

class PQN(pentathlon.trainers.deep.pqn.PQN):
    """Q-learning on many copies of an environment at once, with no replay buffer and no target network."""

    def __init__(
        self,
        policy: Literal[
            "MlpPolicy", "MlpRnnPolicy", "CnnPolicy", "CnnRnnPolicy", "MultiInputPolicy", "MultiInputRnnPolicy"
        ]
        | None = ...,
        env: Any = ...,
        *,
        policy_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        device: str | torch.device = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        verbose: int = ...,
        features_extractor_class: type | None = ...,
        features_extractor_kwargs: dict[str, typing.Any] = ...,
        duelling: bool = ...,
        normalize_inputs: bool = ...,
        encode_radar: bool = ...,
        n_envs: int = ...,
        episode_cutoff: int | None = ...,
        torch_threads: int = ...,
        gamma: float = ...,
        reward_scale: float | None = ...,
        learning_rate: float | collections.abc.Callable[[float], float] = ...,
        learning_rate_half_life: int | None = ...,
        averaging: float = ...,
        max_grad_norm: float | None = ...,
        epsilon_start: float = ...,
        epsilon_end: float = ...,
        epsilon_span: float = ...,
        temperature: float = ...,
        temperature_cap: float | None = ...,
        temperature_predict: float | None = ...,
        epsilon_predict: float = ...,
        net_arch: collections.abc.Sequence[int] = ...,
        memory: int = ...,
        n_steps: int = ...,
        n_minibatches: int = ...,
        n_epochs: int = ...,
        q_lambda: float = ...,
        epsilon_repeat: int = ...,
        gap_widening: float = ...,
        initial_value: float = ...,
    ) -> None: ...

class DRQN(pentathlon.trainers.deep.drqn.DRQN):
    """Deep recurrent Q-learning, for any environment with discrete actions. It learns from each step many times."""

    def __init__(
        self,
        policy: Literal[
            "MlpLstmPolicy", "MlpPolicy", "CnnLstmPolicy", "CnnPolicy", "MultiInputLstmPolicy", "MultiInputPolicy"
        ]
        | None = ...,
        env: Any = ...,
        *,
        policy_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        device: str | torch.device = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        verbose: int = ...,
        features_extractor_class: type | None = ...,
        features_extractor_kwargs: dict[str, typing.Any] = ...,
        duelling: bool = ...,
        normalize_inputs: bool = ...,
        encode_radar: bool = ...,
        n_envs: int = ...,
        episode_cutoff: int | None = ...,
        torch_threads: int = ...,
        gamma: float = ...,
        reward_scale: float | None = ...,
        learning_rate: float | collections.abc.Callable[[float], float] = ...,
        learning_rate_half_life: int | None = ...,
        averaging: float = ...,
        max_grad_norm: float | None = ...,
        epsilon_start: float = ...,
        epsilon_end: float = ...,
        epsilon_span: float = ...,
        temperature: float = ...,
        temperature_cap: float | None = ...,
        temperature_predict: float | None = ...,
        epsilon_predict: float = ...,
        net_arch: collections.abc.Sequence[int] = ...,
        encoder: int = ...,
        lstm: int = ...,
        head: int = ...,
        skip: bool = ...,
        window: int = ...,
        n_steps: int = ...,
        double_q: bool = ...,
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
    ) -> None: ...

class SelfPlay(pentathlon.trainers.deep.self_play.SelfPlay):
    """Trains every role of a game at once, each with its own `DRQN` or `PQN` learner."""

    def __init__(
        self,
        env: Any,
        *,
        policy_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        device: str | torch.device = ...,
        seed: int | None = ...,
        preset: str | None = ...,
        env_kwargs: collections.abc.Mapping[str, typing.Any] | None = ...,
        log_dir: str | os.PathLike[str] | None = ...,
        log_every: int | None = ...,
        tensorboard_log: str | os.PathLike[str] | None = ...,
        verbose: int = ...,
        policy: Literal[
            "MlpLstmPolicy",
            "MlpPolicy",
            "CnnLstmPolicy",
            "CnnPolicy",
            "MultiInputLstmPolicy",
            "MultiInputPolicy",
            "MlpRnnPolicy",
            "CnnRnnPolicy",
            "MultiInputRnnPolicy",
        ] = ...,
        features_extractor_class: type | None = ...,
        features_extractor_kwargs: dict[str, typing.Any] = ...,
        duelling: bool = ...,
        normalize_inputs: bool = ...,
        encode_radar: bool = ...,
        n_envs: int = ...,
        episode_cutoff: int | None = ...,
        torch_threads: int = ...,
        gamma: float = ...,
        reward_scale: float | None = ...,
        learning_rate: float | collections.abc.Callable[[float], float] = ...,
        learning_rate_half_life: int | None = ...,
        averaging: float = ...,
        max_grad_norm: float | None = ...,
        epsilon_start: float = ...,
        epsilon_end: float = ...,
        epsilon_span: float = ...,
        temperature: float = ...,
        temperature_cap: float | None = ...,
        temperature_predict: float | None = ...,
        epsilon_predict: float = ...,
        net_arch: collections.abc.Sequence[int] = ...,
        memory: int = ...,
        n_steps: int = ...,
        n_minibatches: int = ...,
        n_epochs: int = ...,
        q_lambda: float = ...,
        epsilon_repeat: int = ...,
        gap_widening: float = ...,
        initial_value: float = ...,
        encoder: int = ...,
        lstm: int = ...,
        head: int = ...,
        skip: bool = ...,
        window: int = ...,
        double_q: bool = ...,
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
        learner: Literal["drqn", "pqn"] = ...,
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
        verbose: int = ...,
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
        verbose: int = ...,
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
        convolutions: bool = ...,
        masks: bool | None = ...,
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
        verbose: int = ...,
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
        convolutions: bool = ...,
        masks: bool | None = ...,
        torch_threads: int = ...,
    ) -> None: ...

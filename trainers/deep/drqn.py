"""`DRQN`, for environments whose steps are dear."""

from typing import Any

from pentathlon.trainers.deep.roles import RoleTrainer
from pentathlon.trainers.deep.settings import ORIGINAL, DRQNPolicy, DRQNSettings


class DRQN(RoleTrainer[DRQNSettings]):
    """Deep recurrent Q-learning, for any environment with discrete actions. It learns from each step many times.

    Hausknecht and Stone (2015), "Deep Recurrent Q-Learning for Partially Observable MDPs". Sequences are replayed as in
    Kapturowski et al. (2019), "Recurrent Experience Replay in Distributed Reinforcement Learning".

    Args:
        policy: ``"MlpLstmPolicy"``, or ``"MlpPolicy"`` for a network without memory. ``"CnnLstmPolicy"`` and
            ``"CnnPolicy"`` are for images. By default it has memory, and convolves any image.
        env: An id, a Gymnasium environment (single or vector), or a `VecEnv`.
        **arguments: `policy_kwargs`, as in Stable-Baselines3; `device`, where PyTorch keeps the networks (``"cpu"`` by
            default); the arguments of `Trainer`; and any field of `DRQNSettings`.
    """

    Settings = DRQNSettings
    presets = {"original": ORIGINAL}

    def __init__(self, policy: DRQNPolicy | None = None, env: Any = None, **arguments: Any) -> None:
        if env is None:
            raise ValueError('DRQN takes a policy and an environment, as in DRQN("MlpLstmPolicy", env)')
        if policy is not None:
            arguments["policy"] = policy
        super().__init__(env, **arguments)

"""`PQN`, for environments whose steps are cheap."""

from typing import Any

from pentathlon.trainers.deep.roles import RoleTrainer
from pentathlon.trainers.deep.settings import PQNPolicy, PQNSettings


class PQN(RoleTrainer[PQNSettings]):
    """Q-learning on many copies of an environment at once, with no replay buffer and no target network.

    Gallici et al. (2025), "Simplifying Deep Temporal Difference Learning". Layer normalisation and lambda-returns keep
    it stable. It takes any environment with discrete actions. In a game, the agents of one role share a network.

    Args:
        policy: ``"MlpPolicy"``, or ``"MlpRnnPolicy"`` for a network with memory. ``"CnnPolicy"`` and
            ``"CnnRnnPolicy"`` are for images. By default it is the one tuned for the id, and convolves any image.
        env: An id, a Gymnasium environment (single or vector), a PettingZoo parallel one, or a `VecEnv`.
        **arguments: `policy_kwargs`, as in Stable-Baselines3; `device`, where PyTorch keeps the networks (``"cpu"`` by
            default); the arguments of `Trainer`; and any field of `PQNSettings`.
    """

    Settings = PQNSettings
    plays_games = None

    def __init__(self, policy: PQNPolicy | None = None, env: Any = None, **arguments: Any) -> None:
        if env is None:
            raise ValueError('PQN takes a policy and an environment, as in PQN("MlpPolicy", env)')
        if policy is not None:
            arguments["policy"] = policy
        super().__init__(env, **arguments)

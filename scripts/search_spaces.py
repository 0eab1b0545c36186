"""What `pentathlon tune` varies for each trainer: a list of choices, or a range on a log scale."""

from typing import Any, NamedTuple


class LogRange(NamedTuple):
    low: float
    high: float


_DEEP: dict[str, Any] = {
    "learning_rate": LogRange(3e-4, 6e-3),
    "learning_rate_half_life": [None, 100_000, 300_000, 1_000_000],
    "gamma": [0.93, 0.95, 0.97, 0.99],
}
_DRQN = _DEEP | {
    "train_every": [128, 192, 256],
    "n_steps": [3, 5],
    "target_every": [2000, 4000, 10_000],
    "epsilon_span": [10_000, 20_000],
    "temperature": LogRange(0.005, 0.03),
}
_PPO = _DEEP | {
    "n_steps": [8, 16, 32, 64],
    "batch_size": [256, 512, 1024],
    "n_epochs": [1, 2, 4],
    "gae_lambda": [0.8, 0.9, 0.95],
    "ent_coef": LogRange(1e-3, 3e-2),
    "layers": [1, 2],
}
_LINEAR = {"exploration": LogRange(0.03, 3), "ridge": LogRange(0.3, 1000)}

SEARCH_SPACES: dict[str, dict[str, Any]] = {
    "epsilon-greedy": {"epsilon": LogRange(1e-3, 1), "decay": LogRange(0.3, 1)},
    "ucb": {"index": ["ucb1", "kl"], "exploration": LogRange(0.03, 3)},
    "thompson": {"posterior": ["auto", "gaussian"]},
    "horizon-index": {"exploration": LogRange(0.01, 3)},
    "contextual": {
        "oracle": ["linear", "online", "logistic", "tree", "neural"],
        "provider": ["batch", "sample"],
        "decay": LogRange(0.99, 1),
    },
    "linucb": _LINEAR | {"link": ["identity", "logistic"]},
    "linear-thompson": _LINEAR,
    "q-learning": {"alpha": LogRange(0.02, 1), "gamma": [0.9, 0.95, 0.99], "epsilon": [0.0, 0.1, 1.0]},
    "drqn": _DRQN,
    "self-play": _DRQN,
    "co-learning": {
        "supervisors": [1, 4, 9],
        "window": [50, 115, 300],
        "sharing": ["context", "random", "all", "novel"],
    },
    "ppo": _PPO,
    "recurrent-ppo": _PPO,
}

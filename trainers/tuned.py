"""Settings tuned for each id. They apply unless a preset is named, and yield to those that are passed."""

from typing import Any

from pentathlon.trainers.tabular.settings import FLAPPY

_RADAR: dict[str, Any] = {
    "encode_radar": True,
    "n_envs": 64,
    "gamma": 0.97,
    "reward_scale": 0.02,
    "train_every": 192,
    "learning_starts": 2000,
    "target_every": 20_000,
    "epsilon_span": 100_000,
    "buffer_size": 200_000,
}

_RADAR_PPO: dict[str, Any] = {"encode_radar": True, "gamma": 0.97, "reward_scale": 0.02}

TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("QLearning", "FlapPyBird-v0"): FLAPPY,
    ("PPO", "Seeker-v0"): _RADAR_PPO,
    ("RecurrentPPO", "Seeker-v0"): _RADAR_PPO,
    ("DRQN", "Seeker-v0"): _RADAR,
    ("DRQN", "Hider-v0"): _RADAR,
    ("SelfPlay", "HideAndSeek-v0"): _RADAR,
}

"""Settings tuned for hide and seek."""

from typing import Any

_RADAR: dict[str, Any] = {"encode_radar": True}
_RADAR_Q = _RADAR | {"learning_starts": 2000, "buffer_size": 200_000, "averaging": 0.1, "epsilon_predict": 0.0}

_SEEKER = _RADAR_Q | {
    "n_envs": 64,
    "learning_rate": 0.003,
    "learning_rate_half_life": 100_000,
    "gamma": 0.93,
    "train_every": 128,
    "target_every": 10_000,
    "epsilon_span": 10_000,
    "epsilon_end": 0.005,
    "temperature": 0.018,
    "temperature_cap": 0.4,
    "prioritized": True,
}
_SELF_PLAY = _RADAR_Q | {
    "n_envs": 128,
    "gamma": 0.97,
    "learning_rate_half_life": 1_000_000,
    "train_every": 256,
    "target_every": 20_000,
    "epsilon_span": 100_000,
    "temperature": 0.003,
    "past_share": 0.25,
    "snapshot_every": 100_000,
}
_PPO = _RADAR | {
    "learning_rate": 0.0021,
    "gamma": 0.93,
    "n_steps": 8,
    "batch_size": 512,
    "n_epochs": 4,
    "gae_lambda": 0.95,
    "ent_coef": 0.01,
    "layers": 1,
}
_RECURRENT_PPO = _RADAR | {
    "learning_rate": 0.0035,
    "gamma": 0.95,
    "n_steps": 16,
    "batch_size": 512,
    "n_epochs": 2,
    "gae_lambda": 0.8,
    "ent_coef": 0.0034,
    "layers": 2,
}

TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("SelfPlay", "HideAndSeek-v0"): _SELF_PLAY,
    **{
        (trainer, env_id): settings
        for env_id in ("Seeker-v0", "Hider-v0")
        for trainer, settings in (("DRQN", _SEEKER), ("PPO", _PPO), ("RecurrentPPO", _RECURRENT_PPO))
    },
}

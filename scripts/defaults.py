"""What the command line does for each id when it is given nothing else."""

from typing import Any, NamedTuple

from pentathlon.registry import GAMES


class Defaults(NamedTuple):
    algo: str
    steps: int
    episodes: int = 100
    """Of an evaluation."""
    metric: str = "return"
    """What `tune` improves."""
    minimize: bool = False
    options: dict[str, Any] = {}
    open_ended_preset: str | None = None
    """What `train` uses, until it stops by itself, when it is given no algorithm, preset, settings file or budget."""
    clip_steps: int = 100
    """Of an animation in a report."""


_TABLE = Defaults("linucb", 100_000, episodes=20_000, options={"split": "train"}, clip_steps=20)
_DEFAULTS = {
    "CandyBandit-v0": Defaults("horizon-index", 2000, episodes=2000, clip_steps=30),
    "TelcoChurn-v0": _TABLE,
    "SyntheticChurn-v0": _TABLE,
    "TableBandit-v0": _TABLE,
    "FlapPyBird-v0": Defaults(
        "q-learning", 300_000_000, episodes=25, metric="score", open_ended_preset="proof", clip_steps=240
    ),
    "HideAndSeek-v0": Defaults("self-play", 2_000_000, episodes=500, metric="seeker/return"),
    "LoadBalancing-v0": Defaults("co-learning", 10_000, episodes=10, metric="agent/service_time", minimize=True),
    "Seeker-v0": Defaults("drqn", 1_000_000, episodes=500),
    "Hider-v0": Defaults("drqn", 1_000_000, episodes=500),
}
UNLIMITED = 10**15
MAX_STEPS = 1_000_000
"""Where `eval` and `tune` cut an episode off: a good bird's game lasts 370 million steps."""


def defaults_for(env_id: str) -> Defaults:
    return _DEFAULTS.get(env_id) or Defaults("self-play" if env_id in GAMES else "q-learning", 100_000)

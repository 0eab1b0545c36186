"""Settings tuned for each id. They apply unless a preset is named, and yield to those that are passed."""

from typing import Any

from pentathlon.trainers.contextual import tuned as contextual
from pentathlon.trainers.deep import tuned as deep
from pentathlon.trainers.tabular.settings import FLAPPY

TUNED: dict[tuple[str, str], dict[str, Any]] = {
    ("QLearning", "FlapPyBird-v0"): FLAPPY,
    **contextual.TUNED,
    **deep.TUNED,
}

"""Trainers in the shape of Stable-Baselines3's. Each is imported when first used, so only some need PyTorch."""

import importlib.util
from typing import TYPE_CHECKING, Any

from pentathlon.trainers.common.base import Trainer as Trainer
from pentathlon.trainers.common.callbacks import Callback as Callback
from pentathlon.trainers.common.callbacks import SaveEvery as SaveEvery
from pentathlon.trainers.common.callbacks import StopAfter as StopAfter
from pentathlon.trainers.common.callbacks import Totals as Totals
from pentathlon.trainers.common.catalogue import OUR_CLASSES, trainer_class
from pentathlon.trainers.common.catalogue import load as load
from pentathlon.trainers.common.catalogue import pretrained as pretrained
from pentathlon.trainers.common.checkpoint import CheckpointError as CheckpointError
from pentathlon.trainers.common.evaluation import evaluate as evaluate
from pentathlon.trainers.tabular.prover import verify as verify

if TYPE_CHECKING:
    from pentathlon.trainers.signatures import *  # noqa: F403
else:
    from pentathlon.registry import TRAINERS

    _SHARED = "Trainer Callback SaveEvery StopAfter Totals CheckpointError load pretrained evaluate verify".split()  # noqa: SIM905
    _HAS_DEEP_EXTRA = all(map(importlib.util.find_spec, ("torch", "sb3_contrib")))
    __all__ = _SHARED + [
        name for name, algo in OUR_CLASSES.items() if _HAS_DEEP_EXTRA or ".deep." not in TRAINERS[algo]
    ]

    def __getattr__(name: str) -> Any:
        if name not in OUR_CLASSES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return trainer_class(name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *OUR_CLASSES])

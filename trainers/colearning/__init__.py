"""Co-learning: independent learners on the load-balancing grid, whose supervisors share their experience."""

from pentathlon.trainers.colearning.curves import (
    ServiceTrace,
    learning_curve,
    paired_areas,
    relative_auc,
    relative_plain_area,
    windowed_area,
)
from pentathlon.trainers.colearning.divergence import fidelity, model_divergence, record

__all__ = [
    "ServiceTrace",
    "fidelity",
    "learning_curve",
    "model_divergence",
    "paired_areas",
    "record",
    "relative_auc",
    "relative_plain_area",
    "windowed_area",
]

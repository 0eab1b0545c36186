"""What `QLearning` and `verify` ask of a prover: a class that proves that a table's greedy policy never terminates."""

from typing import Any, Protocol

from pentathlon.registry import resolve
from pentathlon.trainers.common.checkpoint import Arrays
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.tabular.updates import Memory


class Prover(Protocol):
    """An id's data file names its prover under ``prover:``. An instance trains one `model` until it is proved."""

    verdict: Any
    """None until the model is proved."""

    def __init__(self, model: Any) -> None: ...

    @staticmethod
    def verify(model: Any, *args: Any, **kwargs: Any) -> Any:
        """Check `model` without changing it. `args` and `kwargs` are the prover's own. The result has `proved`."""

    @staticmethod
    def check_env(env: Any) -> None:
        """Raise ValueError if training on `env` cannot lead to a proof."""

    def advance(self) -> int:
        """Train or check for a few milliseconds, and return the steps taken."""

    def statistics(self) -> dict[str, float]:
        """Metrics of the progress so far, for the log."""

    def arrays(self) -> Arrays:
        """The arrays that a checkpoint needs in order to resume."""

    def restore(self, saved: Arrays) -> None:
        """Resume from the `saved` arrays."""


def prover_for(model: Any) -> type[Prover]:
    """The prover of the id that `model` was trained on. Raises ValueError if the model cannot be proved."""
    if isinstance(getattr(model, "memory", None), Memory):
        recipe = model.env_info.recipe
        if recipe.options is not None and not recipe.wrappers and (name := defaults_for(recipe.id).prover):
            prover: type[Prover] = resolve(name)
            return prover
    raise ValueError("only a QLearning model, trained with no wrapper on an id that has a prover, can be proved")


def verify(model: Any, *args: Any, **kwargs: Any) -> Any:
    """Prove that ``model.predict(..., deterministic=True)`` never terminates an episode, or find a case where it does.

    Args:
        model: A `QLearning` model, trained with no wrapper on an id whose data file names a prover.
        *args: Passed on to the prover. For Flappy Bird, `args` are the three below, in that order.
        **kwargs: Passed on to the prover. Flappy Bird's takes `gap` (by default the one trained with), `tops` (the
            gap tops that can occur) and `shortcut` (False flies every next gap separately, and is much slower).

    Returns:
        The prover's verdict. `proved` says whether the proof holds, and printing the verdict gives the details.
    """
    return prover_for(model).verify(model, *args, **kwargs)

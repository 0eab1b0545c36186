"""Shows a model at play inside a Jupyter notebook."""

import base64
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pentathlon.options import whole_number
from pentathlon.registry import resolve_id
from pentathlon.scripts.experiments.loading import LoadedModel, open_model
from pentathlon.scripts.experiments.watching import write_gif
from pentathlon.streams import checked_seed
from pentathlon.trainers import Trainer
from pentathlon.trainers.common.evaluation import evaluation_options


class Clip(NamedTuple):
    """An animation, which a notebook shows inline."""

    gif: bytes
    """The content of a GIF file."""

    def __repr__(self) -> str:
        return f"<a GIF of {len(self.gif):,} bytes>"

    def _repr_html_(self) -> str:
        return f'<img alt="A model at play" src="data:image/gif;base64,{base64.b64encode(self.gif).decode()}">'


def watch(
    model: Any,
    env_id: str | None = None,
    *,
    steps: int = 200,
    seed: int = 0,
    deterministic: bool | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Clip:
    """Film one episode. End a cell with this call, and the notebook plays it.

    Args:
        model: Anything that `evaluate` takes; or the name of a run folder, a checkpoint or an id that ships a model.
        env_id: The id to play. By default it is the one that the model was trained on.
        steps: Cut the episode off here. Where each step is an episode, as in a bandit, this many are shown.
        seed: Fixes the episode, and the choices of a stochastic model.
        deterministic: By default the model plays as it does in `evaluate`.
        env_kwargs: Options of the environment to change.
    """
    trained_on = model.env_info.recipe.id if isinstance(model, Trainer) else None
    if isinstance(model, str | Path):
        model, trained_on, _ = open_model(str(model))
    if (env_id := env_id or trained_on) is None:
        raise ValueError("this model does not say where it was trained: pass an id, as in watch(model, 'Seeker-v1')")
    loaded = LoadedModel(model, env_id := resolve_id(env_id), evaluation_options(model, env_id, env_kwargs or {}))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "episode.gif")
        write_gif(loaded, path, checked_seed(seed), whole_number("steps", steps, 1), {}, deterministic)
        return Clip(path.read_bytes())

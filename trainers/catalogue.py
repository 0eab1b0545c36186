"""Every trainer by name. A checkpoint can only name one of these, and each is imported when first used."""

import importlib
import importlib.resources
from typing import TYPE_CHECKING, Any

from pentathlon.files import PathLike
from pentathlon.options import unknown
from pentathlon.registry import resolve_id
from pentathlon.trainers import checkpoint

if TYPE_CHECKING:
    from pentathlon.trainers.base import Trainer

TRAINERS = {
    # The command line's name: (class, module).
    "random": ("RandomAgent", "random_agent"),
    "epsilon-greedy": ("EpsilonGreedy", "bandits.epsilon_greedy"),
    "ucb": ("UCB", "bandits.ucb"),
    "thompson": ("ThompsonSampling", "bandits.thompson"),
    "horizon-index": ("HorizonIndex", "bandits.horizon_index"),
    "contextual": ("ContextualBandit", "contextual.bandit"),
    "linucb": ("LinUCB", "contextual.linear"),
    "linear-thompson": ("LinearThompson", "contextual.linear"),
    "q-learning": ("QLearning", "tabular.q_learning"),
    "drqn": ("DRQN", "deep.drqn"),
    "self-play": ("SelfPlay", "deep.self_play"),
    "co-learning": ("CoLearning", "colearning.trainer"),
    "ppo": ("PPO", "deep.baselines"),
    "recurrent-ppo": ("RecurrentPPO", "deep.baselines"),
}
MODULES = dict(TRAINERS.values())

SHIPPED: dict[str, tuple[str, str | None]] = {
    # The id: (file, the role to take from it).
    "FlapPyBird-v0": ("flappy.zip", None),
    "HideAndSeek-v0": ("hide-and-seek.zip", None),
    "Seeker-v0": ("hide-and-seek.zip", "seeker"),
    "Hider-v0": ("hide-and-seek.zip", "hider"),
}


def trainer_class(name: str) -> "type[Trainer[Any]]":
    """A trainer by the name of its class, or by its name on the command line."""
    class_name = TRAINERS[name][0] if name in TRAINERS else name
    if class_name not in MODULES:
        raise unknown("algorithm", name, TRAINERS)
    module = importlib.import_module(f"pentathlon.trainers.{MODULES[class_name]}")
    return getattr(module, class_name)  # type: ignore[no-any-return]


def load(path: PathLike, env: Any = None, **changes: Any) -> "Trainer[Any]":
    """Open any trainer's checkpoint, or a run folder. The arguments are those of `Trainer.load`."""
    manifest, arrays = checkpoint.read(path)
    if str(manifest.get("trainer")) not in MODULES:
        raise checkpoint.CheckpointError(f"{path} holds a {manifest.get('trainer')!r:.80}, which is no trainer of ours")
    return trainer_class(manifest["trainer"])._from_checkpoint(manifest, arrays, env, changes)


def pretrained(env_id: str) -> Any:
    """A trained model, shipped with the package, that fits the id with its default options."""
    if (env_id := resolve_id(env_id)) not in SHIPPED:
        raise ValueError(f"no trained model ships for {env_id}; there is one for {', '.join(SHIPPED)}")
    file, role = SHIPPED[env_id]
    with importlib.resources.as_file(importlib.resources.files(__package__) / "models" / file) as path:
        model: Any = load(path)
    return model if role is None else model.policy(role)

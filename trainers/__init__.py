"""Trainers in the shape of Stable-Baselines3's. Each is imported when first used, so only some need PyTorch."""

from typing import TYPE_CHECKING, Any

from pentathlon.trainers.base import Trainer as Trainer
from pentathlon.trainers.callbacks import Callback as Callback
from pentathlon.trainers.callbacks import SaveEvery as SaveEvery
from pentathlon.trainers.callbacks import StopAfter as StopAfter
from pentathlon.trainers.callbacks import Totals as Totals
from pentathlon.trainers.catalogue import MODULES, trainer_class
from pentathlon.trainers.catalogue import load as load
from pentathlon.trainers.catalogue import pretrained as pretrained
from pentathlon.trainers.checkpoint import CheckpointError as CheckpointError
from pentathlon.trainers.evaluation import evaluate as evaluate
from pentathlon.trainers.proof.checker import verify as verify

if TYPE_CHECKING:
    from pentathlon.trainers.bandits.epsilon_greedy import EpsilonGreedy as EpsilonGreedy
    from pentathlon.trainers.bandits.horizon_index import HorizonIndex as HorizonIndex
    from pentathlon.trainers.bandits.thompson import ThompsonSampling as ThompsonSampling
    from pentathlon.trainers.bandits.ucb import UCB as UCB
    from pentathlon.trainers.colearning.trainer import CoLearning as CoLearning
    from pentathlon.trainers.contextual.bandit import ContextualBandit as ContextualBandit
    from pentathlon.trainers.contextual.linear import LinearThompson as LinearThompson
    from pentathlon.trainers.contextual.linear import LinUCB as LinUCB
    from pentathlon.trainers.deep.drqn import DRQN as DRQN
    from pentathlon.trainers.deep.self_play import SelfPlay as SelfPlay
    from pentathlon.trainers.random_agent import RandomAgent as RandomAgent
    from pentathlon.trainers.tabular.q_learning import QLearning as QLearning
else:

    def __getattr__(name: str) -> Any:
        if name not in MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return trainer_class(name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *MODULES])

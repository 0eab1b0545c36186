"""Settings of `DRQN`, `PQN` and `SelfPlay`. Importing them does not need PyTorch."""

import dataclasses
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pentathlon.options import LogRange, Options, option

MAX_BYTES = 16 * 2**30
"""Of a replay buffer or a rollout."""
_FEWEST_SEQUENCES = 32
DRQNPolicy = Literal[
    "MlpLstmPolicy", "MlpPolicy", "CnnLstmPolicy", "CnnPolicy", "MultiInputLstmPolicy", "MultiInputPolicy"
]
PQNPolicy = Literal["MlpPolicy", "MlpRnnPolicy", "CnnPolicy", "CnnRnnPolicy", "MultiInputPolicy", "MultiInputRnnPolicy"]
_POLICY_HELP = "The network. Cnn and MultiInput convolve images, and Mlp flattens them. Lstm or Rnn adds memory"


@dataclass(frozen=True)
class QSettings(Options):
    """The settings that `DRQN` and `PQN` share."""

    policy: str = option("MlpPolicy", _POLICY_HELP)
    features_extractor_class: type | None = option(None, "Your own first stage of the network, as in Stable-Baselines3")
    features_extractor_kwargs: dict[str, Any] = option({}, "Its keyword arguments")
    duelling: bool = option(True, "Estimate a state's value and the actions' advantages separately")
    normalize_inputs: bool = option(True, "Standardise the numbers of a Box by their running mean and deviation")
    encode_radar: bool = option(
        False, "Pass observations through the problem's encoder, such as that of hide and seek's radar", raw_units=True
    )
    n_envs: int = option(8, "Environments to step at once. One that is already made must have this many", 1, 65_536)
    episode_cutoff: int | None = option(None, "In training, truncate each episode after this many steps", 1, 10**15)
    torch_threads: int = option(
        1, "Threads that PyTorch may use. More help only large networks, on idle cores", 1, 1024
    )

    gamma: float = option(0.99, "Discount factor", 0, 1, search=[0.93, 0.95, 0.97, 0.99])
    reward_scale: float | None = option(
        None, "Factor for every reward. None scales the largest recent return to 2", 0, 1e12
    )
    learning_rate: float | Callable[[float], float] = option(
        1e-3,
        "Adam's learning rate at the start; or a function of the share of `learn` that remains",
        0,
        1000,
        search=LogRange(0.0003, 0.006),
    )
    learning_rate_half_life: int | None = option(
        None,
        "Steps after which the learning rate has fallen to half. None, or a function, keeps it from falling",
        1,
        search=[None, 100_000, 300_000, 1_000_000],
    )
    averaging: float = option(
        0.0, "Predict with weights averaged over about this share of the updates. 0 uses the latest", 0, 1
    )
    max_grad_norm: float | None = option(None, "Clip the gradient to this norm. None does not clip", 0)

    epsilon_start: float = option(1.0, "Chance of a random action at the start of training", 0, 1)
    epsilon_end: float = option(0.02, "Chance of a random action after `epsilon_span` steps", 0, 1)
    epsilon_span: float = option(
        50_000, "Steps over which epsilon decays geometrically to `epsilon_end`", 1, search=[10_000, 20_000]
    )
    temperature: float = option(
        0.0,
        "Temperature of the softmax over action values, in scaled reward units. 0 is greedy",
        0,
        search=LogRange(0.005, 0.03),
    )
    temperature_cap: float | None = option(
        None, "Cap the temperature at this share of the range of a state's action values", 0
    )
    temperature_predict: float | None = option(
        None, "The temperature in `predict`, unless deterministic. None keeps that of training", 0
    )
    epsilon_predict: float = option(
        0.02, "Chance of a random action in `predict`, unless deterministic. It breaks loops", 0, 1
    )

    def check(self) -> None:
        if self.epsilon_end > self.epsilon_start:
            raise ValueError(f"epsilon_end={self.epsilon_end} exceeds epsilon_start={self.epsilon_start}")

    def unused(self) -> dict[str, str]:
        idle = {} if self.temperature > 0 else {"temperature_cap": "a temperature above 0"}
        if self.features_extractor_class is None and self.features_extractor_kwargs:
            idle["features_extractor_kwargs"] = "a features_extractor_class"
        return idle

    @property
    def has_memory(self) -> bool:
        """Whether the network is recurrent."""
        return "Lstm" in self.policy or "Rnn" in self.policy

    def ticks(self, steps: int, episodes: int) -> int:
        """Which of the `steps` and the `episodes` the schedules count."""
        return steps

    def epsilon(self, ticks: int) -> float:
        """The chance of a random action after `ticks` of training."""
        if ticks >= self.epsilon_span or self.epsilon_start == 0:
            return self.epsilon_end
        ratio = max(self.epsilon_end / self.epsilon_start, 1e-6)
        return float(self.epsilon_start * ratio ** (ticks / self.epsilon_span))

    def rate(self, ticks: int, progress_remaining: float) -> float:
        """The learning rate after `ticks` of training, with the share `progress_remaining` of `learn` to go."""
        if not callable(self.learning_rate):
            return self.learning_rate / (1 + ticks / (self.learning_rate_half_life or math.inf))
        if not 0 <= (rate := float(self.learning_rate(progress_remaining))) < math.inf:
            raise ValueError(f"learning_rate({progress_remaining:g}) returned {rate}, not a finite number, 0 or more")
        return rate


@dataclass(frozen=True)
class PQNSettings(QSettings):
    """Settings of `PQN`."""

    policy: PQNPolicy = option("MlpPolicy", _POLICY_HELP)
    net_arch: tuple[int, ...] = option((64, 64), "Width of each dense layer", 1, 8192)
    memory: int = option(20, "Recurrent units", 1, 8192)
    n_envs: int = QSettings.with_default("n_envs", 32)
    n_steps: int = option(16, "Steps of each environment in a rollout", 1, 4096, search=[8, 16, 32])
    n_minibatches: int = option(4, "Updates in each pass over a rollout", 1, 65_536, search=[1, 2, 4, 8])
    n_epochs: int = option(3, "Passes over each rollout", 1, 1000)
    q_lambda: float = option(
        0.75, "Lambda of the returns. 0 bootstraps after one step, and 1 at a rollout's end", 0, 1, search=[0.65, 0.85]
    )
    epsilon_repeat: int = option(
        64, "Most steps for which a random action is held. It lasts n steps or more with chance 1 / n", 1, 10**6
    )
    gap_widening: float = option(
        0.85, "Advantage learning: lower a target by this share of its action's gap to the best action", 0, 0.99
    )
    initial_value: float = option(
        0.2, "Where the action values start, in scaled reward units. Above 0, untried actions look good", -100, 100
    )
    learning_rate_half_life: int | None = QSettings.with_default("learning_rate_half_life", 300_000)
    duelling: bool = QSettings.with_default("duelling", False)
    averaging: float = QSettings.with_default("averaging", 0.05)
    epsilon_span: float = QSettings.with_default("epsilon_span", 10_000)
    temperature: float = QSettings.with_default("temperature", 0.01)
    temperature_predict: float | None = QSettings.with_default("temperature_predict", 0.003)
    epsilon_predict: float = QSettings.with_default("epsilon_predict", 0.0)

    def check(self) -> None:
        super().check()
        if not self.net_arch:
            raise ValueError("net_arch needs at least one layer")

    def unused(self) -> dict[str, str]:
        return super().unused() | ({} if self.has_memory else {"memory": "a policy with Rnn in its name"})

    def rollout_length(self, players: int) -> int:
        """Steps between updates. Few `players` take several times `n_steps`, so that an update has enough to go on."""
        return self.n_steps * -(-_FEWEST_SEQUENCES // players)


@dataclass(frozen=True)
class DRQNSettings(QSettings):
    """Settings of `DRQN`. With ``clock="episodes"``, every schedule counts episodes in place of steps."""

    policy: DRQNPolicy = option("MlpLstmPolicy", _POLICY_HELP)
    net_arch: tuple[int, ...] = option((), "Width of each dense layer, in place of `encoder` and `head`", 1, 8192)
    encoder: int = option(64, "Width of the first dense layer, before the LSTM. 0 leaves the layer out", 0, 8192)
    lstm: int = option(64, "Width of the LSTM", 1, 8192)
    head: int = option(64, "Width of the dense layer before the action values", 1, 8192)
    skip: bool = option(True, "Feed the LSTM's input to the head as well as its output")
    window: int = option(
        0, "Run the LSTM afresh over this many latest observations. 0 carries its state instead", 0, 1024
    )

    n_steps: int = option(3, "Rewards to sum before bootstrapping (n-step returns)", 1, 1024, search=[3, 5])
    double_q: bool = option(True, "Double Q-learning: the online network picks the next action, the target values it")

    buffer_size: int = option(100_000, "Transitions that the replay buffer holds", 1, 10**9)
    batch_size: int = option(32, "Replayed sequences in each update", 1, 65_536)
    sequence_length: int = option(8, "Steps of each replayed sequence that count in the loss", 1, 4096)
    burn_in: int = option(0, "Extra steps at the start of a replayed sequence, which only warm up the LSTM", 0, 4096)
    stored_state: bool = option(True, "Start a replayed sequence from the LSTM state stored with it, not from zeros")
    prioritized: bool = option(False, "Prioritised replay: sample sequences with larger TD errors more often")
    priority_alpha: float = option(0.6, "Exponent of the replay priorities. 0 samples uniformly", 0, 1)
    priority_beta: float = option(0.6, "Exponent of prioritised replay's importance weights. 1 removes all bias", 0, 1)

    clock: Literal["steps", "episodes"] = option("steps", "What the schedules count")
    learning_starts: int = option(1000, "Steps before the first update", 0)
    train_every: int = option(16, "Steps between rounds of updates", 1, search=[128, 192, 256])
    updates: int = option(1, "Gradient updates in each round, every `train_every` steps", 1, 10_000)
    target_every: int = option(1000, "Steps between updates of the target network", 1, search=[2000, 4000, 10_000])

    @property
    def widths(self) -> tuple[int, ...]:
        """Of the dense layer before the LSTM, which is 0 if there is none, and of each one after it."""
        return (0,) * (len(self.net_arch) == 1) + self.net_arch or (self.encoder, self.head)

    @property
    def carries_state(self) -> bool:
        """Whether the LSTM's state passes from each step to the next."""
        return self.has_memory and not self.window

    @property
    def used_window(self) -> int:
        """`window`, or 0 if the network has no LSTM to run over it."""
        return self.window if self.has_memory else 0

    def ticks(self, steps: int, episodes: int) -> int:
        return steps if self.clock == "steps" else episodes

    def unused(self) -> dict[str, str]:
        of_sequences = ("sequence_length", "burn_in", "stored_state")
        needs = {
            "an empty net_arch": (not self.net_arch, ("encoder", "head")),
            "window=0": (not self.window, of_sequences),
            "a policy with Lstm in its name": (self.has_memory, ("lstm", "skip", "window", *of_sequences)),
            "prioritized=True": (self.prioritized, ("priority_alpha", "priority_beta")),
        }
        idle = {name: need for need, (is_met, names) in needs.items() if not is_met for name in names}
        return QSettings.unused(self) | idle


LEARNERS: dict[str, Any] = {"drqn": DRQNSettings, "pqn": PQNSettings}


@dataclass(frozen=True)
class SelfPlaySettings(DRQNSettings, PQNSettings):
    """Settings of `SelfPlay`: those of its `learner`, which apply to every role, and those of the opponent pool.

    A setting that both learners have takes the default of the one that is chosen.
    """

    learner: Literal["drqn", "pqn"] = option("drqn", "The algorithm that each role learns with")
    policy: Literal[DRQNPolicy, PQNPolicy] = option("MlpLstmPolicy", _POLICY_HELP)  # type: ignore[assignment]
    n_steps: int = option(3, "For DRQN, rewards to sum before bootstrapping. For PQN, steps in a rollout", 1, 4096)
    frozen: tuple[str, ...] = option((), "Roles that play but do not learn")
    past_share: float = option(0.0, "Share of the games in which an earlier snapshot plays one of the roles", 0, 1)
    snapshot_every: int = option(200_000, "Steps between snapshots of each role. The opponent is then redrawn", 1)
    snapshots: int = option(
        8, "Snapshots in each role's opponent pool, a uniform sample of all that were taken", 1, 1000
    )

    @classmethod
    def merge_defaults(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        learner = cls._validate("learner", given.get("learner", defaults.get("learner", cls.learner)))
        return super().merge_defaults({**vars(LEARNERS[learner]()), **defaults}, given)

    def check(self) -> None:
        self.of_learner()

    def of_learner(self) -> QSettings:
        """The settings of each role's learner."""
        kind: type[QSettings] = LEARNERS[self.learner]
        return kind(**{field.name: getattr(self, field.name) for field in dataclasses.fields(kind)})

    def unused(self) -> dict[str, str]:
        own = self.of_learner()
        idle = {
            name: f'learner="{other}"'
            for other, kind in LEARNERS.items()
            for name in kind.field_names()
            if name not in vars(own)
        }
        without_past = () if self.past_share else ("snapshot_every", "snapshots")
        return idle | own.unused() | dict.fromkeys(without_past, "a past_share above 0")


ORIGINAL: dict[str, Any] = {
    "n_envs": 1,
    "normalize_inputs": False,
    "window": 20,
    "encoder": 0,
    "lstm": 256,
    "head": 128,
    "skip": False,
    "duelling": False,
    "double_q": False,
    "n_steps": 1,
    "gamma": 0.99,
    "reward_scale": 0.01,
    "learning_rate": 0.0003,
    "buffer_size": 50_000,
    "batch_size": 128,
    "clock": "episodes",
    "learning_starts": 0,
    "train_every": 1,
    "updates": 10,
    "target_every": 10,
    "epsilon_end": 0.05,
    "epsilon_span": math.log(0.05) / math.log(0.9985),
}
"""The recipe of Roberto Nacu's MA-seek, which trains for 3,000 episodes."""

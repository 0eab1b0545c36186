"""Settings of `DRQN` and `SelfPlay`. Importing them does not need PyTorch."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from pentathlon.options import LogRange, Options, option


@dataclass(frozen=True)
class DRQNSettings(Options):
    policy: Literal["MlpLstmPolicy", "MlpPolicy"] = option("MlpLstmPolicy", "With memory, or without")
    n_envs: int = option(8, "Copies of the environment to play at once, when it is given by id", 1, 65_536)
    encode_radar: bool = option(
        False, "Encode a raw hide-and-seek radar, as the game's `encode` option does", raw_units=True
    )
    torch_threads: int = option(1, "PyTorch's threads; more help only large networks, on idle cores", 1, 1024)

    encoder: int = option(64, "Width of the dense layer before the LSTM; 0 for none", 0, 8192)
    lstm: int = option(64, "Width of the LSTM", 1, 8192)
    head: int = option(64, "Width of the dense layer after it", 1, 8192)
    skip: bool = option(True, "Feed the LSTM's input to the head too")
    duelling: bool = option(True, "Estimate a state's value and the actions' advantages apart")
    window: int = option(0, "Carry no state, and run the LSTM afresh over this many observations", 0, 1024)

    gamma: float = option(0.99, "Discount", 0, 1, search=[0.93, 0.95, 0.97, 0.99])
    n_steps: int = option(3, "Rewards summed before bootstrapping", 1, 1024, search=[3, 5])
    double_q: bool = option(True, "Choose the next action by the online network, and value it by the target")
    reward_scale: float | None = option(None, "Multiplies every reward; None scales returns to about 2", 0, 1e12)
    learning_rate: float = option(1e-3, "Adam's step size", 0, 1000, search=LogRange(0.0003, 0.006))
    learning_rate_half_life: int | None = option(
        None, "Ticks t at which rate / (1 + ticks / t) is half", 1, search=[None, 100_000, 300_000, 1_000_000]
    )
    averaging: float = option(0.0, "`predict` averages the weights over about this share of the updates so far", 0, 1)
    max_grad_norm: float | None = option(None, "Clip the gradient to this norm", 0)

    buffer_size: int = option(100_000, "Transitions kept for replay", 1, 10**9)
    batch_size: int = option(32, "Sequences in an update", 1, 65_536)
    sequence_length: int = option(8, "Steps of a sequence that are learned from", 1, 4096)
    burn_in: int = option(0, "Steps before those that only warm the LSTM up", 0, 4096)
    stored_state: bool = option(True, "Start a sequence from the state that the actor had, not from zero")
    prioritized: bool = option(False, "Replay sequences in proportion to their error")
    priority_alpha: float = option(0.6, "How much priorities count; 0 is uniform", 0, 1)
    priority_beta: float = option(0.6, "How much importance weights undo that bias", 0, 1)

    clock: Literal["steps", "episodes"] = option("steps", "What the ticks of the settings below count")
    learning_starts: int = option(1000, "Ticks before the first update", 0)
    train_every: int = option(16, "Ticks between rounds of updates", 1, search=[128, 192, 256])
    updates: int = option(1, "Updates in a round", 1, 10_000)
    target_every: int = option(1000, "Ticks between copies to the target network", 1, search=[2000, 4000, 10_000])
    epsilon_start: float = option(1.0, "Chance of a random action at first", 0, 1)
    epsilon_end: float = option(0.02, "The floor that it decays to, geometrically", 0, 1)
    epsilon_span: float = option(50_000, "Ticks that it takes to get there", 1, search=[10_000, 20_000])
    temperature: float = option(
        0.0, "Otherwise sample from the softmax of the values over this; 0 is greedy", 0, search=LogRange(0.005, 0.03)
    )
    temperature_cap: float | None = option(None, "Keep it below this share of the range of a state's values", 0)
    epsilon_predict: float = option(0.02, "Its value in `predict` unless deterministic, to break loops", 0, 1)

    def check(self) -> None:
        if self.epsilon_end > self.epsilon_start:
            raise ValueError(f"epsilon_end={self.epsilon_end} exceeds epsilon_start={self.epsilon_start}")

    @property
    def carries_state(self) -> bool:
        return self.policy == "MlpLstmPolicy" and not self.window

    def unused(self) -> dict[str, str]:
        """The settings that the others leave without effect, each with what it needs."""
        needs = {
            'policy="MlpLstmPolicy"': (self.policy == "MlpLstmPolicy", ("lstm", "skip", "window")),
            'policy="MlpLstmPolicy" and window=0': (self.carries_state, ("sequence_length", "burn_in", "stored_state")),
            "prioritized=True": (self.prioritized, ("priority_alpha", "priority_beta")),
            "a temperature above 0": (self.temperature > 0, ("temperature_cap",)),
        }
        return {name: need for need, (is_met, names) in needs.items() if not is_met for name in names}

    def epsilon(self, ticks: int) -> float:
        if ticks >= self.epsilon_span or self.epsilon_start == 0:
            return self.epsilon_end
        ratio = max(self.epsilon_end / self.epsilon_start, 1e-6)
        return float(self.epsilon_start * ratio ** (ticks / self.epsilon_span))


@dataclass(frozen=True)
class SelfPlaySettings(DRQNSettings):
    frozen: tuple[str, ...] = option((), "Roles that play but do not learn")
    past_share: float = option(0.0, "Share of the games in which one role is an earlier self", 0, 1)
    snapshot_every: int = option(200_000, "Ticks between snapshots of each role, and between draws of one", 1)
    snapshots: int = option(8, "Earlier selves kept for each role: a uniform sample of them all", 1, 1000)

    def unused(self) -> dict[str, str]:
        without_past = () if self.past_share else ("snapshot_every", "snapshots")
        return super().unused() | dict.fromkeys(without_past, "a past_share above 0")


ORIGINAL: dict[str, Any] = {
    "n_envs": 1,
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

"""Settings of `DRQN` and `SelfPlay`. Importing them does not need PyTorch."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from pentathlon.options import LogRange, Options, option


@dataclass(frozen=True)
class DRQNSettings(Options):
    """Settings of `DRQN`. Schedules count ticks, which are steps unless `clock` makes them episodes."""

    policy: Literal["MlpLstmPolicy", "MlpPolicy"] = option(
        "MlpLstmPolicy", "The network: MlpLstmPolicy has memory, and MlpPolicy has none"
    )
    n_envs: int = option(8, "Environments to step at once. One that is already made must have this many", 1, 65_536)
    encode_radar: bool = option(
        False, "Pass observations through the problem's encoder, such as that of hide and seek's radar", raw_units=True
    )
    torch_threads: int = option(
        1, "Threads that PyTorch may use. More help only large networks, on idle cores", 1, 1024
    )

    encoder: int = option(64, "Width of the first dense layer, before the LSTM. 0 leaves the layer out", 0, 8192)
    lstm: int = option(64, "Width of the LSTM", 1, 8192)
    head: int = option(64, "Width of the dense layer before the action values", 1, 8192)
    skip: bool = option(True, "Feed the LSTM's input to the head as well as its output")
    duelling: bool = option(True, "Estimate a state's value and the actions' advantages separately")
    window: int = option(
        0, "Run the LSTM afresh over this many latest observations. 0 carries its state instead", 0, 1024
    )

    gamma: float = option(0.99, "Discount factor", 0, 1, search=[0.93, 0.95, 0.97, 0.99])
    n_steps: int = option(3, "Rewards to sum before bootstrapping (n-step returns)", 1, 1024, search=[3, 5])
    double_q: bool = option(True, "Double Q-learning: the online network picks the next action, the target values it")
    reward_scale: float | None = option(
        None, "Factor for every reward. None scales the largest recent return to 2", 0, 1e12
    )
    learning_rate: float = option(1e-3, "Adam's learning rate at the start", 0, 1000, search=LogRange(0.0003, 0.006))
    learning_rate_half_life: int | None = option(
        None,
        "Ticks of the `clock` after which the learning rate has fallen to half. None keeps it constant",
        1,
        search=[None, 100_000, 300_000, 1_000_000],
    )
    averaging: float = option(
        0.0, "Predict with weights averaged over about this share of the updates. 0 uses the latest", 0, 1
    )
    max_grad_norm: float | None = option(None, "Clip the gradient to this norm. None does not clip", 0)

    buffer_size: int = option(100_000, "Transitions that the replay buffer holds", 1, 10**9)
    batch_size: int = option(32, "Replayed sequences in each update", 1, 65_536)
    sequence_length: int = option(8, "Steps of each replayed sequence that count in the loss", 1, 4096)
    burn_in: int = option(0, "Extra steps at the start of a replayed sequence, which only warm up the LSTM", 0, 4096)
    stored_state: bool = option(True, "Start a replayed sequence from the LSTM state stored with it, not from zeros")
    prioritized: bool = option(False, "Prioritised replay: sample sequences with larger TD errors more often")
    priority_alpha: float = option(0.6, "Exponent of the replay priorities. 0 samples uniformly", 0, 1)
    priority_beta: float = option(0.6, "Exponent of prioritised replay's importance weights. 1 removes all bias", 0, 1)

    clock: Literal["steps", "episodes"] = option("steps", "What one tick is in the schedules: a step or an episode")
    learning_starts: int = option(1000, "Ticks of the `clock` before the first update", 0)
    train_every: int = option(16, "Ticks of the `clock` between rounds of updates", 1, search=[128, 192, 256])
    updates: int = option(1, "Gradient updates in each round, every `train_every` ticks", 1, 10_000)
    target_every: int = option(
        1000, "Ticks of the `clock` between updates of the target network", 1, search=[2000, 4000, 10_000]
    )
    epsilon_start: float = option(1.0, "Chance of a random action at the start of training", 0, 1)
    epsilon_end: float = option(0.02, "Chance of a random action after `epsilon_span` ticks", 0, 1)
    epsilon_span: float = option(
        50_000,
        "Ticks of the `clock` over which epsilon decays geometrically to `epsilon_end`",
        1,
        search=[10_000, 20_000],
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
    epsilon_predict: float = option(
        0.02, "Chance of a random action in `predict`, unless deterministic. It breaks loops", 0, 1
    )

    def check(self) -> None:
        if self.epsilon_end > self.epsilon_start:
            raise ValueError(f"epsilon_end={self.epsilon_end} exceeds epsilon_start={self.epsilon_start}")

    @property
    def carries_state(self) -> bool:
        """Whether the LSTM's state passes from each step to the next."""
        return self.policy == "MlpLstmPolicy" and not self.window

    @property
    def used_window(self) -> int:
        """`window`, or 0 if the network has no LSTM to run over it."""
        return self.window if self.policy == "MlpLstmPolicy" else 0

    def unused(self) -> dict[str, str]:
        of_sequences = ("sequence_length", "burn_in", "stored_state")
        needs = {
            "window=0": (not self.window, of_sequences),
            'policy="MlpLstmPolicy"': (self.policy == "MlpLstmPolicy", ("lstm", "skip", "window", *of_sequences)),
            "prioritized=True": (self.prioritized, ("priority_alpha", "priority_beta")),
            "a temperature above 0": (self.temperature > 0, ("temperature_cap",)),
        }
        return {name: need for need, (is_met, names) in needs.items() if not is_met for name in names}

    def epsilon(self, ticks: int) -> float:
        """The chance of a random action after `ticks` of training."""
        if ticks >= self.epsilon_span or self.epsilon_start == 0:
            return self.epsilon_end
        ratio = max(self.epsilon_end / self.epsilon_start, 1e-6)
        return float(self.epsilon_start * ratio ** (ticks / self.epsilon_span))


@dataclass(frozen=True)
class SelfPlaySettings(DRQNSettings):
    """Settings of `SelfPlay`: those of `DRQN`, which apply to every role, and those of the opponent pool."""

    frozen: tuple[str, ...] = option((), "Roles that play but do not learn")
    past_share: float = option(0.0, "Share of the games in which an earlier snapshot plays one of the roles", 0, 1)
    snapshot_every: int = option(
        200_000, "Ticks of the `clock` between snapshots of each role. The opponent is then redrawn", 1
    )
    snapshots: int = option(
        8, "Snapshots in each role's opponent pool, a uniform sample of all that were taken", 1, 1000
    )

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

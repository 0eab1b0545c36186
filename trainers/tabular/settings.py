"""Settings of `QLearning`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pentathlon.options import LogRange, Options, option


@dataclass(frozen=True)
class QLearningSettings(Options):
    """Settings of `QLearning`."""

    gamma: float = option(0.99, "Discount factor", 0, 1, search=[0.9, 0.95, 0.99])
    alpha: float = option(0.5, "Initial learning rate", 0, 1, search=LogRange(0.02, 1))
    alpha_end: float | None = option(0.01, "Final learning rate; None keeps the rate constant", 0, 1)
    alpha_span: int | None = option(
        None, "Steps or episodes (see clock) over which the learning rate falls linearly to alpha_end", 1, 10**18
    )
    epsilon: float = option(1.0, "Initial chance of a random action", 0, 1, search=[0.0, 0.1, 1.0])
    epsilon_end: float | None = option(0.1, "Final chance of a random action; None keeps epsilon constant", 0, 1)
    epsilon_span: int | None = option(
        None, "Steps or episodes (see clock) over which epsilon falls linearly to epsilon_end", 1, 10**18
    )
    clock: Literal["steps", "episodes"] = option("steps", "The unit of alpha_span and epsilon_span")
    horizon: int | None = option(
        None,
        "Planned steps of training: a rate with no span falls linearly over 90% of them. With None, such a rate "
        "falls with each state's visits",
        1,
        10**18,
    )
    ties: Literal["random", "first"] = option("random", "How training chooses among actions of equal value")
    optimistic: bool = option(False, "Value an untried action as if it earned the best recent reward at every step")

    bins: int = option(10, "Number of equal bins along each axis of a Box, unless bin_widths is given", 1, 10**9)
    bin_widths: tuple[float, ...] | None = option(None, "The width of a bin along each axis", 1e-12, raw_units=True)
    bin_low: tuple[float | None, ...] | None = option(
        None, "Lower limit of the bins on each axis; None uses the space's bound", raw_units=True
    )
    bin_high: tuple[float | None, ...] | None = option(
        None, "Upper limit of the bins on each axis; None uses the space's bound", raw_units=True
    )
    gate: tuple[int, int, float] | None = option(
        None, "(i, j, x): ignore axis i of the observation while axis j is above x", raw_units=True
    )

    update: Literal["step", "sweep", "ending"] = option(
        "step",
        "When to update: at each step, in a backward sweep over each episode, or in a sweep only at a termination",
    )
    sweep_length: int = option(
        100_000, "Most steps in one backward sweep; update='sweep' takes a longer episode in parts", 1, 10**7
    )
    blame_moves: int = option(1, "In a sweep, this many last steps all get the terminating step's reward", 1, 10**7)
    blame_action: int | None = option(
        None, "In a sweep, the last use of this action (counted from 0) gets the terminating step's reward", 0, 2**32
    )
    restart_every: int | None = option(
        None, "Abandon an episode after this many steps, to practise its start more often", 1, 10**18
    )

    rewind: int = option(0, "After a termination, go back this many steps and try again; 0 never rewinds", 0, 100_000)
    resume_score: float | None = option(
        None, "Rewind only in episodes whose info['score'], or return if they have no score, reached this"
    )
    resume_steps: int = option(
        0, "Rewind only in episodes that lasted this many steps; faster than resume_score", 0, 10**18
    )
    tries: int = option(100, "Most tries after a rewind; they stop at the first that survives", 1, 100_000)
    replay_samples: int | None = option(None, "Learn from only this many of a rewind's tries; None learns from all", 1)
    prioritized: bool = option(
        False, "Draw the replay_samples in proportion to each try's largest TD error, not uniformly"
    )
    prove_after: int | None = option(
        None,
        "After this many steps, train on every possible termination until none is left. The id must have a prover",
        0,
    )

    @classmethod
    def merge_defaults(cls, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Self:
        displaced = {"bin_widths": None} if "bins" in given else {}
        return super().merge_defaults({**defaults, **displaced}, given)

    def check(self) -> None:
        for name in ("alpha", "epsilon"):
            if self.clock == "episodes" and self.decays(name) and getattr(self, f"{name}_span") is None:
                raise ValueError(f"with clock='episodes', a decaying {name} needs {name}_span")
        if self.bin_widths is not None and self.bins != QLearningSettings.bins:
            raise ValueError(f"bins={self.bins} has no effect beside bin_widths: give only one of the two")
        if self.prove_after is not None and self.gamma < 0.5:
            raise ValueError("prove_after needs gamma of 0.5 or more, to carry a death far enough back")
        if self.rewind and self.sweep_length < 2 * self.rewind:
            raise ValueError(f"sweep_length must be at least twice rewind={self.rewind}, to hold a try")

    def unused(self) -> dict[str, str]:
        rewinds = self.rewind > 0, "rewind"
        sweeps = self.update != "step" or self.rewind > 0, "update='sweep' or 'ending', or rewind"
        needs = {
            "alpha_end": ((self.alpha_end or 0) <= self.alpha, "an alpha above it"),
            "epsilon_end": ((self.epsilon_end or 0) <= self.epsilon, "an epsilon above it"),
            "alpha_span": (self.decays("alpha"), "an alpha_end below alpha"),
            "epsilon_span": (self.decays("epsilon"), "an epsilon_end below epsilon"),
            "clock": (self.decays("alpha") or self.decays("epsilon"), "an alpha or an epsilon that falls"),
            "optimistic": (self.gamma < 1, "a gamma below 1"),
            **dict.fromkeys(("sweep_length", "blame_moves", "blame_action"), sweeps),
            **dict.fromkeys(("resume_score", "resume_steps", "tries", "replay_samples"), rewinds),
            "prioritized": (self.rewind > 0 and self.replay_samples is not None, "rewind and replay_samples"),
        }
        return {name: need for name, (is_met, need) in needs.items() if not is_met}

    def decays(self, name: str) -> bool:
        """Whether the rate `name` falls. An end above the start does not count, so ``epsilon=0`` alone is greedy."""
        end = getattr(self, f"{name}_end")
        return end is not None and end < getattr(self, name)

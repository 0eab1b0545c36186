"""Settings of `QLearning`, and its presets."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, Self

from pentathlon.options import LogRange, Options, option


@dataclass(frozen=True)
class QLearningSettings(Options):
    gamma: float = option(0.99, "Discount", 0, 1, search=[0.9, 0.95, 0.99])
    alpha: float = option(0.5, "Step size at first", 0, 1, search=LogRange(0.02, 1))
    alpha_end: float | None = option(0.01, "What the step size falls to; None keeps it constant", 0, 1)
    alpha_span: int | None = option(None, "Make the step size fall linearly, over this many ticks", 1, 10**18)
    epsilon: float = option(1.0, "Chance of a random action at first", 0, 1, search=[0.0, 0.1, 1.0])
    epsilon_end: float | None = option(0.1, "What epsilon falls to; None keeps it constant", 0, 1)
    epsilon_span: int | None = option(None, "Make epsilon fall linearly, over this many ticks", 1, 10**18)
    clock: Literal["steps", "episodes"] = option("steps", "What the ticks of the two spans count")
    horizon: int | None = option(
        None, "Steps in all, for spans of 90%. With neither, rates fall with each state's visits", 1, 10**18
    )
    ties: Literal["random", "first"] = option("random", "Which of equally good actions to take in training")
    optimistic: bool = option(False, "Value an untried action as earning the best reward seen at every step")

    bins: int = option(10, "Equal bins along each axis of a Box, unless their widths are given", 1, 10**9)
    bin_widths: tuple[float, ...] | None = option(None, "The width of a bin along each axis", 1e-12, raw_units=True)
    bin_low: tuple[float | None, ...] | None = option(
        None, "Clip each axis here, in place of its bound", raw_units=True
    )
    bin_high: tuple[float | None, ...] | None = option(None, "Likewise above", raw_units=True)
    gate: tuple[int, int, float] | None = option(
        None, "(i, j, x): axis i counts only while axis j is at most x", raw_units=True
    )

    update: Literal["step", "sweep", "ending"] = option(
        "step", "Update at each step; sweep back over each episode; or only over the last moves of a terminated one"
    )
    sweep_length: int = option(100_000, "Most moves in a sweep; a longer episode is swept in parts", 1, 10**7)
    blame_moves: int = option(1, "In a sweep, a termination's reward goes to this many last moves", 1, 10**7)
    blame_action: int | None = option(None, "And to the last use of this action, counted from 0", 0, 2**32)
    restart_every: int | None = option(None, "Abandon an episode of this many steps, to practise openings", 1, 10**18)

    rewind: int = option(0, "After a termination, go back this many steps and try again", 0, 100_000)
    resume_score: float | None = option(None, "But only if the episode's score, or else return, reached this")
    resume_steps: int = option(0, "And only if it lasted this many steps, which is far quicker to test", 0, 10**18)
    tries: int = option(100, "Most tries after a rewind; they stop at the first that passes", 1, 100_000)
    replay_samples: int | None = option(None, "Keep the lessons of only this many tries; None keeps all", 1)
    prioritized: bool = option(False, "Sample those tries in proportion to their error, not uniformly")
    prove_after: int | None = option(None, "Flappy Bird: after this many steps, replay every death until proved", 0)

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
        """An end above the start means no decay, so that ``epsilon=0`` alone turns exploration off."""
        end = getattr(self, f"{name}_end")
        return end is not None and end < getattr(self, name)

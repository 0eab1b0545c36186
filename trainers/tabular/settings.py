"""Settings of `QLearning`, and its presets."""

from dataclasses import dataclass
from typing import Any, Literal

from pentathlon.options import Options, option


@dataclass(frozen=True)
class QLearningSettings(Options):
    gamma: float = option(0.99, "Discount", 0, 1)
    alpha: float = option(0.5, "Step size at first", 0, 1)
    alpha_end: float | None = option(0.01, "What the step size falls to; None keeps it constant", 0, 1)
    alpha_span: int | None = option(None, "Make the step size fall linearly, over this many ticks", 1, 10**18)
    epsilon: float = option(1.0, "Chance of a random action at first", 0, 1)
    epsilon_end: float | None = option(0.1, "What epsilon falls to; None keeps it constant", 0, 1)
    epsilon_span: int | None = option(None, "Make epsilon fall linearly, over this many ticks", 1, 10**18)
    clock: Literal["steps", "episodes"] = option("steps", "What the ticks of the two spans count")
    horizon: int | None = option(
        None, "Steps in all, for spans of 90%. With neither, rates fall with each state's visits", 1, 10**18
    )
    ties: Literal["random", "first"] = option("random", "Which of equally good actions to take in training")
    optimistic: bool = option(False, "Value an untried action as earning the best reward seen at every step")

    bins: int = option(10, "Equal bins along each axis of a Box, unless their widths are given", 1, 10**9)
    bin_widths: tuple[float, ...] | None = option(None, "The width of a bin along each axis", 1e-12)
    bin_low: tuple[float | None, ...] | None = option(None, "Clip each axis here, in place of its bound")
    bin_high: tuple[float | None, ...] | None = option(None, "Likewise above")
    gate: tuple[int, int, float] | None = option(None, "(i, j, x): axis i counts only while axis j is at most x")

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

    def needs(self) -> dict[str, tuple[bool, str]]:
        """For each setting that depends on others: whether it has an effect, and what it needs."""
        rewinds = self.rewind > 0, "rewind"
        sweeps = self.update != "step" or self.rewind > 0, "update='sweep' or 'ending', or rewind"
        return {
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

    def decays(self, name: str) -> bool:
        """An end above the start means no decay, so that ``epsilon=0`` alone turns exploration off."""
        end = getattr(self, f"{name}_end")
        return end is not None and end < getattr(self, name)


_BIRD: dict[str, Any] = {
    "gamma": 0.95,
    "alpha_end": None,
    "epsilon": 0.0,
    "epsilon_end": None,
    "ties": "first",
    "gate": (3, 0, 34),  # The next gap counts only once the bird is at the current pipe.
    "update": "ending",
    "sweep_length": 256,
}
FLAPPY = _BIRD | {
    "alpha": 1.0,
    "optimistic": True,
    "bin_widths": (4, 5, 1, 20),
    "bin_high": (140, None, None, None),
    "restart_every": 75_000,
    "rewind": 64,
    "resume_steps": 10_000,
}

_PLAIN = _BIRD | {
    "alpha": 0.7,
    "optimistic": True,
    "bin_widths": (10, 10, 1, 10),
    "update": "sweep",
    "sweep_length": 1_000_000,
    "blame_moves": 2,
    "blame_action": 1,
}
_SLOWING = {"clock": "episodes", "alpha_end": 0.1, "alpha_span": 20_000}

PRESETS: dict[str, dict[str, Any]] = {
    # The first four are the recipes of Anthony Li's FlapPyBird-Reinforcement-Learning.
    "plain": _PLAIN,
    "explore": _PLAIN | _SLOWING | {"epsilon": 0.1, "epsilon_end": 0.0, "epsilon_span": 10_000},
    "replay-naive": _PLAIN | {"rewind": 70},
    "replay": _PLAIN | _SLOWING | {"rewind": 70, "resume_score": 100_000, "tries": 50, "replay_samples": 5},
    "proof": _BIRD | {"alpha": 1.0, "bin_widths": (1, 1, 1, 20), "prove_after": 20_000_000},
}

"""The least that a contextual trainer explores, whatever its policy would choose.

A policy that trusts its model learns about each action only where that action already looks best. An action that
looked bad at first is then never corrected, and its predictions elsewhere are guesses. So every action keeps a chance
in every context: larger the less it seems to lose (inverse gap weighting, Abe and Long, 1999), and shrinking with the
square root of the steps. Gaps count in standard deviations of the reward, so its unit does not matter.
"""

import math
from dataclasses import dataclass

from pentathlon.kernel import Array, kernel
from pentathlon.options import Options, option

MAX_IMPORTANCE = 30.0
"""A step counts as 1 / propensity steps, up to this many, so that a fit stands for all contexts alike."""
LEAD_MEMORY = 500
"""Steps over which the usual lead is averaged. It is not trusted sooner."""
_UNCLEAR_LEAD, _STEEPNESS = 0.65, 12
"""Exploration rises towards its most, by this power, as the usual lead falls below this many deviations."""
_TRIES = 4.0
"""The actions share this many tries, times the square root of the steps, whatever they have paid."""


@dataclass(frozen=True)
class ExplorationSettings(Options):
    """The settings that all contextual trainers share."""

    min_exploration: float = option(
        0.001, "Strength of the forced exploration of actions that do not look best; 0 turns it off", 0
    )
    noisy_exploration: float = option(
        0.1, "The most that min_exploration rises to when reward noise hides the gaps between actions", 0
    )

    def strengths(self) -> tuple[float, float]:
        """The least and the greatest strength of forced exploration."""
        return self.min_exploration, max(self.min_exploration, self.noisy_exploration)


@kernel
def lead(means: Array) -> float:
    """How far the best action's predicted reward lies above the mean of the others."""
    best, total = means[0], 0.0
    for mean in means:
        best, total = max(best, mean), total + mean
    return float((best * len(means) - total) / max(len(means) - 1, 1))


@kernel
def least_chances(
    means: Array,
    tries: Array,
    step: float,
    deviation: float,
    usual_lead: float,
    strengths: tuple[float, float],
    out: Array,
) -> float:
    """Write the chance that each action gets before the policy is asked, and return the chance left to the policy.

    Args:
        means: Each action's predicted reward.
        tries: How often each action has been taken.
        step: The steps so far.
        deviation: The standard deviation of the rewards.
        usual_lead: The mean of `lead` over recent contexts.
        strengths: From `ExplorationSettings.strengths`.
        out: [action]
    """
    count, root, (strength, most) = len(means), math.sqrt(step + 1), strengths
    if strength == 0:
        out[:] = 0
        return 1.0
    best, second = -math.inf, -math.inf
    for mean in means:
        best, second = max(best, mean), max(second, min(best, mean))
    if step >= LEAD_MEMORY:
        # Where noise drowns the usual lead, exploring costs little and only like-for-like samples tell actions apart.
        strength = min(max((_UNCLEAR_LEAD / max(usual_lead / deviation, 1e-3)) ** _STEEPNESS, strength), most)
    steepness, left = root * (count - 1) / (strength * deviation), 1.0
    for action in range(count):
        gap = best - min(means[action], second)
        is_neglected = tries[action] * count < _TRIES * root or count == 1
        out[action] = 1 / (count + (0.0 if is_neglected else steepness * gap))
        left -= out[action]
    return max(left, 0.0)

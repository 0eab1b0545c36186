"""Correcting the predictions of a model that was shown a table's classes equally often.

An action's expected reward is the class probabilities times its column of the reward matrix, so the predictions give
the probabilities back. Bayes' rule moves those to the table's own class shares (Elkan, 2001, "The Foundations of
Cost-Sensitive Learning").
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pentathlon.envs import make_batch
from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.recipe import Recipe
from pentathlon.trainers.contextual.rewards import Tally

_TINY = 1e-12


def at_shares(expected: Array, rewards: Array, shares: Array) -> Array:
    """Expected rewards [row, action] under balanced draws, as they are under other class shares.

    Args:
        expected: [row, action]
        rewards: [class, action], whose rows must be affinely independent.
        shares: [class]
    """
    centre = rewards.mean(axis=0)
    inverse = np.linalg.pinv(rewards - centre, rcond=1e-10)
    chances = 1 / len(rewards) + (expected - centre) @ inverse
    # A bandit knows most about the action that it takes, so the least squares are bound to match that prediction.
    rows, best = np.arange(len(expected)), expected.argmax(axis=1)
    leverage = (inverse * (rewards - centre).T).sum(axis=1)[best]
    miss = (expected - chances @ rewards)[rows, best]
    chances += np.divide(miss, leverage, out=np.zeros(len(rows)), where=leverage > _TINY)[:, None] * inverse[best]
    chances = np.maximum(chances, _TINY) * shares
    return np.asarray(chances / chances.sum(axis=1, keepdims=True) @ rewards)


@dataclass
class ClassDraws:
    """How the classes of a table were drawn while a model trained on it."""

    recipe: Recipe | None = None
    """Of the latest table."""
    balanced: bool = False
    unbalanced: bool = False
    """Both are true after training on each kind of draw."""
    shares: Array | None = None
    """[class] of the latest table, if they are known without reading it again."""
    rewards: Array | None = None
    """[class, action], known together with `shares`."""

    def note(self, info: EnvInfo) -> None:
        """Record that the model trains on the environment of `info`."""
        if "encoding" in info.recipe.fitted_options:
            self._note_recipe(info.recipe)
            if isinstance(core := info.env.unwrapped, Simulation):
                self._note_table(core.problem)

    def _note_recipe(self, recipe: Recipe) -> None:
        balanced = bool((recipe.options or {}).get("balanced"))
        self.balanced, self.unbalanced = self.balanced or balanced, self.unbalanced or not balanced
        self.recipe, self.shares, self.rewards = recipe, None, None

    def _note_table(self, problem: Any) -> None:
        if self.balanced:
            self.shares, self.rewards = problem.class_shares, problem.constants.rewards

    def arrays(self) -> Arrays:
        """What a checkpoint holds."""
        kinds = {"kinds": np.array([self.balanced, self.unbalanced])} if self.balanced or self.unbalanced else {}
        if self.shares is None or self.rewards is None:
            return kinds
        return kinds | {"shares": self.shares, "rewards": self.rewards}

    @classmethod
    def restored(cls, saved: Arrays, recipe: Recipe, actions: int) -> Self:
        """From the `saved` result of `arrays`. Format 1 has none, and only its `recipe` tells how it was trained."""
        draws = cls()
        if "encoding" in recipe.fitted_options:
            draws._note_recipe(recipe)
        if "kinds" in saved:
            draws.balanced, draws.unbalanced = map(bool, saved["kinds"])
        if "shares" in saved:
            shares, rewards = draws.shares, draws.rewards = (
                saved["shares"].astype(float),
                saved["rewards"].astype(float),
            )
            are_shares = shares.ndim == 1 and (shares >= 0).all() and np.isclose(shares.sum(), 1)
            if not (are_shares and rewards.shape == (len(shares), actions) and np.isfinite(rewards).all()):
                raise CheckpointError("the checkpoint's class shares are damaged")
        return draws

    def corrected(self, expected: Array, tally: Tally, current: Recipe) -> Array:
        """The predictions `expected` [row, action] at the table's own class shares, or a ValueError.

        Args:
            expected: What the model predicts.
            tally: What the model has been paid.
            current: The recipe of the model's environment, which may say where its table has moved to.
        """
        if not self.balanced:
            return expected
        if self.unbalanced:
            raise _refusal("it was also trained on the table's own shares")
        if self.shares is None:
            self._read_table(current)
        assert self.shares is not None
        assert self.rewards is not None
        if np.ptp(self.shares) < _TINY:
            return expected
        paid = tally.seen[0]
        if paid["count"] and not all(np.isclose(self.rewards, paid[end]).any() for end in ("low", "high")):
            raise _refusal("it was paid other rewards than the table's, as by a wrapper")
        if np.linalg.matrix_rank(self.rewards[1:] - self.rewards[0]) < len(self.rewards) - 1:
            raise _refusal(f"the rewards of its actions do not tell the {len(self.rewards):,} classes apart")
        return at_shares(expected, self.rewards, self.shares)

    def _read_table(self, current: Recipe) -> None:
        recipe = current if self.recipe is None or current.layout == self.recipe.layout else self.recipe
        unknown, remedy = "its checkpoint does not hold the class shares, and its table", "restore that table, or "
        try:
            problem = make_batch(str(recipe.id), **recipe.env_kwargs(str(recipe.id), {})).problem
        except (OSError, ValueError) as error:
            raise _refusal(f"{unknown} cannot be read ({error})", remedy) from None
        if problem.layout != recipe.layout:
            raise _refusal(f"{unknown} has changed", remedy)
        self._note_table(problem)


def _refusal(cause: str, remedy: str = "") -> ValueError:
    return ValueError(
        "this model was shown every class equally often, so it overrates the rare ones, and its scores cannot be "
        f"corrected: {cause}. To score, {remedy}train a new model with balanced=False"
    )

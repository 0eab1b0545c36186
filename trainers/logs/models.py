"""What is learned from a log: each offer's reward and, where the log does not give it, each offer's propensity."""

import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.contextual.oracles import ORACLES
from pentathlon.trainers.contextual.stored_oracle import StoredOracle
from pentathlon.trainers.logs.log import Log, some_customers

LEAST_OUTCOMES = 20
"""An offer with fewer has no oracle."""
_MOST_CROSS_FITTED = 100_000
_LEAST_PROPENSITY = 0.02
"""Of an estimate, as a share of the uniform policy's."""


@dataclasses.dataclass(frozen=True)
class RewardModel:
    """An oracle for each offer that has enough outcomes."""

    oracles: dict[int, StoredOracle]
    counts: Array
    """[offer]: its outcomes."""
    mean: float
    deviation: float
    """Of all rewards; 1 if they are all the same."""

    @classmethod
    def fit(cls, log: Log, weights: Array, offers: int, oracle: str, rng: np.random.Generator) -> Self:
        """Fit an `oracle` of that name for each of the `offers`, on the rows of `log` whose `weights` are above 0."""
        used = weights > 0
        counts, oracles = np.bincount(log.actions[used], minlength=offers), {}
        for offer in np.flatnonzero(counts >= LEAST_OUTCOMES).tolist():
            rows = np.flatnonzero(used & (log.actions == offer))
            oracles[offer] = ORACLES[oracle](log.contexts.shape[1])
            oracles[offer].fit_groups(log.contexts[rows], log.rewards[rows], weights[rows], log.customers[rows], rng)
        return cls(oracles, counts, float(log.rewards[used].mean()), float(log.rewards[used].std()) or 1.0)

    def predict(self, contexts: Array) -> Array:
        """The rewards [row, offer]. An offer with no oracle gets the mean of all."""
        predicted = np.full((len(contexts), len(self.counts)), self.mean)
        for offer, oracle in self.oracles.items():
            predicted[:, offer] = oracle.predict(contexts)
        return predicted

    def with_offers(self, offers: int) -> Self:
        """The same model among more `offers`."""
        return dataclasses.replace(self, counts=np.pad(self.counts, (0, offers - len(self.counts))))

    def arrays(self) -> Arrays:
        arrays = {"counts": self.counts, "moments": np.array([self.mean, self.deviation])}
        for offer, oracle in self.oracles.items():
            arrays |= nest(f"oracle_{offer}", oracle.arrays)
        return arrays

    @classmethod
    def restored(cls, saved: Arrays, oracle: str, size: int) -> Self:
        """From the `saved` result of `arrays`, for contexts of `size` features."""
        oracles = {offer: ORACLES[oracle](size) for offer in np.flatnonzero(saved["counts"] >= LEAST_OUTCOMES).tolist()}
        for offer, own in oracles.items():
            own.restore(under(f"oracle_{offer}", saved))
        return cls(oracles, saved["counts"], *map(float, saved["moments"]))


def _halves(log: Log, rng: np.random.Generator) -> Iterator[tuple[Log, Array]]:
    """For each half of the customers: rows of the other half to learn from, and the mark of its own rows."""
    half = some_customers(log.customers, 0.5, rng)
    for own in (half, ~half):
        yield log.take(rng.permutation(np.flatnonzero(~own))[:_MOST_CROSS_FITTED]), own


def cross_fitted_rewards(log: Log, offers: int, oracle: str, rng: np.random.Generator) -> Array:
    """Rewards [row, offer], each predicted by a model that never saw the row's customer."""
    predicted = np.empty((len(log.actions), offers))
    for others, own in _halves(log, rng):
        predicted[own] = RewardModel.fit(others, others.importances(), offers, oracle, rng).predict(log.contexts[own])
    return predicted


def with_estimated_propensities(log: Log, rng: np.random.Generator) -> Log:
    """The `log` with propensities from its features, each by a model that never saw the row's customer."""
    offers, places = np.unique(log.actions, return_inverse=True)
    chances = np.empty((len(places), len(offers)))
    for others, own in _halves(log, rng):
        for place, offer in enumerate(offers):
            oracle, took = ORACLES["auto"](log.contexts.shape[1]), (others.actions == offer).astype(float)
            oracle.fit_groups(others.contexts, took, np.ones(len(took)), others.customers, rng)
            chances[own, place] = np.maximum(oracle.predict(log.contexts[own]), _LEAST_PROPENSITY / len(offers))
    return log._replace(propensities=chances[np.arange(len(places)), places] / chances.sum(axis=1))

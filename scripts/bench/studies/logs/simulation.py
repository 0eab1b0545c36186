"""Made-up customers whose chance of staying under each offer is known, and logs of offers to them."""

import numpy as np
import pandas as pd

from pentathlon.kernel import Array

OFFERS = ["call", "discount", "none", "gift"]
"""The last is never in a log."""
COLUMNS = {"action": "offer", "reward": "kept", "propensity": "p", "id": "customer"}


def customers(rng: np.random.Generator, count: int, features: int = 5, first: int = 0) -> pd.DataFrame:
    table = pd.DataFrame(rng.normal(size=(count, features)).round(3), columns=[f"x{n}" for n in range(features)])
    return table.assign(customer=np.arange(first, first + count))


def chances_of_staying(table: pd.DataFrame, loyalty: Array | float = 0.0) -> Array:
    """[row, offer]. `loyalty` is what no feature shows."""
    x0, x1, x2, x3 = (table[f"x{n}"].to_numpy() for n in range(4))
    effects = np.stack([0.9 * x2 - 0.2, 1.5 * (x1 > 0) - 0.7, 0 * x0, 2.0 * (x3 > 0.3) - 0.6], axis=1)
    return np.asarray(1 / (1 + np.exp(-(0.8 * x0 - 0.5 * np.abs(x1) + loyalty)[:, None] - effects)))


def drawn(rng: np.random.Generator, chances: Array) -> tuple[Array, Array]:
    """An action for each row of `chances`, and its propensity."""
    actions = (chances.cumsum(axis=1) > rng.random((len(chances), 1))).argmax(axis=1)
    return actions, chances[np.arange(len(actions)), actions]


def skewed(scores: Array) -> Array:
    """A logging policy that follows the softmax of `scores` [row, action] four times in five."""
    odds = np.exp(scores)
    return np.asarray(0.8 * odds / odds.sum(axis=1, keepdims=True) + 0.2 / scores.shape[1])


def simulated_log(
    rng: np.random.Generator, rows: int, is_skewed: bool = False, repeats: int = 1, features: int = 5
) -> pd.DataFrame:
    """Each customer has `repeats` rows. If that is more than one, they also differ in `hidden_loyalty`."""
    table = customers(rng, count := rows // repeats, features)
    loyalty = hidden_loyalty(rng, count, repeats).repeat(repeats)
    table = table.loc[table.index.repeat(repeats)].reset_index(drop=True)
    scores = 1.5 * table[["x0", "x2", "x1"]].to_numpy() + [0, 0, 1]
    actions, propensities = drawn(rng, skewed(scores * is_skewed))
    kept = rng.random(len(table)) < chances_of_staying(table, loyalty)[np.arange(len(table)), actions]
    return table.assign(offer=np.array(OFFERS)[actions], kept=kept.astype(int), p=propensities)


def hidden_loyalty(rng: np.random.Generator, count: int, repeats: int) -> Array:
    return rng.normal(0, 2.0 * (repeats > 1), count)


def of_offers(chances: Array, offers: "pd.Series[str]") -> Array:
    """Each row's entry of `chances` [row, offer] for its own of the `offers`."""
    return np.asarray(chances[np.arange(len(chances)), pd.Index(OFFERS).get_indexer(pd.Index(offers))])

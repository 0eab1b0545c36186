"""From predicted values to the chance of each offer under a cap, and from those chances to offers.

The cap is met twice. The chances of capped offers sum to no more than it. Then they are drawn together, so that the
count never passes it though each customer's chance is exactly as stated.
"""

from collections.abc import Sequence

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.contextual.parts import inverse_gap
from pentathlon.trainers.logs.models import RewardModel
from pentathlon.trainers.logs.terms import Terms

_STEP = 2**36
_EXPLORED_PLACES = 0.1
"""The greatest share of a full cap that goes to customers who would not otherwise get a place."""


def offer_chances(
    model: RewardModel, predicted: Array, allowed: Array, offers: Sequence[str], terms: Terms, explores: bool
) -> Array:
    """The policy's chances [row, offer].

    Args:
        model: It tells how much is known of each offer.
        predicted: The model's rewards [row, offer].
        allowed: Whether each row may get each offer.
        offers: Their names.
        terms: The costs, the cap and `gamma`.
        explores: If false, only the best offers have a chance.
    """
    values, known = predicted - terms.costs(offers), np.zeros(len(offers), np.bool_)
    known[list(model.oracles)] = True
    if not known.all():  # An offer with no oracle is never the best. Exploration gives it an equal share.
        values[:, ~known] = values.min() - model.deviation
    if explores and not terms.gamma:  # Or else a cap would still favour some customers.
        values[:] = 0
    steepness = terms.gamma * len(offers) * np.sqrt(model.counts) * known / model.deviation
    return chances_under(np.where(allowed, values, -np.inf), steepness if explores else None, offers, terms)


def chances_under(values: Array, steepness: Array | None, offers: Sequence[str], terms: Terms) -> Array:
    """Chances [row, offer] by inverse gap weighting, under the cap of `terms`.

    Args:
        values: [row, offer], and minus infinity where the offer is not allowed.
        steepness: [offer], or None to be greedy. A gap counts by the less steep of its two offers.
        offers: Their names.
        terms: They give the cap.
    """
    steep = np.full(len(offers), np.inf) if steepness is None else steepness

    def within(own: Array) -> tuple[Array, Array, Array]:
        """The chances; each row's best value; and that offer's steepness."""
        of_best = steep[best := own.argmax(axis=1)]
        return inverse_gap(own, np.minimum(steep, of_best[:, None])), own[np.arange(len(own)), best], of_best

    if terms.cap is None:
        return within(values)[0]
    is_capped = np.isin(offers, terms.capped)
    capped, best_capped, steep_capped = within(np.where(is_capped, values, -np.inf))
    free, best_free, steep_free = within(np.where(is_capped, -np.inf, values))
    gains = np.subtract(best_capped, best_free, out=np.full(len(values), -np.inf), where=best_capped > -np.inf)
    placed = _chances_of_a_place(gains, np.minimum(steep_capped, steep_free), terms.places(len(values)))[:, None]
    return np.asarray(placed * capped + (1 - placed) * free)


def _chances_of_a_place(gains: Array, steepness: Array, places: int) -> Array:
    """The places go to the customers with the greatest `gains`, and exploration then moves some chance to others."""
    forced, is_open = gains == np.inf, np.isfinite(gains)
    if (left := places - forced.sum()) < 0:
        raise ValueError(
            f"the cap is {places:,} customers, but {forced.sum():,} can get only a capped offer: "
            "leave an offer out of capped that everyone may get, such as no offer"
        )
    chances, gains, steepness = forced.astype(float), gains[is_open], steepness[is_open]
    if left and len(gains):
        ranked = np.append(-np.sort(-gains), -np.inf)
        price = ranked[left - 1 : left + 1].mean() if left < len(gains) and ranked[left] > 0 else 0.0
        is_tied = (gains == price) & (price > 0)
        greedy = (gains > price) + is_tied * (left - (gains > price).sum()) / max(is_tied.sum(), 1)
        two_sides = np.stack([gains, np.full(len(gains), price)], axis=1)
        wanted = inverse_gap(two_sides, np.stack([steepness] * 2, axis=1))[:, 0]
        wanted = np.where(np.isinf(steepness), greedy, wanted)
        if price > 0 or wanted.sum() > left:
            less, more = np.maximum(greedy - wanted, 0), np.maximum(wanted - greedy, 0)
            given = min(less.sum(), more.sum(), _EXPLORED_PLACES * left)
            taken = min(more.sum(), given + max(left - greedy.sum(), 0))
            wanted = greedy - less * (given / (less.sum() or 1)) + more * (taken / (more.sum() or 1))
        chances[is_open] = wanted
    return np.asarray(chances)


def draw(chances: Array, is_capped: Array, places: int, rng: np.random.Generator) -> Array:
    """An offer for each row of `chances`, of which at most `places` are among those that `is_capped` [offer] marks.

    This is systematic sampling (Madow, 1949). The customers' chances of a capped offer are laid end to end in a random
    order, and a comb with a tooth at every whole step is dropped on them.
    """
    if is_capped.any():
        order, placed = rng.permutation(len(chances)), np.zeros(len(chances), np.bool_)
        # In whole numbers, so that rounding never turns a certainty into a chance.
        lengths = (chances[:, is_capped].sum(axis=1) / chances.sum(axis=1) * _STEP).round().astype(np.int64)
        ends = np.minimum(lengths[order].cumsum(), places * _STEP)
        placed[order] = np.diff((ends + rng.integers(_STEP)) // _STEP, prepend=0) > 0
        chances = chances * (is_capped == placed[:, None])
    totals = chances.cumsum(axis=1)
    return np.asarray((totals > rng.random((len(totals), 1)) * totals[:, -1:]).argmax(axis=1))

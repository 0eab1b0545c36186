"""Exact values of Blackjack-v1 (an infinite deck, Sutton and Barto's rule for naturals), by dynamic programming."""

import functools

CARDS = {card: (4 if card == 10 else 1) / 13 for card in range(1, 11)}


def shown(total, has_ace):
    """A hand's best sum, and whether an ace counts 11 in it. `total` counts each ace as 1."""
    usable = has_ace and total + 10 <= 21
    return total + 10 * usable, int(usable)


@functools.cache
def payoff(player, total, has_ace):
    """Of sticking on the sum `player`, against a dealer who goes on from this hand."""
    dealer = shown(total, has_ace)[0]
    if dealer < 17:
        return sum(chance * payoff(player, total + card, has_ace or card == 1) for card, chance in CARDS.items())
    return 1 if dealer > 21 else (player > dealer) - (player < dealer)


def expected_return(policy=None):
    """Of `policy(observation) -> action`, or with None of the optimal policy."""

    @functools.cache
    def value(total, has_ace, upcard, natural):
        if total > 21:
            return -1
        player, usable = shown(total, has_ace)
        stick = 1 - CARDS.get({1: 10, 10: 1}.get(upcard), 0) if natural else payoff(player, upcard, upcard == 1)
        hit = sum(chance * value(total + card, has_ace or card == 1, upcard, False) for card, chance in CARDS.items())
        return max(stick, hit) if policy is None else (stick, hit)[policy((player, upcard, usable))]

    return sum(
        CARDS[one] * CARDS[two] * CARDS[upcard] * value(one + two, 1 in (one, two), upcard, {one, two} == {1, 10})
        for one in CARDS
        for two in CARDS
        for upcard in CARDS
    )

"""Games between any players, and who won them."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from pentathlon.envs.adapters.loops import NO_LIMIT, game_episodes
from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.envs.contest.config import ContestConfig
from pentathlon.envs.contest.env import CandyContest
from pentathlon.envs.contest.players import Player
from pentathlon.envs.contest.rules import RULES, Hall
from pentathlon.envs.policy import GamePolicy, Policy, plays_deterministically, seeded
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import whole_number
from pentathlon.streams import checked_seed, derive, random_bits

MOST_AT_ONCE = 50
_, _step, _observe, _ = game_episodes(RULES)


def match(players: Sequence[Policy | GamePolicy], games: int = 100, *, seed: int = 0, **options: Any) -> Array:
    """Play some games of `CandyContest-v0`. Two of our own players meet in a compiled loop.

    Args:
        players: One for each seat: a scripted player, a trained model, or anything with a `predict` like
            Stable-Baselines3's. That is given a batch of observations, with `state` and `episode_start`.
        games: How many to play.
        seed: Fixes the machines, the draws and the players' random choices.
        **options: The game's options.

    Returns:
        The candy that each player gathered, with shape (games, players).
    """
    config = ContestConfig.from_mapping({"n_players": len(players), **options})
    if config.n_players != len(players):
        raise ValueError(f"n_players is {config.n_players}, but there are {len(players)} players")
    games, seed = whole_number("games", games, 1), derive(checked_seed(seed), "evaluation")
    seated = [_seated(player, f"player_{seat}", config) for seat, player in enumerate(players)]
    play = _play_compiled if len(seated) == 2 and all(map(_is_ours, seated)) else _play_from_python
    candy = []
    with seeded(seated, seed):
        for first in range(0, games, MOST_AT_ONCE):
            batch = ProblemVectorEnv(CandyContest, min(MOST_AT_ONCE, games - first), **vars(config))
            play(batch, batch.reset(seed=seed + first)[0], seated)
            candy.append(batch.states["wins"][:, : len(seated)].sum(axis=2, dtype=np.int64))
    return np.concatenate(candy)


def win_shares(candy: Array) -> Array:
    """From the `candy` of `match`: 1 for each game's winner and 0 for the others. Players who tie share the 1."""
    is_best = candy == candy.max(axis=1, keepdims=True)
    return np.asarray(is_best / is_best.sum(axis=1, keepdims=True))


def _seated(player: Any, agent: str, config: ContestConfig) -> Any:
    policy = player.policy(agent) if isinstance(player, GamePolicy) else player
    if isinstance(policy, type) or not isinstance(policy, Policy):
        raise ValueError(f"{agent} must be an object with a predict method, not {player!r:.80}")
    return policy.adapted_to(config) if isinstance(policy, Player) else policy


def _is_ours(player: Policy) -> bool:
    """A subclass's own `predict` is never bypassed."""
    return getattr(player.predict, "__func__", None) is Player.predict


def _play_from_python(batch: ProblemVectorEnv, observations: Array, players: list[Any]) -> None:
    states: list[Any] = [None] * len(players)
    for move in range(batch.problem.config.max_cycles):
        actions = []
        for seat, player in enumerate(players):
            chosen, states[seat] = player.predict(
                observations[:, seat].copy(),  # A view's base would hold the rivals' wins.
                state=states[seat],
                episode_start=np.full(batch.num_envs, move == 0),
                deterministic=plays_deterministically(player),
            )
            if np.shape(chosen) != (batch.num_envs,):
                wanted = f"a machine for each of its {batch.num_envs} observations"
                raise ValueError(f"the predict of player_{seat} must return {wanted}, not {chosen!r:.80}")
            actions.append(chosen)
        observations = batch.step(np.stack(actions, axis=1))[0]


def _play_compiled(batch: ProblemVectorEnv, observations: Array, players: list[Any]) -> None:
    hall: Any = batch.problem.constants
    seats = [(one.new_records(1, hall.n_machines), one.strategy, one.prediction_stream) for one in players]
    duel, actions, rewards = _duel(*(type(one).choose for one in players)), np.zeros(2, np.int64), np.zeros(2)
    for contest, own in zip(batch.states, observations, strict=True):
        duel(contest, hall, *seats, (own, actions, rewards))


@functools.cache
def _duel(choose_first: Callable[..., int], choose_second: Callable[..., int]) -> Callable[..., None]:
    @kernel
    def duel(contest: Record, hall: Hall, first: Any, second: Any, arrays: tuple[Array, ...]) -> None:
        observations, actions, rewards = arrays
        (first_records, first_strategy, first_stream), (second_records, second_strategy, second_stream) = first, second
        first_records[0].rng, second_records[0].rng = random_bits(first_stream[0]), random_bits(second_stream[0])
        while not contest.ended:
            actions[0] = choose_first(first_records[0], first_strategy, observations[0], hall.n_machines, hall.decay)
            actions[1] = choose_second(second_records[0], second_strategy, observations[1], hall.n_machines, hall.decay)
            _step(contest, hall, actions, rewards, NO_LIMIT)
            _observe(contest, hall, observations)

    return duel

"""Offline tools: how unlike two agents' worlds are, and how well a set of features tells that."""

import itertools
from typing import Any, NamedTuple

import numpy as np

from pentathlon.envs import make_batch
from pentathlon.envs.load_balancing.policies import GridPolicy
from pentathlon.envs.load_balancing.rules import DIRECTIONS, N_ACTIONS, OWN_PROCESSING, OWN_ROUTING
from pentathlon.kernel import Array, kernel
from pentathlon.streams import derive
from pentathlon.trainers.colearning import context
from pentathlon.trainers.colearning.learner import DIGITS, N_STATES, REPORT, state_of

LEAST_SAMPLES, PRIOR_COUNT, LEAST_VARIANCE = 5, 0.5, 1e-5


class Moves(NamedTuple):
    """One agent's decisions. States are numbered as the learners number them."""

    states: Array
    actions: Array
    rewards: Array
    next_states: Array


class Recording(NamedTuple):
    """What `record` returns."""

    moves: list[Moves]
    """Each agent's decisions."""
    features: dict[str, Array]
    """The "domain" and the "experience" features over the whole recording, each with shape (agents, 9)."""


@kernel
def _states_of(observations: Array, states: Array) -> None:
    for agent in range(len(states)):
        states[agent] = state_of(observations[agent], True)


def record(policy: GridPolicy, steps: int = 5000, seed: int = 0, **options: Any) -> Recording:
    """Let a policy play one episode without learning, and record what each agent does.

    Args:
        policy: A `CoLearning` model or a `ReferencePolicy`.
        steps: The episode's length.
        seed: Fixes the tasks that arrive.
        **options: Options of `LoadBalancing-v0`, such as the `size` that the policy is for. It serves for a
            model of `LoadBalancing-v1` too, as the rules are the same.

    Returns:
        Each agent's decisions and features.
    """
    env = make_batch("LoadBalancing-v0", **{**options, "max_cycles": steps, "obs_type": "lengths"})
    observations, info = env.reset(seed=derive(seed, "evaluation"))
    agents = len(env.agents)
    if agents != len(policy.neighbours):
        raise ValueError(f"the policy is for {len(policy.neighbours)} agents, not for {agents}: pass its size=")
    states, reports = np.zeros((steps + 1, agents), np.int64), np.zeros((steps, agents), REPORT)
    busy, loads = np.zeros((steps, agents), np.bool_), np.zeros(agents)
    _states_of(observations[0], states[0])
    for step in range(steps):
        busy[step] = observations[0, :, OWN_ROUTING] > 0
        loads += observations[0, :, OWN_PROCESSING] + observations[0, :, OWN_ROUTING]
        actions = policy._act(np.arange(agents), observations[0], False)[None]  # It takes lengths on any id.
        actions *= np.take_along_axis(info["action_mask"], actions[..., None], axis=2)[..., 0]
        observations, rewards, _, _, info = env.step(actions)
        reports["action"][step], reports["reward"][step] = actions[0], rewards[0]
        _states_of(observations[0], states[step + 1])
    reports["state"] = states[:-1]

    moves = []
    for agent in range(agents):
        own = reports[busy[:, agent], agent]
        moves.append(Moves(own["state"], own["action"], own["reward"], states[1:, agent][busy[:, agent]]))
    busy_first = np.take_along_axis(reports, np.argsort(~busy, axis=0, kind="stable"), axis=0).T.copy()
    nodes = env.states[0]["nodes"][:agents]
    domain = context.domain_features(
        policy.neighbours, nodes["arrivals"] / steps, nodes["received"] / steps, loads / steps
    )
    return Recording(
        moves, {"domain": domain, "experience": context.experience_features(busy_first, busy.sum(axis=0), steps)}
    )


class _Model(NamedTuple):
    """For each state and action: a Gaussian reward, and the chances of each value of each next digit."""

    samples: Array
    mean: Array
    variance: Array
    following: Array


def _estimate(moves: Moves) -> _Model:
    pairs, size = moves.states.astype(np.int64) * N_ACTIONS + moves.actions, N_STATES * N_ACTIONS
    samples, rewards = np.bincount(pairs, minlength=size), moves.rewards.astype(np.float64)
    mean, mean_square = (np.bincount(pairs, rewards**power, size) / np.maximum(samples, 1) for power in (1, 2))
    following = np.zeros((size, len(DIGITS), max(DIGITS)))
    for digit, values in enumerate(np.unravel_index(moves.next_states, DIGITS)):
        following[:, digit, : DIGITS[digit]] = PRIOR_COUNT
        np.add.at(following[:, digit], (pairs, values), 1)
    following = np.maximum(following / following.sum(axis=2, keepdims=True), 1e-300)
    return _Model(samples, mean, np.maximum(mean_square - mean**2, LEAST_VARIANCE), following)


def _relabellings() -> list[tuple[Array, list[int]]]:
    """For each way to rename the four directions: where each pair goes, and where each digit goes."""
    pairs, found = np.arange(N_STATES * N_ACTIONS).reshape(*DIGITS, N_ACTIONS), []
    for order in itertools.permutations(range(1, DIRECTIONS + 1)):
        renamed = [0, *order]
        found.append((pairs.transpose(*renamed, len(DIGITS))[..., renamed].ravel(), renamed))
    return found


_RELABELLINGS = _relabellings()


def _divergence(one: _Model, other: _Model, weight: float) -> float:
    least, known = 1.0, np.flatnonzero(one.samples >= LEAST_SAMPLES)
    for pairs, digits in _RELABELLINGS:
        ours = known[other.samples[pairs[known]] >= LEAST_SAMPLES]
        if not ours.size:
            continue
        theirs = pairs[ours]
        variances, gap = (one.variance[ours], other.variance[theirs]), (one.mean[ours] - other.mean[theirs]) ** 2
        rewards = (variances[0] + gap) / (2 * variances[1]) + (variances[1] + gap) / (2 * variances[0]) - 1
        p, q = one.following[ours], other.following[theirs][:, digits]
        transitions = ((p - q) * np.log(p / q)).sum(axis=(1, 2))
        shared = np.minimum(one.samples[ours], other.samples[theirs])
        apart = 1 - np.exp(-np.average([rewards, transitions], axis=1, weights=shared))
        least = min(least, float(weight * apart[0] + (1 - weight) * apart[1]))
    return least


def model_divergence(one: Moves, other: Moves, weight: float = 0.5) -> float:
    """How much two agents' rewards and transitions differ, under the renaming of neighbours that matches them best.

    It is ``weight (1 - exp(-D_R)) + (1 - weight) (1 - exp(-D_S))``. D_R and D_S are the symmetric Kullback-Leibler
    divergences of rewards and of next states, averaged over the states and actions that both agents have sampled.

    Args:
        one: An agent's entry in `Recording.moves`.
        other: Another agent's entry.
        weight: The share of the rewards in the result, from 0 to 1.

    Returns:
        From 0 for agents that are alike to 1. Agents with no state and action in common get 1.
    """
    if not 0 <= weight <= 1:
        raise ValueError(f"weight must be from 0 to 1, not {weight}")
    return _divergence(_estimate(one), _estimate(other), weight)


def fidelity(features: Array, moves: list[Moves], weight: float = 0.5, pairs: int = 300, seed: int = 0) -> float:
    """How well the distance between two agents' features predicts their `model_divergence`.

    Args:
        features: An array of shape (agents, features), such as ``recording.features["domain"]``.
        moves: `Recording.moves`.
        weight: As in `model_divergence`.
        pairs: The number of random pairs of agents to compare.
        seed: Fixes the choice of pairs.

    Returns:
        Pearson's correlation between distance and divergence, from -1 to 1.
    """
    generator, contexts = np.random.default_rng(seed), context.standardised(features)
    active = [agent for agent, own in enumerate(moves) if len(own.states) >= LEAST_SAMPLES]
    drawn = [generator.choice(active, 2, replace=False) for _ in range(pairs)]
    divergences = [model_divergence(moves[one], moves[other], weight) for one, other in drawn]
    return float(
        np.corrcoef(divergences, [np.linalg.norm(contexts[one] - contexts[other]) for one, other in drawn])[0, 1]
    )

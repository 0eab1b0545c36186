"""What a supervisor knows of each subordinate's circumstances, and how it picks partners by that."""

import math

import numpy as np

from pentathlon.envs.load_balancing.queues import NONE
from pentathlon.envs.load_balancing.rules import DIRECTIONS, PROCESS
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import normal, shuffle, uniform
from pentathlon.trainers.colearning.learner import DIGITS

FEATURES = 9
BUSY_SHARE, KEPT_SHARE, MEAN_REWARD, REWARD_DEVIATION = range(len(DIGITS), FEATURES)
CLUSTER_SIZE, ROUNDS, TEMPERATURE, DRAWS = 30, 10, 0.5, 30
MOST_CLUSTERED, PART_SIZE = 1024, 4 * CLUSTER_SIZE


def domain_features(neighbours: Array, arrivals: Array, received: Array, loads: Array) -> Array:
    """For each agent: its neighbours' new and received tasks a step, and the log ratio of its load to theirs."""
    exists = neighbours != NONE
    around = (loads[neighbours] * exists).sum(axis=1) / np.maximum(exists.sum(axis=1), 1)
    return np.column_stack(
        [arrivals[neighbours] * exists, received[neighbours] * exists, np.log1p(loads) - np.log1p(around)]
    )


@kernel(allocates=True)
def experience_features(reports: Array, n_reports: Array, steps: int) -> Array:
    """From an agent's reports alone: the mean of each digit of its state, and four statistics of its decisions."""
    features = np.zeros((len(reports), FEATURES))
    for agent in range(len(reports)):
        own, count = features[agent], max(n_reports[agent], 1)
        kept, mean, mean_square = 0.0, 0.0, 0.0
        for report in reports[agent, : n_reports[agent]]:
            state = report.state
            for digit in range(DIRECTIONS, -1, -1):
                own[digit] += state % DIGITS[digit] / count
                state //= DIGITS[digit]
            kept += (report.action == PROCESS) / count
            mean, mean_square = mean + report.reward / count, mean_square + report.reward**2 / count
        own[BUSY_SHARE], own[KEPT_SHARE] = n_reports[agent] / steps, kept
        own[MEAN_REWARD], own[REWARD_DEVIATION] = mean, math.sqrt(max(mean_square - mean**2, 0))
    return features


@kernel
def add_noise(stream: Record, features: Array, deviation: float) -> None:
    for agent in range(len(features)):
        for feature in range(FEATURES):
            features[agent, feature] += deviation * normal(stream)


def standardised(features: Array) -> Array:
    deviations = features.std(axis=0)
    return np.asarray(features / np.where(deviations > 1e-12, deviations, np.inf))


@kernel
def squared_distance(one: Array, other: Array) -> float:
    total = 0.0
    for feature in range(FEATURES):
        total += (one[feature] - other[feature]) ** 2
    return total


def parts_of(contexts: Array) -> list[Array]:
    """The rows of `contexts` to cluster together.

    Clustering takes time in the square of their number. So more than MOST_CLUSTERED are first halved again and again
    at the median of the feature that varies most, as in a k-d tree.
    """
    parts = [np.arange(len(contexts))]
    while len(contexts) > MOST_CLUSTERED and len(parts[0]) > PART_SIZE:
        ordered = (rows[contexts[rows, contexts[rows].var(axis=0).argmax()].argsort(kind="stable")] for rows in parts)
        parts = [half for rows in ordered for half in np.array_split(rows, 2)]
    return parts


@kernel(allocates=True)
def clusters(stream: Record, contexts: Array) -> Array:
    """Each context's cluster, by k-means from random members."""
    count = max(1, round(len(contexts) / CLUSTER_SIZE))
    labels, order = np.zeros(len(contexts), np.int64), np.arange(len(contexts))
    shuffle(stream, order, count)
    centres = contexts[order[:count]]
    for _ in range(ROUNDS if count > 1 else 0):
        sums, sizes, moved = np.zeros_like(centres), np.zeros(count), False
        for member in range(len(contexts)):
            nearest, least = 0, math.inf
            for cluster in range(count):
                distance = squared_distance(contexts[member], centres[cluster])
                if distance < least:
                    nearest, least = cluster, distance
            moved |= labels[member] != nearest
            labels[member] = nearest
            sizes[nearest] += 1
            for feature in range(FEATURES):
                sums[nearest, feature] += contexts[member, feature]
        if not moved:
            break
        for cluster in range(count):
            for feature in range(FEATURES if sizes[cluster] else 0):
                centres[cluster, feature] = sums[cluster, feature] / sizes[cluster]
    return labels


@kernel
def draw_partners(stream: Record, contexts: Array, receiver: int, chosen: Array) -> None:
    """Mark each cluster mate with chance 1 - (1 - p)³⁰, where p is the softmax of the negated distances."""
    total = 0.0
    for mate in range(len(contexts)):
        distance = math.sqrt(squared_distance(contexts[receiver], contexts[mate]))
        chosen[mate] = (mate != receiver) * math.exp(-distance / TEMPERATURE)
        total += chosen[mate]
    for mate in range(len(contexts)):
        chosen[mate] = uniform(stream) < 1 - (1 - chosen[mate] / total) ** DRAWS

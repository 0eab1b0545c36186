"""The opponents that stand in for a role during self-play."""

import copy
import itertools

import numpy as np

from pentathlon.kernel import Array
from pentathlon.streams import below, uniform
from pentathlon.trainers.common.checkpoint import Arrays, fill, nest, under
from pentathlon.trainers.deep.learner import Learner
from pentathlon.trainers.deep.weights import load_weights, weights


class OpponentPool:
    """Snapshots of a role, and best responses. One at a time plays some of the learner's `rows`.

    The snapshots are a uniform sample, of at most `capacity`, of all that were taken.
    """

    def __init__(self, learner: Learner, rows: slice, capacity: int) -> None:
        self.learner, self.rows, self.capacity = learner, rows, capacity
        self.policy = copy.deepcopy(learner.policy)
        self.states = learner.states[rows].copy()
        self.learns = np.ones(len(learner.states), np.bool_)
        """False in the rows that the pool plays."""
        self.snapshots: list[Arrays] = []
        self.best_responses: list[Arrays] = []

    def stand_in(self, obs: Array, masks: Array | None, actions: Array) -> None:
        inputs, masks = (
            self.policy.inputs.encode(obs[self.rows], self.states),
            masks if masks is None else masks[self.rows],
        )
        own, self.states, _, _ = self.policy.act(inputs, self.states, masks, self.learner.stream, self.policy.chance)
        np.copyto(actions[self.rows], own, where=~self.learns[self.rows])

    def renew(self, taken: int) -> None:
        """Offer the pool its `taken`-th snapshot, and draw who plays next: half of the time, a best response."""
        stream = self.learner.stream[0]
        index = len(self.snapshots) if len(self.snapshots) < self.capacity else below(stream, max(taken, self.capacity))
        if index < self.capacity:
            self.snapshots[index : index + 1] = [copy.deepcopy(weights(self.learner.online))]
        among = self.best_responses if self.best_responses and uniform(stream) < 0.5 else self.snapshots
        load_weights(self.policy.network, among[below(stream, len(among))])

    def arrays(self) -> Arrays:
        arrays = nest("playing", weights(self.policy.network)) | {"states": self.states, "learns": self.learns}
        for kind, members in (("pool", self.snapshots), ("best_responses", self.best_responses)):
            for index, member in enumerate(members):
                arrays |= nest(f"{kind}/{index}", member)
        return arrays

    def restore(self, saved: Arrays) -> None:
        self.snapshots, self.best_responses = (
            _members("pool", saved)[: self.capacity],
            _members("best_responses", saved),
        )
        playing = under("playing", saved) or weights(self.learner.online)
        for member in (*self.snapshots, *self.best_responses, playing):
            load_weights(self.policy.network, member)  # The last one stays. A misshapen one is refused now.
        if "states" in saved and (len(saved["states"]), len(saved["learns"])) == (len(self.states), len(self.learns)):
            self.policy.restore_states(self.states, saved["states"])
            fill({"learns": self.learns}, saved)


def _members(kind: str, saved: Arrays) -> list[Arrays]:
    return list(itertools.takewhile(len, (under(f"{kind}/{index}", saved) for index in itertools.count())))

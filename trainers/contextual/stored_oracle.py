"""The base of the built-in oracles."""

import numpy as np

from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, fill


class StoredOracle:
    """An oracle whose whole state is in `arrays`, so that a checkpoint holds it without a pickle."""

    arrays: Arrays

    def fit(self, contexts: Array, rewards: Array, importances: Array, generator: np.random.Generator) -> None:
        """`importances` are capped inverse propensities, by which an oracle may weigh its steps."""
        raise NotImplementedError

    def fit_groups(
        self, contexts: Array, rewards: Array, importances: Array, groups: Array, generator: np.random.Generator
    ) -> None:
        """As `fit`. An oracle that validates keeps the rows of each of the `groups` [step] on one side."""
        self.fit(contexts, rewards, importances, generator)

    def predict(self, contexts: Array) -> Array:
        raise NotImplementedError

    def restore(self, saved: Arrays) -> None:
        fill(self.arrays, saved)

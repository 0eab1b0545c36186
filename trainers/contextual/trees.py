"""scikit-learn's histogram gradient boosting, kept as arrays of complete binary trees that a kernel walks."""

from typing import Any, NamedTuple

import numpy as np

from pentathlon.kernel import Array, kernel

DEPTH = 6
NODE = np.dtype([("feature", np.uint32), ("threshold", np.float32)])
TREE = np.dtype([("nodes", NODE, (2**DEPTH,)), ("leaves", np.float64, (2**DEPTH,))])
"""The root is node 1, and node n leads to 2n and 2n + 1. A branch that ends early is padded to the full depth."""
_BINS, _BINNED_ROWS, _BLOCK = 128, 20_000, 64
_LEAVES, _LEAST_LEAF, _PATIENCE = 12, 5, 8
_RATE, _MOST_TREES = 0.2, 100


class Sample(NamedTuple):
    """Rows to fit on or to validate with. `targets` are 0 or 1 under the logistic link, and otherwise standardised."""

    inputs: Array
    targets: Array
    weights: Array

    def take(self, rows: Array) -> "Sample":
        return Sample(*(array[rows] for array in self))


@kernel(allocates=True)
def sum_trees(inputs: Array, nodes: Array, leaves: Array) -> Array:
    """A block of rows goes down a tree together, so that no row waits for the memory that another needs."""
    totals, reached = np.zeros(len(inputs)), np.empty(_BLOCK, np.uint32)
    for first in range(0, len(inputs), _BLOCK):
        block = inputs[first : first + _BLOCK]
        for tree in range(len(nodes)):
            reached[:] = 1
            for _ in range(DEPTH):
                for row in range(len(block)):
                    node = nodes[tree, reached[row]]
                    reached[row] += reached[row] + np.uint32(block[row, node.feature] > node.threshold)
            for row in range(len(block)):
                totals[first + row] += leaves[tree, reached[row] - 2**DEPTH]
    return totals


@kernel(allocates=True)
def _binned(inputs: Array, edges: Array) -> Array:
    """scikit-learn's own binning sorts every feature once for each bin if rows have weights."""
    bins = np.zeros(inputs.shape, np.uint8)
    for row in range(len(inputs)):
        for feature in range(len(edges)):
            below = 0
            for edge in edges[feature]:
                below += edge < inputs[row, feature]
            bins[row, feature] = below
    return bins


def boost(train: Sample, validation: Sample, logistic: bool, seed: int) -> Array:
    """`TREE` records fitted on `train`, as many as do best on `validation`. The first holds the intercept."""
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    ordered = np.sort(train.inputs[:: -(-len(train.inputs) // _BINNED_ROWS)], axis=0)
    edges = ordered[np.arange(1, _BINS + 1) * (len(ordered) - 1) // _BINS].T.copy()
    model = (HistGradientBoostingClassifier if logistic else HistGradientBoostingRegressor)(
        learning_rate=_RATE,
        max_iter=_MOST_TREES,
        max_depth=DEPTH,
        max_leaf_nodes=_LEAVES,
        min_samples_leaf=_LEAST_LEAF,
        l2_regularization=1.0 if logistic else 10.0,
        max_features=0.5,
        early_stopping=True,
        n_iter_no_change=_PATIENCE,
        random_state=seed,
    ).fit(
        _binned(train.inputs, edges),
        train.targets,
        train.weights,
        X_val=_binned(validation.inputs, edges),
        y_val=validation.targets,
        sample_weight_val=validation.weights,
    )
    trees = _complete(model, edges)
    return trees[: model.validation_score_.argmax() + 1]


def _complete(model: Any, edges: Array) -> Array:
    """scikit-learn has no public way to read these trees. A test compares our sums with its predictions."""
    grown = [predictor.nodes for (predictor,) in model._predictors]
    nodes, roots = np.concatenate(grown), np.cumsum([0, *map(len, grown[:-1])])[:, None]
    trees = np.zeros(1 + len(grown), TREE)
    level = nodes[roots]
    for depth in range(DEPTH):
        own = trees["nodes"][1:, 2**depth : 2 ** (depth + 1)]
        own["feature"] = level["feature_idx"]
        own["threshold"] = edges[level["feature_idx"], level["num_threshold"].astype(int)]
        sides = [np.where(level["is_leaf"], level, nodes[roots + level[side]]) for side in ("left", "right")]
        level = np.stack(sides, axis=2).reshape(len(grown), -1)
    trees["leaves"][0], trees["leaves"][1:] = model._baseline_prediction, level["value"]
    return trees

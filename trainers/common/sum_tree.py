"""Sampling in proportion to priorities. Node n has children 2n and 2n + 1; the leaves are the second half."""

import numpy as np

from pentathlon.kernel import Array, kernel


def new_tree(items: int) -> Array:
    return np.zeros(2 << (items - 1).bit_length())


@kernel
def priority(tree: Array, item: int) -> float:
    return float(tree[len(tree) // 2 + item])


@kernel
def set_priority(tree: Array, item: int, value: float) -> None:
    node = len(tree) // 2 + item
    tree[node] = value
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def find(tree: Array, quantile: float) -> int:
    """The item at a quantile of the total priority. Rounding never leads to one of priority 0."""
    node, mass = 1, quantile * tree[1]
    while node < len(tree) // 2:
        node *= 2
        if mass >= tree[node] and tree[node + 1] > 0:
            mass -= tree[node]
            node += 1
    return node - len(tree) // 2

"""Linear algebra on short vectors, where a call to BLAS would take longer than the sums."""

from pentathlon.kernel import Array, kernel


@kernel(reorder_sums=True)
def dot(one: Array, other: Array) -> float:
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@kernel
def add(total: Array, factor: float, term: Array) -> None:
    for index in range(len(total)):
        total[index] += factor * term[index]


@kernel(reorder_sums=True)
def multiply(matrix: Array, vector: Array, out: Array) -> None:
    """Four rows go at once, as one alone is too short to keep the processor busy."""
    last = len(matrix) - 1
    for first in range(0, len(matrix), 4):
        rows = first, min(first + 1, last), min(first + 2, last), min(first + 3, last)
        one, two, three, four = 0.0, 0.0, 0.0, 0.0
        for index in range(len(vector)):
            one += matrix[rows[0], index] * vector[index]
            two += matrix[rows[1], index] * vector[index]
            three += matrix[rows[2], index] * vector[index]
            four += matrix[rows[3], index] * vector[index]
        out[rows[0]], out[rows[1]], out[rows[2]], out[rows[3]] = one, two, three, four

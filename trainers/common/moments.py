"""A running mean and variance, by Welford's update."""

from pentathlon.kernel import kernel


@kernel
def with_sample(count: float, mean: float, squares: float, sample: float) -> tuple[float, float, float]:
    """The count, the mean and the squares summed about it, after one more sample."""
    surprise = sample - mean
    mean += surprise / (count + 1)
    return count + 1, mean, squares + surprise * (sample - mean)

import numpy as np
import pytest
from scipy import stats

from pentathlon.kernel import kernel
from pentathlon.streams import argmax, below, beta, derive, new_stream, normal, scramble, uniform


@kernel
def fill(stream, out):
    for place in range(out.shape[1]):
        out[0, place], out[1, place], out[2, place] = uniform(stream), normal(stream), below(stream, 7)
        out[3, place], out[4, place] = beta(stream, 1.0, 1.0), beta(stream, 3.0, 40.0)


def sample(seed, count):
    out = np.empty((5, count))
    fill(new_stream(scramble(np.uint64(seed)))[0], out)
    return out


def test_draws_follow_their_distributions():
    flat, bell, dice, even, skewed = sample(0, 400_000)
    laws = [stats.uniform(), stats.norm(), stats.beta(1, 1), stats.beta(3, 40)]
    for draws, law in zip([flat, bell, even, skewed], laws, strict=True):
        assert stats.kstest(draws, law.cdf).pvalue > 0.001
    assert stats.chisquare(np.bincount(dice.astype(int), minlength=7)).pvalue > 0.001
    assert (np.abs(bell) > 3.5).sum() == pytest.approx(len(bell) * 2 * stats.norm.sf(3.5), rel=0.25)


def test_neighbouring_seeds_are_unrelated_and_not_shifted():
    one, other = sample(7, 20_000)[0], sample(8, 20_000)[0]
    assert not set(one) & set(other)
    assert abs(np.corrcoef(one, other)[0, 1]) < 0.03


def test_derived_seeds_lie_too_far_apart_for_batches_to_share_rows():
    seeds = sorted(derive(seed, purpose) for seed in range(50) for purpose in ("environment", "agent", "evaluation"))
    assert np.diff(seeds).min() > 10**9


def test_ties_fall_evenly():
    stream = new_stream(1)[0]
    counts = np.bincount([argmax(stream, np.array([1.0, 2, 2, 0, 2])) for _ in range(3000)])
    assert counts[[0, 3]].sum() == 0
    assert stats.chisquare(counts[[1, 2, 4]]).pvalue > 0.001

import numpy as np
import pytest

from pentathlon.trainers import RandomAgent, evaluate
from pentathlon.trainers.estimates import estimate


def test_a_batch_does_not_favour_short_episodes():
    model = RandomAgent("Seeker-v0", seed=0)

    class Hidden:  # Keeps `evaluate` off the compiled path, so that it uses a batch.
        predict = model.predict

    result = evaluate(Hidden(), "Seeker-v0", 301)
    assert len(result.episodes["length"]) == 301
    assert result["length"].low < 249 < result["length"].high  # About the mean for random play.


def test_a_cap_is_applied_and_reported():
    result = evaluate(RandomAgent("FlapPyBird-v0", seed=0), "FlapPyBird-v0", 5, max_steps=8)
    assert (result.capped, result["length"].mean) == (5, 8)


def test_intervals_cover_the_truth_even_for_few_seeds():
    generator = np.random.default_rng(0)
    assert 0.87 < np.mean([low < 0 < high for _, low, high in map(estimate, generator.normal(size=(300, 5)))]) < 0.99
    many = estimate(generator.normal(size=40_000))
    assert many.high - many.low == pytest.approx(2 * 1.96 / 200, rel=0.02)
    assert str(estimate([3.0])) == "3"

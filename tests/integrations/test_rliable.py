"""Our aggregates against rliable's, on the scores of the baselines that ship."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from pentathlon.scripts.bench.aggregates import interquartile_mean, probability_of_improvement, profile
from pentathlon.scripts.bench.publishing import read_results
from pentathlon.scripts.bench.studies.score import STUDY, score_matrices

THEIRS = """
import json, sys
import numpy as np
from rliable import library, metrics

np.random.seed(0)
scores = {name: np.array(own) for name, own in json.load(sys.stdin).items()}
means = library.get_interval_estimates(scores, lambda own: np.array([metrics.aggregate_iqm(own)]), reps=10_000)
pair = {"pair": (scores["PQN"], scores["SB3 PPO"])}
chances = library.get_interval_estimates(pair, metrics.probability_of_improvement, reps=1000)
profiles = library.create_performance_profile(scores, np.array([0, 50, 90]), reps=2)[0]
print(json.dumps([means, chances, profiles], default=lambda array: array.ravel().tolist()))
"""


@pytest.mark.integration
def test_the_aggregates_and_their_intervals_agree():
    scores = score_matrices(pd.DataFrame(read_results(STUDY.shipped).rows))
    given = json.dumps(scores, default=np.ndarray.tolist).encode()
    printed = subprocess.check_output([f"{sys.prefix}-rliable/bin/python", "-c", THEIRS], input=given)
    (means, intervals), (chance, its_interval), profiles = json.loads(printed)
    for name, own in scores.items():
        mean, low, high = interquartile_mean(own)
        assert [mean] == pytest.approx(means[name])
        assert [low, high] == pytest.approx(intervals[name], abs=0.05 * (high - low))
        assert profile(own, np.array([0, 50, 90])) == pytest.approx(profiles[name])
    mean, low, high = probability_of_improvement(scores["PQN"], scores["SB3 PPO"])
    assert mean == pytest.approx(chance["pair"])
    assert [low, high] == pytest.approx(its_interval["pair"], abs=0.1 * (high - low))

"""A released id never changes its behaviour. If one of these fails, undo the change or raise the id's version."""

import hashlib

import numpy as np
import pytest

from pentathlon.envs import make_batch
from tests.support import GAME_IDS, PROBLEM_IDS, options

GOLDEN = {
    "CandyBandit-v0": "9fbdf5f6aebf9c32",
    "GaussianBandit-v0": "26a619b88d261c0d",
    "CandyContest-v0": "2e5db4960c7fc416",
    "TelcoChurn-v0": "34e4087dd8476abf",
    "SyntheticChurn-v0": "0c71afccb5479798",
    "TableBandit-v0": "d320950b71c0f192",
    "FlapPyBird-v0": "903a4388f7b04f14",
    "Seeker-v0": "e15f3789b7e4a48f",
    "Hider-v0": "c16a6161698d9c0c",
    "HideAndSeek-v0": "1de756cbe10e91d3",
    "LoadBalancing-v0": "2c91a090658fe543",
    "TelcoChurn-v1": "869b1e08d69d0f56",
    "SyntheticChurn-v1": "8e9a7d809f65364b",
    "FlapPyBird-v1": "a542dad6be32d6eb",
    "Seeker-v1": "3a8f57830466b318",
    "Hider-v1": "ba7c758acc3b1042",
    "FlapPyBird-v1-pixels": "e42344d49d57c4d0",
    "Seeker-v1-pixels": "561cbd192a3b1e67",
    "Hider-v1-board": "99102f544d7e2838",
    "HideAndSeek-v1": "5420cd1e533ca631",
    "LoadBalancing-v1": "d358726d7e5bb861",
    "HideAndSeek-v1-board-pixels": "538f9713b015c25b",
}


def digest(env_id):
    batch, total = make_batch(env_id, 4, **options(env_id)), hashlib.sha256()
    batch.reset(seed=0)
    places = np.arange(np.prod(batch.action_space.shape)).reshape(batch.action_space.shape)
    for step in range(300):
        for array in batch.step((step**2 + 3 * places + step // 7) % 11 % batch.problem.action_space.n)[:4]:
            total.update(np.rint(array * 1024.0).astype("<i8").tobytes())
    return total.hexdigest()[:16]


@pytest.mark.parametrize("env_id", PROBLEM_IDS + GAME_IDS)
def test_the_trajectory_is_the_released_one(env_id):
    assert digest(env_id) == GOLDEN[env_id + getattr(env_id, "label", "")]

import copy

import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.adapters import threads
from tests.support import GAME_IDS, PROBLEM_IDS, draws, options


@pytest.fixture(autouse=True)
def _share_even_small_batches(monkeypatch):
    monkeypatch.setattr(threads, "LEAST_VALUES", 1)


@pytest.mark.parametrize("mode", [AutoresetMode.NEXT_STEP, AutoresetMode.SAME_STEP])
@pytest.mark.parametrize("env_id", PROBLEM_IDS + GAME_IDS)
def test_threads_change_no_result(env_id, mode):
    one, three = (make_batch(env_id, 7, autoreset_mode=mode, threads=count, **options(env_id)) for count in (1, 3))
    assert (len(one._shares), len(three._shares)) == (1, 7)
    assert_equal(three.reset(seed=0), one.reset(seed=0))
    three = copy.deepcopy(three)
    for actions in draws(one.action_space, 130):
        assert_equal(three.step(actions), one.step(actions))


def test_a_bad_action_in_one_threads_share_changes_no_other():
    batch = make_batch("FlapPyBird-v0", 4, threads=2)
    batch.reset(seed=0)
    before = batch.states.tobytes()
    with pytest.raises(ValueError, match="not 2"):
        batch.step(np.array([0, 0, 0, 2]))
    assert batch.states.tobytes() == before
    with pytest.raises(ValueError, match="threads"):
        make_batch("FlapPyBird-v0", threads=0)

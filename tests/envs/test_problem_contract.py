"""What every single-agent id promises, alone and in a batch."""

import copy
import pickle
import random

import gymnasium
import numpy as np
import pytest
from gymnasium.error import ResetNeeded
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal

from tests.support import PROBLEM_IDS, assert_no_shared_memory, draws, make, options, play

pytestmark = pytest.mark.parametrize("env_id", PROBLEM_IDS)


def bad_actions(count):
    return [-1, count, 2**70, 0.5, float("nan"), "0", None, [0, 0]]


def test_gymnasium_accepts_it(env_id):
    check_env(make(env_id).unwrapped)


def test_observations_stay_inside_finite_bounds_and_share_no_memory(env_id):
    env = make(env_id)
    returned = [env.reset(seed=0), *play(env, draws(env.action_space, 1000))]
    assert all(one[0] in env.observation_space for one in returned)
    assert np.isfinite(getattr(env.observation_space, "high", 0) - getattr(env.observation_space, "low", 0)).all()
    assert_no_shared_memory(returned)


def test_a_seed_fixes_the_stream_and_no_global_generator_is_touched(env_id):
    env, before = make(env_id), (random.getstate(), np.random.get_state())  # noqa: NPY002
    actions = draws(env.action_space, 200)
    first, again, other = ([env.reset(seed=seed), *play(env, actions)] for seed in (3, 3, 4))
    assert_equal(first, again)
    assert not all(np.array_equal(a[0], b[0]) and a[1:] == b[1:] for a, b in zip(first, other, strict=False))
    assert_equal(before, (random.getstate(), np.random.get_state()))  # noqa: NPY002


def test_copies_and_snapshots_continue_identically(env_id):
    env, twin = make(env_id), make(env_id)
    env.reset(seed=1)
    actions = draws(env.action_space, 120)
    play(env, actions[:13])
    snapshot, copies = env.get_state(), [copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play(env, actions)
    for restored in (env, twin):
        restored.set_state(snapshot)
    for other in (*copies, env, twin):
        assert_equal(play(other, actions), expected)


def test_info_has_the_same_keys_and_types_at_a_reset_as_at_a_step(env_id):
    env, batch = make(env_id), gymnasium.make_vec(env_id, 2, autoreset_mode="NextStep", **options(env_id))
    alone = [env.reset(seed=0), *play(env, draws(env.action_space, 50))]
    together = [batch.reset(seed=0), *map(batch.step, draws(batch.action_space, 50))]
    for returned in (alone, together):
        assert len({tuple((key, np.asarray(value).dtype) for key, value in one[-1].items()) for one in returned}) == 1
    assert env.reset()[1].get("regret", 0) == 0


def test_bad_actions_are_refused_before_anything_changes(env_id):
    env, batch = make(env_id), gymnasium.make_vec(env_id, 3, **options(env_id))
    for one, wrap in ((env, lambda action: action), (batch, lambda action: [action] * 3)):
        with pytest.raises(ResetNeeded):
            one.step(wrap(0))
        one.reset(seed=0)
        before = one.states.tobytes()
        for action in bad_actions(int(env.action_space.n)):
            with pytest.raises(ValueError, match="action"):
                one.step(wrap(action))
        assert one.states.tobytes() == before
    with pytest.raises(ValueError, match="shape"):
        batch.step(np.zeros(4, int))


def test_actions_may_come_in_any_integer_form(env_id):
    batch = gymnasium.make_vec(env_id, 3, **options(env_id))
    forms = [[0, 1, 1], np.array([0, 1, 1], np.uint8), np.array([0.0, 1, 1]), np.array([0, 9, 1, 9, 1])[::2]]
    outcomes = [(batch.reset(seed=0), batch.step(form)) for form in forms]
    assert_equal(outcomes[1:], outcomes[:-1])


def test_bad_options_and_sizes_are_refused_by_name(env_id):
    with pytest.raises(ValueError, match="no_such_option"):
        make(env_id, no_such_option=1)
    with pytest.raises(ValueError, match="num_envs"):
        gymnasium.make_vec(env_id, 10**12, **options(env_id))


def under_masks(info):
    return {
        key: under_masks(value)
        if isinstance(value, dict)
        else [np.asarray(row).tolist() for row in value[info[f"_{key}"]]]
        for key, value in info.items()
        if not key.startswith("_")
    } | {key: value.tolist() for key, value in info.items() if key.startswith("_")}


def assert_same(ours, theirs):
    assert_equal(ours[:-1], theirs[:-1])
    assert [array.dtype for array in ours[:-1]] == [array.dtype for array in theirs[:-1]]
    assert under_masks(ours[-1]) == under_masks(theirs[-1])


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("mode", AutoresetMode)
def test_the_native_batch_equals_gymnasiums_own(env_id, mode, limit):
    chosen = options(env_id, max_episode_steps=limit)
    ours = gymnasium.make_vec(env_id, 4, autoreset_mode=mode, **chosen)
    theirs = gymnasium.make_vec(env_id, 4, "sync", vector_kwargs={"autoreset_mode": mode}, **chosen)
    assert (ours.autoreset_mode, ours.metadata["autoreset_mode"]) == (mode, mode)
    assert (ours.observation_space, ours.action_space) == (theirs.observation_space, theirs.action_space)
    returned, endings = [ours.reset(seed=5)], 0
    assert_same(returned[0], theirs.reset(seed=5))
    for actions in draws(ours.action_space, 130):
        returned.append(ours.step(actions))
        assert_same(returned[-1], theirs.step(actions))
        ended = returned[-1][2] | returned[-1][3]
        endings += ended.sum()
        if mode is AutoresetMode.DISABLED and ended.any():
            with pytest.raises(ResetNeeded):
                ours.step(actions)
            assert_same(ours.reset(options={"reset_mask": ended}), theirs.reset(options={"reset_mask": ended}))
    assert endings >= 4
    assert_same(ours.reset(seed=[1, None, 9, 1]), theirs.reset(seed=[1, None, 9, 1]))
    assert_no_shared_memory(returned)


def test_the_default_mode_never_wastes_a_one_step_episode(env_id):
    batch = gymnasium.make_vec(env_id, 2, **options(env_id))
    assert batch.autoreset_mode is (AutoresetMode.SAME_STEP if batch.problem.one_step else AutoresetMode.NEXT_STEP)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("context", ["fork", pytest.param("spawn", marks=pytest.mark.slow)])
def test_it_works_in_worker_processes(env_id, context):
    ours = gymnasium.make_vec(env_id, 2, autoreset_mode="NextStep", **options(env_id))
    expected = ours.reset(seed=2)
    theirs = gymnasium.make_vec(env_id, 2, "async", vector_kwargs={"context": context}, **options(env_id))
    assert_same(expected, theirs.reset(seed=2))
    for actions in draws(ours.action_space, 10):
        assert_same(ours.step(actions), theirs.step(actions))
    theirs.close()


def test_pictures_show_the_state(env_id):
    env = make(env_id, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    play(env, [1, 1, 1])
    assert (first.dtype, first.shape[2]) == (np.uint8, 3)
    assert (env.render() != first).any()

import numpy as np
import pytest
from numpy.testing import assert_equal
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv

from pentathlon.envs.sb3 import make_vec_env
from tests.support import GAME_IDS, PROBLEM_IDS, make, make_game, options


def timeless(infos):
    for info in infos:
        info.get("episode", {}).pop("t", None)
    return list(infos)


@pytest.mark.parametrize("limit", [None, 7])
@pytest.mark.parametrize("env_id", PROBLEM_IDS)
def test_it_equals_a_dummy_vec_env(env_id, limit):
    ours = make_vec_env(env_id, 3, seed=5, **options(env_id, max_episode_steps=limit))
    theirs = DummyVecEnv([lambda: Monitor(make(env_id, max_episode_steps=limit))] * 3)
    theirs.seed(5)
    assert_equal(ours.reset(), theirs.reset())
    time_outs = 0
    for actions in np.random.default_rng(0).integers(ours.action_space.n, size=(120, 3)):
        *arrays, infos = ours.step(actions)
        *expected, expected_infos = theirs.step(actions)
        assert_equal(arrays, expected)
        assert [array.dtype for array in arrays] == [array.dtype for array in expected]
        assert_equal(timeless(infos), timeless(expected_infos))
        assert_equal(ours.reset_infos, theirs.reset_infos)
        time_outs += sum(info["TimeLimit.truncated"] for info in infos)
    assert time_outs or limit is None or ours.batch.problem.one_step


@pytest.mark.parametrize("env_id", GAME_IDS)
def test_a_game_has_a_row_for_each_agent_that_idles_once_it_is_out(env_id):
    ours, game = make_vec_env(env_id, 2, seed=5, **options(env_id)), make_game(env_id)
    agents, generator = game.possible_agents, np.random.default_rng(0)
    assert_equal(ours.reset()[len(agents) :], list(game.reset(seed=6)[0].values()))
    for actions in generator.integers(ours.action_space.n, size=(150, 2, len(agents))):
        observations, rewards, dones, infos = (part[len(agents) :] for part in ours.step(actions.ravel()))
        seen, paid, _, truncated, _ = game.step({agent: actions[1, agents.index(agent)] for agent in game.agents})
        assert [info["agent"] for info in infos] == agents
        assert_equal(rewards, np.float32([paid.get(agent, 0) for agent in agents]))
        assert_equal(dones, not game.agents)
        last = observations if game.agents else [info["terminal_observation"] for info in infos]
        assert_equal(last, [seen.get(agent, 0 * observations[0]) for agent in agents])
        assert [info["TimeLimit.truncated"] for info in infos] == [truncated.get(agent, False) for agent in agents]
        if not game.agents:
            assert_equal(observations, list(game.reset()[0].values()))


@pytest.mark.parametrize("env_id", ["FlapPyBird-v0", "HideAndSeek-v0"])
def test_it_renders_in_a_window_and_as_one_picture(env_id):
    shown, pictured = (make_vec_env(env_id, 2, render_mode=mode) for mode in ("human", "rgb_array"))
    shown.reset()
    pictured.reset()
    assert shown.render() is None
    assert pictured.render().size == sum(picture.size for picture in pictured.batch.render())
    shown.close()

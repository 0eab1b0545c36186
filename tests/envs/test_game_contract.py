"""What every multi-agent id promises, through PettingZoo and as a batch."""

import copy
import pickle
from types import SimpleNamespace

import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode
from numpy.testing import assert_equal
from pettingzoo import test as checks

from pentathlon.envs import make_batch
from tests.support import GAME_IDS, assert_no_shared_memory, draws, make_game, options, play_game

pytestmark = [
    pytest.mark.parametrize("env_id", GAME_IDS),
    # An empty load-balancing grid is all zeros.
    pytest.mark.filterwarnings("ignore:.*numpy array is all zeros"),
]


def test_pettingzoo_accepts_it(env_id):
    checks.parallel_api_test(make_game(env_id), num_cycles=100)
    checks.api_test(make_game(env_id, "aec"), num_cycles=100)
    checks.parallel_seed_test(lambda: make_game(env_id), num_cycles=50)
    checks.seed_test(lambda: make_game(env_id, "aec"), num_cycles=50)
    checks.state_test(make_game(env_id, "aec"), make_game(env_id))
    checks.render_test(lambda **mode: make_game(env_id, "aec", **mode))


def test_pettingzoo_accepts_its_time_limit(env_id):
    def seeded(kind, max_cycles):  # The check assumes that no game ends early.
        env = pettingzoo.make(kind, env_id, max_cycles=max_cycles)
        env.reset(seed=1)
        for seed, agent in enumerate(env.possible_agents):
            env.action_space(agent).seed(seed)
        return env

    makers = {"env": lambda max_cycles: seeded("aec", max_cycles)}
    checks.max_cycles_test(SimpleNamespace(parallel_env=lambda max_cycles: seeded("parallel", max_cycles), **makers))


def test_returns_are_bounded_numeric_and_share_no_memory(env_id):
    env = make_game(env_id)
    returned = [env.reset(seed=0), *play_game(env, 100)]
    keys = returned[0][1][env.possible_agents[0]].keys()
    for observations, *_, infos in returned:
        assert all(seen in env.observation_space(agent) for agent, seen in observations.items())
        assert all(info.keys() == keys for info in infos.values())
        assert all(np.asarray(value).dtype.kind in "if" for info in infos.values() for value in info.values())
    assert_no_shared_memory(returned[:12])


def test_copies_and_snapshots_continue_identically(env_id):
    env, twin = make_game(env_id), make_game(env_id)
    env.reset(seed=1)
    play_game(env, 13)
    twin.set_state(env.get_state())
    others = [twin, copy.deepcopy(env), pickle.loads(pickle.dumps(env))]
    expected = play_game(env, 80)
    for other in others:
        assert_equal(play_game(other, 80), expected)


def test_bad_actions_are_refused_before_anything_changes(env_id):
    env, turns = make_game(env_id), make_game(env_id, "aec")
    env.reset(seed=0)
    turns.reset(seed=0)
    good, last, before = dict.fromkeys(env.agents, 0), env.agents[-1], env.states.tobytes()
    for action in (-1, int(env.action_space(last).n), 2**70, 0.5, float("nan"), None, "1", np.zeros(2, int)):
        with pytest.raises(ValueError, match="action"):
            env.step(good | {last: action})
        with pytest.raises(ValueError, match="action"):
            turns.step(action)
    with pytest.raises(ValueError, match=last):
        env.step(dict.fromkeys(env.agents[:-1], 0))
    with pytest.raises(ValueError, match="stranger"):
        env.step(good | {"stranger": 0})
    assert env.states.tobytes() == before
    assert turns.agent_selection == turns.agents[0]


def test_taking_turns_equals_acting_at_once_even_with_a_reused_action(env_id):
    env, turns, reused = make_game(env_id), make_game(env_id, "aec"), np.array(0)
    env.reset(seed=2)
    turns.reset(seed=2)
    generator = np.random.default_rng(0)
    while env.agents:
        actions = {agent: generator.integers(env.action_space(agent).n) for agent in env.agents}
        for agent, action in actions.items():
            while turns.agent_selection != agent:
                turns.step(None)
            reused[...] = action
            turns.step(reused)
            turns.set_state(turns.get_state())
        observations, rewards, *_ = env.step(actions)
        assert_equal({agent: turns.observe(agent) for agent in actions}, observations)
        assert turns.rewards == rewards


@pytest.mark.parametrize("mode", AutoresetMode)
def test_each_row_of_the_batch_equals_a_single_game(env_id, mode):
    batch = make_batch(env_id, 3, autoreset_mode=mode, **options(env_id))
    games, nothing = [make_game(env_id) for _ in range(3)], np.zeros(batch.problem.observation_space.shape)

    def stacked(per_agent, absent):
        return np.array([per_agent.get(agent, absent) for agent in batch.agents])

    assert_equal(batch.reset(seed=4)[0], [stacked(game.reset(seed=4 + row)[0], None) for row, game in enumerate(games)])
    for actions in draws(batch.action_space, 70):
        observations, rewards, terminated, truncated, info = batch.step(actions)
        ended = (terminated | truncated).all(axis=1)
        for row, game in enumerate(games):
            if not game.agents:
                assert_equal(observations[row], stacked(game.reset()[0], None))
                assert not rewards[row].any()
                continue
            single = game.step({agent: actions[row, batch.agents.index(agent)] for agent in game.agents})
            restarted = ended[row] and mode is AutoresetMode.SAME_STEP
            last, last_info = (info["final_obs"], info["final_info"]) if restarted else (observations, info)
            assert_equal(last[row], stacked(single[0], nothing))
            assert_equal(rewards[row], stacked(single[1], 0))
            assert_equal(terminated[row], stacked(single[2], True))
            assert_equal(truncated[row], stacked(single[3], False))
            assert_equal(last_info["alive"][row], ~terminated[row])
            for agent, own in single[4].items():
                assert_equal({key: last_info[key][row, batch.agents.index(agent)] for key in own}, own)
            assert ended[row] == (not game.agents)
            if restarted:
                assert_equal(observations[row], stacked(game.reset()[0], None))
        if mode is AutoresetMode.DISABLED and ended.any():
            observations = batch.reset(options={"reset_mask": ended})[0]
            for row in np.flatnonzero(ended):
                assert_equal(observations[row], stacked(games[row].reset()[0], None))

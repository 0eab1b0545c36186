"""What the adapters promise beyond the contracts of our own ids: other action spaces, and whose state is whose."""

import pickle

import numpy as np
import pytest
from gymnasium import spaces

from pentathlon.envs import make_batch
from pentathlon.envs.adapters import threads
from pentathlon.envs.adapters.parallel import GameAECEnv, GameEnv
from pentathlon.envs.adapters.single import ProblemEnv
from pentathlon.envs.adapters.vector import ProblemVectorEnv
from pentathlon.envs.problem import Game, Problem, Rules
from pentathlon.envs.sb3 import BatchVecEnv
from pentathlon.kernel import kernel
from pentathlon.options import Options


@kernel
def reset(state, constants):
    pass


@kernel
def pay_action(state, constants, action):
    return float(action), False, False


@kernel
def pay_actions(state, constants, actions, rewards):
    for agent in range(len(actions)):
        rewards[agent] = actions[agent] * state.alive[agent]
    state.alive[1] = False
    return False


@kernel
def observe(state, constants, out):
    out[:] = 0


def paying(base, start):
    """A problem or a game of three actions, whose reward is the action that its kernel was given."""

    class Paying(base):
        Config, constants, agents, seats = Options, (), ["a", "b"], 2
        fields = [(f"unused_in_a_{base.__name__}", np.int8)]  # Numba warns of a record that begins as another does.
        rules = Rules(reset, pay_actions if base is Game else pay_action, observe)
        observation_space, action_space = spaces.Box(0, 1, (1,)), spaces.Discrete(3, start=start)
        overview = state_space = None

    return Paying


def assert_pays(step, start):
    assert [np.unique(step(action)).tolist() for action in (start, start + 2, start + 1.0)] == [
        [start],
        [start + 2],
        [start + 1],
    ]
    for action in (start - 1, start + 3, -(2**63)):
        with pytest.raises(ValueError, match=f"from {start} to {start + 2}"):
            step(action)


@pytest.mark.parametrize("start", [-1, 5])
def test_a_problems_actions_may_start_anywhere(start, monkeypatch):
    monkeypatch.setattr(threads, "LEAST_VALUES", 1)
    problem = paying(Problem, start)
    env, batch, threaded = ProblemEnv(problem), ProblemVectorEnv(problem, 2), ProblemVectorEnv(problem, 2, threads=2)
    venv = BatchVecEnv(ProblemVectorEnv(problem, 2, autoreset_mode="Disabled"))
    for one in (env, batch, threaded, venv):
        one.reset()
        assert_pays(lambda action, one=one: one.step(action if one is env else np.full(2, action))[1], start)


@pytest.mark.parametrize("start", [-1, 5])
def test_a_games_actions_may_start_anywhere(start):
    game = paying(Game, start)
    env, turns, batch = GameEnv(game), GameAECEnv(game), ProblemVectorEnv(game, 2)
    for one in (env, turns, batch):
        one.reset()
    assert_pays(lambda action: env.step(dict.fromkeys(env.agents, action))[1]["a"], start)
    assert env.agents == ["a"]
    assert_pays(lambda action: batch.step(np.full((2, 2), action))[1][:, 0], start)
    with pytest.raises(ValueError, match=f"from {start} to"):
        turns.step(start + 3)
    turns.step(start)
    turns.step(start + 2)
    assert turns.rewards == {"a": start, "b": start + 2}


@pytest.mark.parametrize(
    ("source", "target", "options", "cause"),
    [
        ("Seeker-v0", "Hider-v0", {}, "id is Seeker-v0, not Hider-v0"),
        ("FlapPyBird-v0", "FlapPyBird-v0", {"gap": 140}, "gap is 100, not 140"),
        ("CandyBandit-v0", "CandyBandit-v0", {"payouts": [2] * 6}, "payouts"),
        ("HideAndSeek-v0", "HideAndSeek-v0", {"max_cycles": 7}, "max_cycles"),
    ],
)
def test_a_state_from_another_id_or_other_options_is_refused(source, target, options, cause):
    one, other = make_batch(source), make_batch(target, **options)
    one.reset(seed=0)
    other.reset(seed=1)
    state, before = pickle.loads(pickle.dumps(one.get_state())), other.states.tobytes()
    with pytest.raises(ValueError, match=cause):
        other.set_state(state)
    assert other.states.tobytes() == before
    make_batch(source, render_mode="rgb_array").set_state(state)

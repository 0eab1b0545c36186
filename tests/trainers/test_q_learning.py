import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from pentathlon.trainers import QLearning, Totals, evaluate
from tests.support import Opaque


def value_iteration(env, gamma, policy=None):
    """The optimal values, or those of a policy."""
    outcomes = env.unwrapped.P
    values = np.zeros(len(outcomes))
    moves = np.zeros((len(outcomes), env.action_space.n, len(outcomes)))
    rewards = np.zeros(moves.shape[:2])
    for state, actions in outcomes.items():
        for action, results in actions.items():
            for chance, reached, reward, ends in results:
                rewards[state, action] += chance * reward
                moves[state, action, reached] += chance * (not ends)
    for _ in range(1500):
        q = rewards + gamma * moves @ values
        values = q.max(axis=1) if policy is None else q[np.arange(len(q)), policy]
    return values


@pytest.mark.parametrize(
    ("env_id", "options", "steps", "update"),
    [
        ("FrozenLake-v1", {"is_slippery": False}, 20_000, "step"),
        ("CliffWalking-v1", {}, 30_000, "step"),
        ("CliffWalking-v1", {}, 30_000, "sweep"),
        ("FrozenLake-v1", {}, 200_000, "step"),
    ],
)
def test_it_matches_value_iteration(env_id, options, steps, update):
    env = gymnasium.make(env_id, **options)
    model = QLearning(env, seed=0, update=update, sweep_length=50).learn(steps)
    start, states = env.reset(seed=0)[0], np.arange(env.observation_space.n)
    best = value_iteration(env, 0.99)[start]
    assert value_iteration(env, 0.99, model.predict(states, deterministic=True)[0])[start] == pytest.approx(
        best, rel=0.02
    )
    assert model.q_values(start).max() == pytest.approx(best, abs=0.05)
    assert model.visits(states).sum() == steps


class Corridor(gymnasium.Env):
    """Five steps, whatever is done. The last pays -8, and terminates or is cut off."""

    observation_space, action_space = spaces.Discrete(6), spaces.Discrete(2)

    def __init__(self, terminates=True):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        self.place = 0
        return 0, {}

    def step(self, action):
        self.place += 1
        last = self.place == 5
        return self.place, -8.0 * last, last and self.terminates, last and not self.terminates, {}


def swept(values, terminates=True, **settings):
    """The table after one greedy episode, from `values` for each place."""
    plain = {"alpha": 1, "alpha_end": None, "epsilon": 0, "gamma": 0.5, "ties": "first", "update": "sweep"}
    model = QLearning(Corridor(terminates), **plain | settings)
    model._restore(model._arrays(False) | {"keys": np.arange(6), "values": np.array(values, float)})
    return model.learn(5).q_values(np.arange(5))


def test_a_sweep_carries_the_ending_back_in_one_episode():
    values = [[0, -100]] * 5 + [[6, 0]]
    assert swept(values)[:, 0].tolist() == [-0.5, -1, -2, -4, -8]
    assert swept(values, update="step")[:, 0].tolist() == [0, 0, 0, 0, -8]
    assert swept(values, update="ending", sweep_length=3)[:, 0].tolist() == [0, 0, -2, -4, -8]
    assert swept(values, terminates=False)[4, 0] == -8 + 0.5 * 6


def test_blame_falls_on_the_last_two_moves_and_the_last_flap():
    flap, fall = [-100, 0], [0, -100]
    table = swept([flap, flap, fall, fall, fall, fall], blame_moves=2, blame_action=1)
    assert table.max(axis=1).tolist() == [-5.5, -8 - 3, -6, -8 - 4, -8]


def test_bins_follow_their_widths_bounds_and_gate():
    model = QLearning(Opaque(gymnasium.make("FlapPyBird-v0")), preset="plain", seed=0).learn(1)
    x0, y0, velocity, _ = model.rollout.last.before[0, 0]
    same = [[430, y0 // 10 * 10, velocity, -141], [9000, y0 // 10 * 10 + 9, velocity, 141]]
    other = [[429, y0, velocity, 0], [x0, y0 // 10 * 10 - 1, velocity, 0], [x0, y0, velocity + 1, 0]]
    assert model.visits(np.array(same + other)).tolist() == [1, 1, 0, 0, 0]


def test_an_unbounded_box_needs_bounds_and_then_learns():
    with pytest.raises(ValueError, match=r"axis 1 .* bin_low"):
        QLearning("CartPole-v1")
    bounds = {"bin_low": (-2.4, -3, -0.21, -2), "bin_high": (2.4, 3, 0.21, 2)}
    model = QLearning("CartPole-v1", seed=0, bins=6, **bounds).learn(40_000)
    assert evaluate(model, "CartPole-v1", 10)["return"].mean > 60


@pytest.mark.parametrize("mode", gymnasium.vector.AutoresetMode)
def test_each_copy_of_a_batch_has_its_own_sweep(mode):
    env = gymnasium.make_vec("FrozenLake-v1", 4, "sync", {"autoreset_mode": mode}, is_slippery=False)
    model = QLearning(env, seed=0, update="sweep", sweep_length=20).learn(10_000)
    assert model.q_values(0).max() == pytest.approx(0.99**5, abs=0.01)
    assert not model.visits(np.array([5, 7, 11, 12, 15])).any()


@pytest.mark.parametrize("preset", ["plain", "explore"])
def test_the_original_recipes_learn_something(preset):
    model = QLearning("FlapPyBird-v0", preset=preset, seed=0).learn(3_000_000)
    assert evaluate(model, "FlapPyBird-v0", 100, max_steps=10_000)["score"].mean > 1


def test_the_defaults_learn_to_fly():
    model = QLearning("FlapPyBird-v0", seed=0).learn(30_000_000)
    assert evaluate(model, "FlapPyBird-v0", 25, max_steps=100_000)["score"].mean > 300


def rewinding(steps=20_000, **settings):
    model, totals = QLearning("FlapPyBird-v0", preset="replay-naive", seed=0, **settings), Totals()
    return model.learn(steps, totals), totals


def test_tries_count_as_steps_but_never_as_scores():
    model, totals = rewinding()
    assert model.statistics()["rewinds"] == model.episodes_trained > 0
    assert totals.sums["length"] < model.steps_trained / 2
    model, totals = rewinding(resume_score=10**6)
    assert model.statistics()["rewinds"] == 0
    assert totals.sums["length"] + model.rollout.lengths[0] == model.steps_trained


@pytest.mark.parametrize("prioritized", [False, True])
def test_sampling_the_tries_keeps_only_their_lessons(prioritized):
    def lessons(**settings):
        model = QLearning(
            "FlapPyBird-v0", preset="replay-naive", seed=0, prioritized=prioritized, **{"tries": 30} | settings
        )
        return model.learn(40).memory.table.rows["values"]

    np.testing.assert_equal(lessons(replay_samples=30), lessons())
    assert (
        np.count_nonzero(lessons(tries=1)) <= np.count_nonzero(lessons(replay_samples=2)) < np.count_nonzero(lessons())
    )


def test_rewinding_needs_an_environment_that_saves_its_state():
    with pytest.raises(ValueError, match="get_state"):
        QLearning(Corridor(), rewind=2).learn(10)

    class Saving(Corridor):
        def get_state(self):
            return self.place

        def set_state(self, place):
            self.place = place

    model = QLearning(Saving(), rewind=2, tries=3).learn(5)
    assert model.visits(np.arange(5)).tolist() == [1, 1, 1, 4, 4]

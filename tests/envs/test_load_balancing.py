import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_equal
from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported

from pentathlon.envs import make_batch
from pentathlon.envs.load_balancing.config import GridConfig
from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.envs.sb3 import make_vec_env
from pentathlon.trainers import evaluate
from tests.reference.load_balancing import PlainGrid

GRID = "LoadBalancing-v0"


class Arrivals:
    """Reads each step's new tasks from the tails of the routing queues."""

    def __init__(self, env):
        self.grid, self.counted = env.states[0], 0

    def take(self):
        nodes = self.grid["nodes"]
        new, self.counted = np.flatnonzero(nodes["arrivals"] - self.counted), nodes["arrivals"].copy()
        return [(agent, int(self.grid["tasks"][nodes[agent]["routing"]["tail"]]["work"])) for agent in new]


@pytest.mark.parametrize(
    ("options", "forwarding", "reaches"),
    [
        ({"size": 4, "pattern": "center", "mean_work": 4}, 0.6, "completions"),
        ({"size": 3, "rate": 0.02}, 0.995, "the hop limit"),
        ({"size": 2, "rate": 0.9, "reward": "team", "window": 9}, 0.3, "rejections"),
    ],
)
def test_it_equals_the_plain_model(options, forwarding, reaches):
    env, generator = make_batch(GRID, **options), np.random.default_rng(0)
    plain, arrivals = PlainGrid(options["size"], env.problem.config.mean_work), Arrivals(env)
    observations, info = env.reset(seed=0)
    for _ in range(900):
        plain.arrive(arrivals.take())
        assert observations[0].tolist() == list(map(plain.observe, plain.cells))
        assert info["action_mask"][0].tolist() == list(map(plain.mask, plain.cells))
        assert info["rejected"][0, 0] == plain.rejected
        open_ways = (generator.random((len(plain.cells), 5)) * (info["action_mask"][0] + 0.01))[:, 1:].argmax(
            axis=1
        ) + 1
        actions = open_ways * (generator.random(len(plain.cells)) < forwarding)
        observations, rewards, _, _, info = env.step(actions[None])
        expected = plain.step(actions)
        if "reward" in options:
            lately = [time for times in plain.service_times[-9:] for time in times]
            expected = [len(lately) / (sum(lately) or 1)] * len(expected)
        assert np.allclose(rewards[0], expected, rtol=1e-12)
    assert info["service_time"][0, 0] == pytest.approx(np.concatenate(plain.service_times).mean())
    assert reaches != "rejections" or plain.rejected > 0
    assert reaches != "the hop limit" or env.states[0]["tasks"]["hops"].max() == 32


@pytest.mark.parametrize("steps", [3000, pytest.param(1_000_000, marks=pytest.mark.slow)])
def test_tasks_are_conserved_under_overload_in_flat_memory(steps):
    env = make_batch(GRID, size=3, rate=0.9, max_cycles=steps)
    actions, grid = np.random.default_rng(0).integers(5, size=(1009, 1, 9)), env.states[0]
    served = grid["served"]
    env.reset(seed=0)
    for step in range(steps):
        queued = env.step(actions[step % 1009])[0][0, :, :2].sum()
        assert grid["created"] == grid["rejected"] + served["tasks"] + int(queued)
        if step == steps - 2000:
            tracemalloc.start()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grid["rejected"] > 0
    assert grid["used"] == 8 * 512
    assert held < 50_000


@pytest.mark.parametrize(("rate", "mean_work"), [(0.05, 10), (0.3, 2.5), (0.6, 1)])
def test_a_lone_queue_matches_queueing_theory(rate, mean_work):
    options = {"size": 1, "rate": rate, "mean_work": mean_work}
    result = evaluate(ReferencePolicy("local", size=1), GRID, 60, max_steps=6000, env_kwargs=options)
    assert result["agent/service_time"].mean == pytest.approx((1 - rate) / (1 / mean_work - rate), rel=0.06)


def test_arrivals_and_work_do_not_depend_on_actions():
    def tasks(action):
        env = make_batch(GRID, size=3)
        arrivals = Arrivals(env)
        env.reset(seed=3)
        return [(env.step(np.full((1, 9), action)), arrivals.take())[1] for _ in range(200)][1:]

    assert tasks(0) == tasks(2) != [[]] * 199


@pytest.mark.parametrize(
    ("size", "border", "block", "center"), [(10, 0.25, 4, 0.45), (18, 0.35, 8, 0.25), (27, 0.35, 11, 0.18)]
)
def test_the_default_rates_are_the_papers(size, border, block, center):
    ring, middle = np.full((size, size), border), np.full((block, block), center)
    ring[1:-1, 1:-1] = 0
    assert_equal(GridConfig(size).rates(), ring)
    assert_equal(GridConfig(size, "center").rates(), np.pad(middle, (size - block) // 2))


@pytest.mark.parametrize("pattern", ["border", "center"])
@pytest.mark.parametrize(
    "size", [2, 7, 13, *(pytest.param(size, marks=pytest.mark.slow) for size in (1, 3, 5, 15, 32))]
)
def test_the_shortest_queue_policy_is_stable_at_other_sizes(size, pattern):
    options = {"size": size, "pattern": pattern}
    result = evaluate(ReferencePolicy("shortest-queue", size, seed=0), GRID, 1, max_steps=4000, env_kwargs=options)
    assert result["agent/rejected"].mean == 0
    assert result["agent/service_time"].mean < 150


def test_reference_policies_know_which_neighbours_exist():
    seen = {"agent_0": [2, 1, 0, 1, 3, 0], "agent_4": [1, 1, 1, 1, 2, 1], "agent_8": [5, 1, 9, 0, 0, 4]}
    assert ReferencePolicy("shortest-queue", 3).predict(seen)[0] == {"agent_0": 2, "agent_4": 0, "agent_8": 4}
    assert set(ReferencePolicy("random", 3, seed=0).policy("agent_0").predict([seen["agent_0"]] * 99)[0]) == {0, 2, 3}


def test_maskable_ppo_can_ask_for_the_masks():
    venv = make_vec_env(GRID, 2, seed=0, size=2, rate=1)
    venv.reset()
    assert is_masking_supported(venv)
    assert get_action_masks(venv).tolist() == [[1, 0, 1, 1, 0], [1, 0, 0, 1, 1], [1, 1, 1, 0, 0], [1, 1, 0, 0, 1]] * 2


@pytest.mark.parametrize("options", [{"pattern": [[0.1, 0.2]]}, {"pattern": "corner"}, {"size": 1001}, {"rate": 2}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_batch(GRID, **options)


@pytest.mark.parametrize("mean_work", [8, 10, 20, 1000])
@pytest.mark.parametrize(("pattern", "load"), [("border", 0.9), ("center", 0.72)])
def test_the_default_rate_keeps_the_load_whatever_the_work(mean_work, pattern, load):
    rates = GridConfig(size=5, pattern=pattern, mean_work=mean_work).rates()
    assert rates.mean() * mean_work == pytest.approx(load, rel=0.03)  # A rate has two digits.


def busy_grid(steps=300, rate=0.5):
    env, generator = make_batch("LoadBalancing-v0", size=3, rate=rate), np.random.default_rng(0)
    env.reset(seed=0)
    for _ in range(steps):
        env.step((generator.random((1, 9, 5)) * env.states["action_mask"][:, :9] * [0.3, 1, 1, 1, 1]).argmax(axis=2))
        env.problem.check_states(env.states)
    return env


def test_every_state_that_play_reaches_passes_the_check():
    assert busy_grid(1000, rate=0.02).states["tasks"]["hops"].max() == 32
    assert busy_grid(1500).states["rejected"] > 0


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("used", 10**9),
        ("freed", 0),
        ("elapsed", -1),
        ("action_mask", 1),
        ("tasks next", 0),
        ("tasks source", 9),
        ("tasks hops", 33),
        ("tasks route", 0),
        ("tasks route", -1),
        ("nodes unfinished", 513),
        ("nodes estimate", np.nan),
        ("nodes routing head", -7),
        ("nodes routing tail", 10**9),
        ("nodes processing length", 10**9),
        ("nodes processing length", -1),
    ],
)
def test_a_state_that_the_rules_could_not_survive_fails_the_check(path, value):
    env = busy_grid()
    field = env.states
    for name in path.split():
        field = field[name]
    field[...] = value
    with pytest.raises(ValueError, match="the grid's"):
        env.problem.check_states(env.states)

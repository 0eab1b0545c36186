"""The time reward and the logarithmic observations."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.envs.load_balancing.scale import lengths_in, to_log_scale
from pentathlon.trainers import CoLearning, evaluate
from tests.envs.test_load_balancing import Arrivals
from tests.reference.load_balancing import PlainGrid

V0, V1 = "LoadBalancing-v0", "LoadBalancing-v1"


def forward(generator, masks):
    """A random neighbour for each agent that may forward, and else 0."""
    return (generator.random(masks.shape) * masks * [1e-9, 1, 1, 1, 1]).argmax(axis=-1)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        (V1, {"size": 4, "pattern": "center", "mean_work": 4}),
        (V1, {"size": 2, "rate": 0.9, "rejection_cost": 70}),
        (V1, {"size": 2, "rate": 0.9, "max_cycles": 800, "obs_type": "lengths"}),
        (V0, {"size": 3, "reward": "time", "obs_type": "log"}),
    ],
)
def test_it_equals_the_plain_model(env_id, options):
    env, generator = make_batch(env_id, **options), np.random.default_rng(0)
    plain, arrivals = PlainGrid(options["size"], options.get("mean_work", 10)), Arrivals(env)
    rejection_cost = options.get("rejection_cost", options.get("max_cycles", 10_000))
    observations, _ = env.reset(seed=0)
    plain.arrive(arrivals.take())
    for _ in range(800):
        shown = [plain.observe(cell, options.get("obs_type", "log")) for cell in plain.cells]
        assert_allclose(observations[0], shown, rtol=1e-6)
        actions = generator.integers(5, size=len(plain.cells))
        observations, rewards, *_ = env.step(actions[None])
        plain.step(actions)
        plain.arrive(arrivals.take())
        assert_allclose(rewards[0], plain.time_rewards(rejection_cost), atol=1e-9)
    assert (plain.rejected > 0) == ("rate" in options)


def time_in_the_grid(grid):
    """Summed over all admitted tasks, from their own records of when they arrived."""
    total = int(grid["served"]["time"])
    for queues in (grid["nodes"]["processing"], grid["nodes"]["routing"]):
        for task, _, length in queues[queues["length"] > 0].tolist():
            for _ in range(length):
                total += int(grid["elapsed"] - grid["tasks"][task]["available"][0])
                task = grid["tasks"][task]["next"]
    return total


@settings(max_examples=30, deadline=None, derandomize=True)
@given(
    size=st.integers(1, 4),
    rate=st.sampled_from([0.02, 0.2, 1]),
    mean_work=st.sampled_from([1, 2.5, 40]),
    limit=st.sampled_from(["max_cycles", "max_episode_steps"]),
    steps=st.sampled_from([1, 40, 600]),
    rejection_cost=st.sampled_from([None, 0, 12.5]),
    forwarding=st.sampled_from([0, 0.5, 1]),
    seed=st.integers(0, 2**32),
)
def test_the_returns_sum_to_minus_the_time_in_the_grid(
    size, rate, mean_work, limit, steps, rejection_cost, forwarding, seed
):
    env = make_batch(V1, size=size, rate=rate, mean_work=mean_work, rejection_cost=rejection_cost, **{limit: steps})
    generator = np.random.default_rng(seed)
    cost = env.problem.config.max_cycles if rejection_cost is None else rejection_cost
    for episode in range(2):
        (_, info), total = env.reset(seed=seed + episode), 0
        for _ in range(steps):
            actions = forward(generator, info["action_mask"]) * (generator.random(size**2) < forwarding)
            _, rewards, _, truncated, info = env.step(actions)
            total += rewards.sum()
        assert truncated.all()
        spent = time_in_the_grid(env.states[0]) + cost * info["rejected"][0, 0]
        assert total * mean_work == pytest.approx(-spent, rel=1e-9, abs=1e-6)


def play(env_id, policy, bouncing=0.0, steps=1500, **options):
    """The return and the last `info` of `policy`, which forwards at random a share `bouncing` of the time."""
    env, generator = make_batch(env_id, max_cycles=steps, **options), np.random.default_rng(0)
    (observations, info), total = env.reset(seed=1), 0
    for _ in range(steps):
        bounces = generator.random(len(env.agents)) < bouncing
        actions = np.where(bounces, forward(generator, info["action_mask"]), policy.predict_all(observations))
        observations, rewards, _, _, info = env.step(actions)
        total += rewards.sum()
    return total, {name: info[name][0, 0] for name in ("service_time", "rejected")}


def results(env_id):
    learned = CoLearning(env_id, seed=0, sharing="novel").learn(5000)
    played = {"co-learning": play(env_id, learned)}
    for name, kind, bouncing in [
        *((kind, kind, 0) for kind in ReferencePolicy.KINDS),
        ("bounce often", "shortest-queue", 0.8),
        ("bounce to the hop limit", "local", 1),
    ]:
        played[name] = play(env_id, ReferencePolicy(kind, seed=0), bouncing)
    return played


def test_v1_ranks_policies_by_service_time_where_v0_does_not():
    old, new = results(V0), results(V1)
    assert [info for _, info in old.values()] == [info for _, info in new.values()]
    fastest_first = sorted(new, key=lambda name: new[name][1]["service_time"])
    assert sorted(new, key=lambda name: -new[name][0]) == fastest_first
    assert fastest_first[:2] == ["co-learning", "shortest-queue"]
    assert old["bounce often"][0] > old["shortest-queue"][0]


def test_parking_tasks_until_the_source_rejects_new_ones_does_not_pay():
    options = {"size": 2, "pattern": [[1, 0], [0, 0]], "mean_work": 8}
    policies = [ReferencePolicy(kind, 2, seed=0) for kind in ("local", "shortest-queue")]
    (parked, parking), (spread, spreading) = (play(V1, policy, **options) for policy in policies)
    assert parking["rejected"] > spreading["rejected"] > 0
    assert (spread - parked) * 8 > 1500 * (parking["rejected"] - spreading["rejected"])


def train_independent_learners(reward, size=6, steps=4000):
    """Each agent keeps the mean reward of each action, by the length of the queue that it would send a task to."""
    env, generator = make_batch(V1, size=size, reward=reward), np.random.default_rng(0)
    values, counts = np.zeros((2, size**2, 5, 8))
    agents, (observations, info) = np.arange(size**2), env.reset(seed=0)
    for _ in range(steps):
        bins = np.minimum(observations[0][:, [0, 2, 3, 4, 5]] * 8, 7).astype(int)
        merits = values[agents[:, None], np.arange(5), bins]
        merits = np.where(generator.random((size**2, 1)) < 0.05, generator.random(merits.shape), merits)
        actions = np.where(info["action_mask"][0], merits, -np.inf).argmax(axis=1)
        deciding = observations[0, :, 1] > 0
        chosen = agents[deciding], actions[deciding], bins[agents, actions][deciding]
        observations, rewards, _, _, info = env.step(actions[None])
        counts[chosen] += 1
        values[chosen] += (rewards[0, deciding] - values[chosen]) / np.minimum(counts[chosen], 50)
    return info["service_time"][0, 0]


def test_independent_learners_learn_from_their_own_rewards():
    random = play(V1, ReferencePolicy("random", 6, seed=0), steps=4000, size=6)[1]["service_time"]
    local, shared = train_independent_learners("time"), train_independent_learners("team")
    assert local < min(random, shared) / 2


def test_the_default_algorithm_beats_the_shortest_queue():
    ours, theirs = (
        evaluate(policy, V1, 1, max_steps=3000)["agent/return"].mean
        for policy in (CoLearning(V1, seed=7).learn(10_000), ReferencePolicy("shortest-queue"))
    )
    assert 0.85 * theirs < ours < 0


def test_the_log_scale_tells_lengths_apart_up_to_its_bound():
    shown = np.float32([to_log_scale(length) for length in range(5000)])
    assert shown[[0, 1, 3, 15, 255, 4095, 4999]].tolist() == [0, 0.25, 0.5, 1, 2, 3, 3]
    assert_equal(lengths_in(shown, "log"), np.minimum(np.arange(5000), 4095))
    assert make_batch(V1, size=2).problem.observation_space.high.max() == 3


@pytest.mark.parametrize("length", [1, 2, 500, 4095])
def test_the_shortest_queue_policy_sees_one_task_of_difference_on_the_log_scale(length):
    policy, (less, own) = ReferencePolicy("shortest-queue", 3), map(to_log_scale, (length - 1, length))
    rows = [[own, 0.25, own, own, less, own], [own, 0.25, own, own, own, own]]
    assert policy.policy("agent_4").predict(rows * 20)[0].tolist() == [3, 0] * 20


@pytest.mark.parametrize(
    ("env_id", "options"), [(V0, {"rejection_cost": 5}), (V1, {"rejection_cost": -1}), (V1, {"obs_type": "pixels"})]
)
def test_bad_options_are_refused(env_id, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        make_batch(env_id, **options)

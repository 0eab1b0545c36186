import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_equal
from pettingzoo.utils import BaseParallelWrapper

from pentathlon.envs.load_balancing.policies import ReferencePolicy
from pentathlon.envs.load_balancing.rules import neighbours_on
from pentathlon.streams import new_stream
from pentathlon.trainers import CheckpointError, CoLearning, evaluate, load
from pentathlon.trainers import colearning as tools
from pentathlon.trainers.colearning import context, sharing
from pentathlon.trainers.colearning.divergence import Moves
from pentathlon.trainers.colearning.learner import DIGITS, choose, state_of
from pentathlon.trainers.colearning.trainer import groups_of
from pentathlon.trainers.common import checkpoint
from tests.support import ROOT
from tests.trainers.tampering import setting, tampered

GRID, GRID_V1 = "LoadBalancing-v0", "LoadBalancing-v1"


def curves(**settings):
    traces = [tools.ServiceTrace() for _ in range(4)]
    for seed, trace in enumerate(traces):
        CoLearning(GRID, seed=seed, **settings).learn(10_000, trace)
    return [tools.learning_curve(trace.time, trace.tasks) for trace in traces]


def test_learners_beat_the_shortest_queue_and_sharing_speeds_them_up():
    baseline = curves(supervisors=0)
    assert np.mean([curve[-2000:] for curve in baseline]) == pytest.approx(25.8, abs=1.5)
    assert tools.relative_auc(curves(), baseline).mean == pytest.approx(0.43, abs=0.1)
    assert tools.relative_auc(curves(sharing="novel"), baseline).mean == pytest.approx(0.31, abs=0.1)


def test_both_arms_of_a_comparison_meet_the_same_tasks():
    alone, shared = (CoLearning(GRID, seed=5, supervisors=count).learn(500).env_info.env.states[0] for count in (0, 4))
    assert alone["rng"] == shared["rng"]
    assert_equal(alone["nodes"]["arrivals"], shared["nodes"]["arrivals"])
    assert alone["served"] != shared["served"]


@pytest.mark.parametrize("settings", [{}, {"features": "experience", "sharing": "random"}, {"sharing": "all"}])
def test_the_compiled_loop_equals_training_through_a_wrapper(settings):
    options = {"size": 4, "max_cycles": 90}
    fast = CoLearning(GRID, env_kwargs=options, seed=0, window=20, **settings).learn(200)
    slow = CoLearning(BaseParallelWrapper(pettingzoo.make("parallel", GRID, **options)), seed=0, window=20, **settings)
    assert_equal(slow.learn(200).learners.tables, fast.learners.tables)
    assert (slow.episodes_trained, slow.bytes_sent) == (2, fast.bytes_sent)


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("changed", [{"reward": "time"}, {"obs_type": "log"}, {"reward": "time", "obs_type": "log"}])
def test_the_time_reward_and_the_log_scale_teach_what_v0_teaches(changed, wrapped):
    options = {"size": 4, "max_cycles": 150}
    env = pettingzoo.make("parallel", GRID, **options, **changed)
    model = CoLearning(BaseParallelWrapper(env) if wrapped else env, seed=0, window=20).learn(400)
    plain = CoLearning(GRID, env_kwargs=options, seed=0, window=20).learn(400)
    assert_equal(model.learners.tables, plain.learners.tables)


def test_a_model_of_v1_plays_and_is_recorded_as_one_of_v0(tmp_path):
    old, new = (CoLearning(one, env_kwargs={"size": 4}, seed=0, sharing="all").learn(500) for one in (GRID, GRID_V1))
    new.save(tmp_path / "model")
    new = load(tmp_path / "model")
    ours, theirs = evaluate(new, GRID_V1, 2, max_steps=300), evaluate(old, GRID, 2, max_steps=300)
    assert_equal(ours.episodes["agent/service_time"], theirs.episodes["agent/service_time"])
    assert_equal(*(tools.record(model, 200, size=4).moves for model in (old, new)))
    with pytest.raises(ValueError, match="16 agents"):
        tools.record(new, 200)


def test_a_model_refuses_observations_on_the_other_scale():
    old, new = (CoLearning(one, env_kwargs={"size": 3}, seed=0) for one in (GRID, GRID_V1))
    for model, other in ((old, GRID_V1), (new, GRID)):
        with pytest.raises(ValueError, match="obs_type"):
            evaluate(model, pettingzoo.make("parallel", other, size=3, rate=0.5), 1)
    with pytest.raises(ValueError, match="obs_type"):
        new.predict({"agent_0": [7, 1, 0, 0, 0, 0]})


def test_the_state_and_the_policy_follow_their_formulas():
    assert np.unravel_index(state_of(np.float32([9, 1, 0, 2, 3, 1]), True), DIGITS) == (5, 0, 1, 2, 1)
    assert np.unravel_index(state_of(np.float32([20, 1, 0, 2, 3, 1]), False), DIGITS) == (7, 0, 0, 0, 0)
    learners = reporting()
    entry, legal = learners.tables[0, 0], np.int8([1, 1, 0, 1, 0])
    entry["value"] = [0.1, 0.09, 0.5, 0.01, 0.1]
    stream = new_stream(0)[0]
    frequencies = (
        np.bincount([choose(learners, entry, legal, stream, False) for _ in range(40_000)], minlength=5) / 40_000
    )
    powers = legal * entry["value"].astype(float) ** 11
    assert_allclose(frequencies, 0.995 * powers / powers.sum() + 0.005 * legal / 3, rtol=0.4)
    assert frequencies[0] == pytest.approx(0.995 * powers[0] / powers.sum(), abs=0.01)


def reporting(*reports):
    """Learners whose first agents have made these (state, action, reward) reports."""
    learners = CoLearning(GRID, env_kwargs={"size": 2}).learners
    for agent, own in enumerate(reports):
        learners.reports[agent, : len(own)], learners.n_reports[agent] = np.array(own, learners.reports.dtype), len(own)
    return learners


@pytest.mark.parametrize("only_untried", [False, True])
def test_a_merge_weighs_others_samples_at_a_tenth(only_untried):
    learners = reporting([(7, 2, 0.9)], [(7, 2, 0.2), (7, 2, 0.4), (8, 0, 0.5)])
    own = learners.tables[0]
    own["value"][7, 2], own["count"][7, 2], own["tried"][7] = 0.9, 1, 1 << 2
    sharing.share_with_all(learners, sharing.new_pool(), np.arange(2), only_untried)
    expected = (0.9, 1) if only_untried else (0.9 + 0.2 * (0.3 - 0.9) / 1.2, 1.2)
    assert (own["value"][7, 2], own["count"][7, 2]) == pytest.approx(expected)
    assert (own["value"][8, 0], own["count"][8, 0]) == pytest.approx((0.5, 0.1))
    assert not learners.tables["count"][2:].any()


def test_compression_sends_lines_and_counts_their_bytes():
    rewards = [0.1, 0.5, 0.2, 0.6, 0.3, 0.9]
    learners = reporting([(0, 0, 0.7), *((0, 1, reward) for reward in rewards)])
    assert sharing.transmit(learners, 1, False) == 7 * 6
    assert sharing.transmit(learners, 4, False) == 7 * 6 - 2 * 4
    line = np.polyval(np.polyfit(range(4), rewards[:4], 1), range(4))
    assert_allclose(learners.reports["reward"][0, :7], [0.7, *line, 0.3, 0.9], rtol=1e-6)


def test_partners_are_drawn_by_nearness_from_clusters():
    contexts, stream, chosen = np.zeros((4, 9)), new_stream(0)[0], np.zeros(4)
    contexts[:, 0] = 0, 0.5, 2, 3
    frequencies = np.mean(
        [(context.draw_partners(stream, contexts, 0, chosen), chosen.copy())[1] for _ in range(4000)], axis=0
    )
    softmax = np.exp(-contexts[1:, 0] / 0.5) / np.exp(-contexts[1:, 0] / 0.5).sum()
    assert_allclose(frequencies, [0, *(1 - (1 - softmax) ** 30)], atol=0.03)
    labels = context.clusters(stream, np.random.default_rng(0).normal(np.repeat([0, 20], 30)[:, None], size=(60, 9)))
    assert len(set(labels[:30])) == len(set(labels[30:])) == 1 != len(set(labels))


def test_supervisors_own_near_equal_blocks_grouped_by_open_directions():
    blocks = groups_of(neighbours_on(10), 9)
    assert sorted(sum(map(len, groups)) for groups in blocks) == [9] * 4 + [12] * 4 + [16]
    assert sorted(map(len, groups_of(neighbours_on(10), 1)[0])) == [1] * 4 + [8] * 4 + [64]
    with pytest.raises(ValueError, match="square"):
        CoLearning(GRID, supervisors=2)


def test_the_areas_of_hand_made_curves():
    assert tools.learning_curve([10, 60], [1, 2], smoothing=0.5) == pytest.approx([10, (2.5 + 30) / (0.25 + 1)])
    method, baseline = np.array([1.0, 9, 5, 4]), np.array([1.0, 9, 9, 6])
    assert tools.paired_areas(method, baseline, settled_from=1) == (5 + 1, 5 + 5 + 2)
    assert tools.relative_auc([method], [baseline], settled_from=1).mean == 0.5
    assert tools.relative_plain_area([method], [baseline]).mean == 19 / 25
    assert tools.windowed_area([9, 7, 3, 5, 1], window=2, smoothing=0.5) == 4 + 2


def test_divergence_ignores_the_names_of_directions_and_nothing_else():
    generator = np.random.default_rng(0)

    def moves(busy, reward=0.3, afterwards=1):
        """An agent that forwards to its one busy neighbour, whose queue is then in some bin."""
        state, after = (np.ravel_multi_index(np.eye(5, dtype=int)[busy] * level, DIGITS) for level in (2, afterwards))
        return Moves(
            np.full(5000, state), np.full(5000, busy), generator.normal(reward, 0.05, 5000), np.full(5000, after)
        )

    assert tools.model_divergence(moves(1), moves(3)) < 0.02
    assert tools.model_divergence(moves(1), moves(3, reward=0.35), weight=1) == pytest.approx(1 - np.exp(-1), abs=0.1)
    assert tools.model_divergence(moves(1), moves(3, afterwards=0)) == pytest.approx(0.5, abs=0.02)
    assert tools.model_divergence(moves(1), moves(0)) == 1


def test_real_features_have_more_fidelity_than_noise():
    recording = tools.record(ReferencePolicy("shortest-queue", 6, seed=0), 2000, size=6, pattern="center")
    noise = np.random.default_rng(0).normal(size=(36, 9))
    fidelities = [tools.fidelity(one, recording.moves, pairs=100) for one in (recording.features["experience"], noise)]
    assert fidelities[0] > abs(fidelities[1]) + 0.2


class Paying(BaseParallelWrapper):
    def __init__(self, change, **options):
        super().__init__(pettingzoo.make("parallel", GRID, size=5, **options))
        self.change = change

    def step(self, actions):
        observations, rewards, *rest = self.env.step(actions)
        return observations, {agent: self.change(reward) for agent, reward in rewards.items()}, *rest


@pytest.mark.parametrize("reward", ["local", "team"])
@pytest.mark.parametrize("scale", [0.01, 100, 1e-60, 1e60])
def test_the_scale_of_the_rewards_changes_nothing(scale, reward):
    scaled = CoLearning(Paying(lambda paid: scale * paid, reward=reward), seed=0).learn(300)
    plain = CoLearning(GRID, env_kwargs={"size": 5, "reward": reward}, seed=0).learn(300)
    assert_allclose(scaled.learners.tables["value"], plain.learners.tables["value"], rtol=1e-5)


def test_negative_rewards_are_refused():
    with pytest.raises(ValueError, match="negative"):
        CoLearning(Paying(lambda paid: paid - 1), seed=0).learn(10)


@pytest.mark.parametrize(("mean_work", "rate"), [(3, 0.35), (40, 0.062)])
def test_learners_beat_the_shortest_queue_on_other_work(mean_work, rate):
    options = {"mean_work": mean_work, "rate": rate, "max_cycles": 1000 * mean_work}
    model = CoLearning(GRID, env_kwargs=options, seed=0).learn(1000 * mean_work)
    ours, theirs = (
        evaluate(policy, GRID, 1, max_steps=4000, env_kwargs=options)["agent/service_time"].mean
        for policy in (model, ReferencePolicy("shortest-queue"))
    )
    assert ours < theirs


def test_a_large_group_is_clustered_in_small_parts_of_like_contexts(monkeypatch):
    sizes, share = [], sharing.share_by_context
    monkeypatch.setattr(sharing, "share_by_context", lambda *given: (sizes.append(len(given[3])), share(*given)))
    CoLearning(GRID, env_kwargs={"size": 40}, window=5, seed=0).learn(5)
    assert (max(sizes), sum(sizes)) == (91, 40**2 - 4)
    kinds = np.arange(2048) % 2
    contexts = np.random.default_rng(0).normal(size=(2048, 9)) + 20 * kinds[:, None]
    assert all(len(set(kinds[rows])) == 1 for rows in context.parts_of(contexts))


@pytest.mark.parametrize("settings", [{"compression": 2}, {"compress_processing": True}])
def test_a_setting_that_would_be_ignored_is_refused(settings):
    with pytest.raises(ValueError, match=f"{next(iter(settings))}.* no effect"):
        CoLearning(GRID, **settings)


@pytest.mark.parametrize("settings", [{"noise": 1, "sharing": "novel"}, {"sharing": "all", "supervisors": 0}])
def test_a_setting_is_accepted_beside_the_one_that_turns_it_off(settings):
    assert vars(CoLearning(GRID, **settings).settings).items() >= settings.items()


def test_every_view_of_a_policy_exposes_the_stream_that_it_draws_from():
    for policy in (CoLearning(GRID, seed=0), ReferencePolicy("random", seed=0)):
        agent, before = policy.policy("agent_11"), policy.prediction_stream.copy()
        first = agent.predict(np.ones((50, 6)))[0]
        agent.prediction_stream[:] = before
        assert_equal(agent.predict(np.ones((50, 6)))[0], first)


def test_an_old_file_keeps_the_rate_that_it_was_trained_at(tmp_path):
    manifest, arrays = checkpoint.read(ROOT / "tests" / "stored" / "format-1" / "co-learning.zip")
    manifest["task"]["recipe"]["options"] |= {"rate": None, "mean_work": 20.0}
    checkpoint.write(tmp_path / "old", manifest, arrays)
    assert load(tmp_path / "old").learn(10).env_info.env.problem.config.rates().max() == 0.1


@pytest.mark.parametrize(
    ("name", "field", "value"),
    [("model/tables", "value", np.nan), ("model/reports", "state", 648), ("environment/state", "freed", 10**9)],
)
def test_a_value_out_of_range_in_a_file_is_refused(name, field, value, tmp_path):
    model = CoLearning(GRID, env_kwargs={"size": 3}, seed=0).learn(50)
    with pytest.raises(CheckpointError, match="damaged"):
        load(tampered(model, tmp_path, name, setting(field, value))).learn(1)

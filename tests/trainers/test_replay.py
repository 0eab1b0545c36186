import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.streams import new_stream
from pentathlon.trainers import DRQN, CheckpointError, SelfPlay, load
from pentathlon.trainers.common import checkpoint
from pentathlon.trainers.deep.replay import SequenceReplay
from pentathlon.trainers.deep.settings import DRQNSettings
from tests.support import ROOT

TINY = {"encoder": 8, "lstm": 8, "head": 8, "n_envs": 2, "buffer_size": 400, "learning_starts": 20, "train_every": 16}
FORMAT_1 = ROOT / "tests" / "stored" / "format-1"


def filled(steps, **settings):
    """Two players' episodes. An observation is (episode, age + 1, length, terminates); a reward is its age + 1."""
    replay, generator = SequenceReplay(DRQNSettings(gamma=0.5, **settings), 2, 4, 2, 3, "f"), np.random.default_rng(0)
    obs, episodes = np.zeros((2, 4), np.float32), 0
    for _ in range(steps):
        for row in np.flatnonzero(obs[:, 1] == obs[:, 2] + (obs[:, 0] > 0)):
            episodes += 1
            obs[row] = episodes, 1, generator.integers(1, 20), generator.integers(2)
        next_obs = obs + np.float32([0, 1, 0, 0])
        over, terminates = obs[:, 1] == obs[:, 2], obs[:, 3] == 1
        moves = (
            obs,
            obs[:, 1].astype(int) % 3,
            obs[:, 1].astype(float),
            next_obs,
            over & terminates,
            over & ~terminates,
        )
        replay.add((*moves, np.ones(2, bool)), obs[:, :2].copy())
        obs = next_obs
    return replay


@pytest.mark.parametrize(("length", "burn_in", "n_steps"), [(1, 0, 1), (4, 0, 3), (4, 2, 2), (3, 7, 5)])
def test_sequences_stay_in_their_episode_with_the_right_returns_after_the_ring_wraps(length, burn_in, n_steps):
    replay = filled(777, buffer_size=200, batch_size=300, sequence_length=length, burn_in=burn_in, n_steps=n_steps)
    batch = replay.sample(new_stream(0)[0])
    observations = replay.observations(batch.items, np.zeros_like(batch.items), replay.span)
    learned_in = {}
    assert batch.mask.any(axis=0).all()
    for step, column in np.argwhere(batch.mask):
        episode, age, last, terminates = observations[step, column]
        first = observations[0, column]
        ahead = int(min(n_steps, last - age + 1))
        assert (episode, age) == (first[0], first[1] + step)
        assert_equal(batch.states[column], first[:2] * (first[1] > 1))
        assert batch.actions[step, column] == age % 3
        assert batch.returns[step, column] == sum((age + later) * 0.5**later for later in range(ahead))
        assert_equal(observations[batch.bootstrap_at[step, column], column, :2], [episode, age + ahead])
        assert batch.discounts[step, column] == (0 if terminates and age + ahead > last else 0.5**ahead)
        assert learned_in.setdefault((episode, age, last), batch.items[column]) == batch.items[column]
    middle = np.median([episode for episode, _, _ in learned_in]) // 1
    ages = {(age, last) for episode, age, last in learned_in if episode == middle}
    assert len(ages) == max(ages)[1]


def test_windows_are_padded_with_zeros_before_the_episode():
    replay = filled(777, buffer_size=200, batch_size=300, window=6, n_steps=1)
    items = replay.sample(new_stream(0)[0]).items
    for window in replay.observations(items, np.full_like(items, -5), 6).swapaxes(0, 1):
        ages = np.maximum(window[-1, 1] + np.arange(-5, 1), 0)
        assert_equal(window[:, :2], np.stack([window[-1, 0] * (ages > 0), ages], axis=1))


def test_prioritised_sampling_and_its_weights_follow_the_formula():
    alpha, beta = 0.7, 0.5
    settings = {"prioritized": True, "priority_alpha": alpha, "priority_beta": beta, "batch_size": 4000}
    replay, stream = filled(10, buffer_size=200, sequence_length=1, n_steps=1, **settings), new_stream(0)[0]
    batch = replay.sample(stream)
    items = np.unique(batch.items)
    assert_equal(batch.weights, 1)
    replay.reprioritize(batch, -(batch.items[None] % 7).astype(np.float32))
    chances = (items % 7 + 1e-3) ** alpha / ((items % 7 + 1e-3) ** alpha).sum()
    batch = replay.sample(stream)
    assert_allclose((batch.items == items[:, None]).mean(axis=1), chances, atol=1e-3)
    weights = (len(items) * chances[np.searchsorted(items, batch.items)]) ** -beta
    assert_allclose(batch.weights, weights / weights.max(), rtol=1e-5)


@pytest.mark.parametrize("preset", [None, "original"])
def test_a_transition_takes_under_a_kilobyte(preset):
    model = DRQN("MlpLstmPolicy", "Seeker-v0", preset=preset)
    assert sum(array.nbytes for array in model.learners[""].replay.rings) / model.settings.buffer_size < 1000


@pytest.mark.parametrize("steps", [0, 70, 1000])
def test_a_buffer_comes_back_whole_whether_empty_part_full_or_wrapped(steps, tmp_path):
    model = DRQN("MlpLstmPolicy", "Seeker-v0", seed=0, **TINY, prioritized=True).learn(steps)
    model.save(tmp_path / "m")
    assert_equal(load(tmp_path / "m").learners[""].replay.rings, model.learners[""].replay.rings)


def test_a_nearly_empty_buffer_is_not_stored_in_full(tmp_path):
    model = DRQN("MlpLstmPolicy", "Seeker-v0", seed=0).learn(640)
    capacity = sum(array.nbytes for array in model.learners[""].replay.rings)
    model.save(tmp_path / "m")
    assert sum(array.nbytes for array in checkpoint.read(tmp_path / "m")[1].values()) < capacity / 50


@pytest.mark.parametrize("algo", ["drqn", "self-play"])
def test_a_buffer_of_format_1_loses_nothing(algo):
    stored = checkpoint.read(FORMAT_1 / algo)[1]
    for number, learner in enumerate(load(FORMAT_1 / algo).learners.values()):
        before = checkpoint.under(f"model/role_{number}/replay", stored)
        assert_equal(learner.states, before.pop("actor_states"))
        assert_equal({name: getattr(learner.replay.rings, name) for name in before}, before)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("role_0/replay/cursors", value) for value in (-1, 10**9)],
        *[("role_0/replay/actions", value) for value in (-3, -1, 8)],
        *[("role_0/replay/priorities", value) for value in (-1, np.nan, np.inf)],
        *[("role_0/replay/filled", value) for value in (-1, 0, 10**9)],
        *[("role_0/replay/actor_states", value) for value in (-1, 0.5, 9, np.nan)],
        ("role_0/replay/ages", -1),
        ("role_0/replay/next_ages", -1),
        ("role_0/replay/highest", np.nan),
        ("role_0/replay/capacity", 7),
        ("role_1/updates", -10),
        ("role_1/adam/0/step", -1),
        ("role_1/reward_scaler", -1),
        ("past_0/states", 99),
    ],
)
def test_a_value_out_of_range_is_refused_on_load(name, value, tmp_path):
    SelfPlay("HideAndSeek-v0", seed=0, **TINY).learn(100).save(tmp_path / "m")
    manifest, arrays = checkpoint.read(tmp_path / "m")
    arrays[f"model/{name}"][...] = value
    checkpoint.write(tmp_path / "m", manifest, arrays)
    with pytest.raises(CheckpointError):
        load(tmp_path / "m")


@pytest.mark.parametrize(("name", "value"), [("cursors", 10**9), ("actions", 8), ("tree", np.nan), ("ages", -1)])
def test_a_value_out_of_range_in_format_1_is_refused_on_load(name, value, tmp_path):
    manifest, arrays = checkpoint.read(FORMAT_1 / "drqn")
    arrays[f"model/role_0/replay/{name}"][...] = value
    checkpoint.write(tmp_path / "m", manifest, arrays)
    with pytest.raises(CheckpointError, match="out of range"):
        load(tmp_path / "m")

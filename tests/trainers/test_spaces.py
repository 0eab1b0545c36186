"""Observations of every supported space, and action masks, through every kind of environment."""

import functools

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv
from gymnasium.vector.utils import batch_space, iterate
from numpy.testing import assert_equal
from stable_baselines3.common.vec_env import DummyVecEnv

from pentathlon.envs.adapters.vector import make_batch
from pentathlon.trainers import LinUCB, RandomAgent, evaluate, load
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.foreign_batches import GameCopies
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import rollout_for
from pentathlon.trainers.common.rows import as_rows, from_rows, leaves
from pentathlon.trainers.common.spaces import Spaces
from tests.trainers.toys import LENGTH, Clock, Clocks, mask_at

IMAGE = spaces.Box(0, 255, (2, 2, 3), np.uint8)
SPACES = [
    (spaces.MultiDiscrete([[3, 4], [2, 300]], start=[[-1, 0], [5, 0]]), np.int16),
    (spaces.MultiBinary([2, 3]), np.uint8),
    (spaces.Tuple([spaces.Discrete(32), spaces.Discrete(2, start=1)]), np.uint8),
    (spaces.Dict(image=IMAGE, direction=spaces.Discrete(4)), np.uint8),
    (spaces.Dict({7: spaces.Tuple([IMAGE, spaces.Dict({"a/b": spaces.Box(-1, 1, ())})])}), np.float32),
]


@pytest.mark.parametrize(("space", "dtype"), SPACES)
def test_an_observation_becomes_a_row_and_comes_back(space, dtype):
    batch = batch_space(space, 3).sample()
    rows, batched = as_rows(batch, space)
    assert (rows.dtype, len(rows), batched) == (dtype, 3, True)
    assert_equal(from_rows(rows, space), batch)
    for row, one in zip(rows, iterate(batch_space(space, 3), batch), strict=True):
        assert_equal(as_rows(one, space), (row[None], False))
    pair = Spaces.of(space, spaces.Discrete(2))
    assert Spaces.from_arrays(pair.to_arrays()) == pair


def test_a_row_by_hand_leaves_out_the_text():
    env = Clock()
    space = RandomAgent(env).observation_space
    assert as_rows(env.reset()[0], space)[0].tolist() == [[1, 1, 0, 0, 1]]
    assert [(path, columns) for path, _, columns in leaves(space)] == [
        (("nested", 0), slice(0, 1)),
        (("nested", 1), slice(1, 3)),
        (("time",), slice(3, 5)),
    ]


@pytest.mark.parametrize(
    "change",
    [{"time": [9, 0]}, {"time": [np.nan, 0]}, {"time": [1]}, {"time": [[1, 0]]}, {"time": "ab"}, {"nested": 3}],
)
def test_a_bad_observation_is_refused(change):
    env = Clock()
    with pytest.raises(ValueError, match="observation"):
        RandomAgent(env).predict(env.reset()[0] | change)


def test_spaces_that_cannot_be_used_are_refused(tmp_path):
    for space in (spaces.Text(3), spaces.Dict(a=spaces.Text(3)), spaces.Tuple([IMAGE, spaces.Text(3)])):
        with pytest.raises(ValueError, match="trainers need"):
            Spaces.of(space, spaces.Discrete(2))
    with pytest.raises(ValueError, match="needs a Box"):
        LinUCB("Blackjack-v1")
    RandomAgent("Blackjack-v1").learn(10).save(tmp_path / "m")
    assert load(tmp_path / "m").learn(10).predict((12, 3, 0))[0] in (0, 1)
    with pytest.raises(ValueError, match=r"needs Tuple\(Discrete\(32\)"):
        load(tmp_path / "m", env=Clock())


def flat(env):
    """Stable-Baselines3 takes no nested spaces and no text."""
    kept = spaces.Dict({key: part for key, part in env.observation_space.items() if key in ("time", "action_mask")})
    return gymnasium.wrappers.TransformObservation(env, lambda obs: {key: obs[key] for key in kept}, kept)


def batch(mode, masks):
    return SyncVectorEnv([functools.partial(Clock, masks, length) for length in (LENGTH, 5)], autoreset_mode=mode)


KINDS = {
    "single": Clock,
    **{mode: functools.partial(batch, mode) for mode in ("NextStep", "SameStep", "Disabled")},
    "VecEnv": lambda masks: DummyVecEnv([lambda: flat(Clock(masks)), lambda: flat(Clock(masks, 5))]),
    "game": Clocks,
    "games": lambda masks: GameCopies([Clocks(masks), Clocks(masks)]),
}
CASES = [
    (kind, masks)
    for kind in KINDS
    for masks in ("info", "observation", "method", None)
    if not (kind.startswith("game") and masks == "method")
]


@pytest.mark.parametrize(("kind", "masks"), CASES)
def test_masks_go_with_their_observations(kind, masks):
    rollout = rollout_for(EnvInfo.of(KINDS[kind](masks)))
    rollout.start(0)
    time = leaves(rollout.env_info.observation_space)[-1].columns.start
    for _ in range(12):
        expected = mask_at(rollout.observations[..., time, None])
        assert_equal(rollout.action_masks(), masks and expected)
        rollout.last.actions[:] = expected.argmax(axis=2)
        rollout.step()
        times = rollout.last.next_obs[..., time, None]
        assert (times[..., 0] == rollout.last.obs[..., time] + 1)[rollout.last.valid].all()
        unknown = rollout.ended[:, None, None] & (masks == "method" and kind in ("SameStep", "VecEnv"))
        assert_equal(rollout.next_action_masks(), masks and mask_at(times) | unknown)
    episodes, role = rollout.episodes.take(), "clock/" * kind.startswith("game")
    assert len(episodes["length"]) >= 3
    assert_equal(episodes[f"{role}time"], episodes["length"])


class Greedy:
    def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
        assert_equal(action_masks, mask_at(observation["time"][:, :1]))
        return 2 - action_masks[:, ::-1].argmax(axis=1), None


@pytest.mark.parametrize("kind", KINDS)
def test_an_evaluation_hands_over_nested_observations_and_masks(kind):
    episodes = evaluate(Greedy(), KINDS[kind]("info"), 4).episodes
    assert_equal(episodes["clock/" * kind.startswith("game") + "return"], 2 * episodes["length"] - 1)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_grids_masks_are_those_of_its_infos(mode):
    grid = {"size": 2, "rate": 0.4, "max_cycles": 9, "autoreset_mode": mode}
    ours = make_batch("LoadBalancing-v1", 3, **grid)
    twin = make_batch("LoadBalancing-v1", 3, **grid | {"autoreset_mode": "Disabled"})
    rollout = rollout_for(EnvInfo.of(ours))
    rollout.start(0)
    twin.reset(seed=0)
    for _ in range(9):
        rollout.step()
        masks = twin.step(rollout.last.actions)[4]["action_mask"]
        assert_equal(rollout.next_action_masks(), masks)
    assert rollout.ended.all()
    assert masks[..., 1:].any()
    assert_equal(rollout.action_masks(), masks if mode == "NextStep" else twin.reset()[1]["action_mask"])


def test_a_foreign_game_is_played_in_copies(monkeypatch):
    monkeypatch.setattr(pettingzoo, "parallel_registry", {"Clocks-v0": None})
    monkeypatch.setattr(pettingzoo, "make", lambda *_: Clocks(None))
    model = RandomAgent(make_env("Clocks-v0", 3)).learn(3 * LENGTH)
    assert (model.env_info.num_envs, model.episodes_trained) == (3, 3)


def test_a_policy_that_takes_any_agent_plays_a_role_in_one_call():
    class Counting(Greedy):
        def __init__(self, takes_any_agent):
            self.takes_any_agent, self.rows = takes_any_agent, []

        def predict(self, observation, state=None, episode_start=None, deterministic=False, action_masks=None):
            self.rows.append(len(episode_start))
            return super().predict(observation, action_masks=action_masks)

    apart, together = Counting(False), Counting(True)
    assert_equal(*(evaluate(one, KINDS["games"]("info"), 2).episodes for one in (apart, together)))
    assert (apart.rows, together.rows) == ([2] * 2 * LENGTH, [4] * LENGTH)

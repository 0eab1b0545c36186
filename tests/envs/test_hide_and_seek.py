import copy
import random

import gymnasium
import numpy as np
import pettingzoo
import pytest
import torch
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.hide_and_seek.board import FREE, WALL
from pentathlon.envs.hide_and_seek.config import Rewards
from pentathlon.envs.hide_and_seek.encoding import encode
from pentathlon.envs.hide_and_seek.rules import look, mark_agents
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.trainers import DRQN, CheckpointError, RandomAgent, load, pretrained
from pentathlon.trainers.common import checkpoint
from tests.reference.hide_and_seek import PlainGame, connected

GAME = "HideAndSeek-v0"
STAY, FORWARD, TURN_ABOUT = 0, 1, 4
CROWD = {"size": 6, "n_walls": 8, "n_seekers": 2, "n_hiders": 2, "radar_range": 4.5, "max_cycles": 60}


def plain_copy(env, row=0):
    state, grid, names = env.states[row], env.problem.constants.grid, env.problem.agents

    def place(cell):
        return cell % grid.stride - grid.margin, cell // grid.stride - grid.margin

    free = set(map(place, grid.cells[state["board"][grid.cells] != WALL].tolist()))
    places = dict(zip(names, map(place, state["cell"].tolist()), strict=False))
    headings, config = zip(names, state["heading"].tolist(), strict=False), env.problem.config
    zero_sum_over = config.max_cycles if config.rewards == "zero-sum" else None
    return PlainGame(free, places, headings, config.radar_range, zero_sum_over)


def placed(*rows, seeker="^", hider="^", **options):
    """A 5 × 5 game drawn by hand, with S for the seeker, H for the hider and # for walls."""
    env = pettingzoo.make("parallel", GAME, size=5, n_walls=0, **options)
    env.reset(seed=0)
    state, arena = env.states[0], env.problem.constants
    drawing = np.array(list("".join(rows).ljust(25, ".")))
    state["board"][arena.grid.cells] = np.where(drawing == "#", WALL, FREE)
    state["cell"] = [arena.grid.cells[drawing == mark][0] for mark in "SH"]
    state["heading"] = ["^>v<".index(seeker), "^>v<".index(hider)]
    mark_agents(state, arena)
    for agent in range(2):
        look(state, arena, agent)
    return env


def radar_of(*rows, **headings):
    env = placed(*rows, **headings)
    seen = env.observe_all()[0, 0]
    assert_allclose(seen, plain_copy(env).observe("seeker_0"), rtol=1e-6)
    return seen


def rewards_of(env, seeker, hider):
    return list(env.step({"seeker_0": seeker, "hider_0": hider})[1].values())


@pytest.mark.parametrize(
    ("boards", "options"),
    [
        (1000, {}),
        (500, CROWD),
        pytest.param(100_000, {}, marks=pytest.mark.slow),
        pytest.param(30, {"size": 80, "radar_range": 64}, marks=pytest.mark.slow),
    ],
)
def test_random_boards_are_connected_and_their_radars_equal_the_geometric_model(boards, options):
    batch = make_batch(GAME, boards, **options)
    observations = batch.reset(seed=0)[0]
    for row in range(boards):
        plain = plain_copy(batch, row)
        assert connected(plain.free)
        assert np.allclose(observations[row], [plain.observe(name) for name in batch.agents], rtol=1e-6)


@pytest.mark.parametrize("options", [{"size": 5, "n_walls": 4, "max_cycles": 60}, CROWD])
def test_whole_games_equal_the_plain_model(options):
    env, generator, captures = pettingzoo.make("parallel", GAME, **options), np.random.default_rng(0), 0
    for seed in range(30):
        env.reset(seed=seed)
        plain = plain_copy(env)
        while env.agents:
            actions = {name: int(generator.integers(8)) for name in env.agents}
            observations, rewards, terminations, _, infos = env.step(actions)
            expected = plain.step(actions)
            assert np.allclose(list(observations.values()), list(expected[0].values()), rtol=1e-6)
            assert (rewards, terminations) == expected[1:]
        captures += infos["seeker_0"]["caught"]
    assert 10 < captures < 30


@pytest.mark.parametrize(("size", "n_walls"), [(2, 2), (11, 60), (11, 119), (16, 200)])
def test_dense_boards_have_all_their_walls_and_stay_connected(size, n_walls):
    batch = make_batch(GAME, 200, size=size, n_walls=n_walls)
    batch.reset(seed=0)
    for plain in (plain_copy(batch, row) for row in range(200)):
        assert (len(plain.free), connected(plain.free)) == (size**2 - n_walls, True)
        assert len(set(plain.places.values()) & plain.free) == 2


def test_a_layout_that_cannot_exist_is_refused():
    with pytest.raises(ValueError, match="n_walls=120"):
        make_batch(GAME, n_walls=120)


def test_the_border_is_seen_from_a_corner():
    seen = radar_of("S....", ".....", ".....", "....H")
    assert_equal(seen[[0, 18, 36]], [[0.5, 1], [0.5, 1], [3, 0]])
    assert seen[27] == pytest.approx([0.5**0.5, 1])


def test_a_ray_through_a_corner_is_stopped_by_a_wall_on_either_side_but_not_by_an_agent():
    assert radar_of(".....", ".#H..", ".S#..")[27] == pytest.approx([0.5**0.5, 1])
    assert radar_of(".....", "..H..", ".S#..")[27] == pytest.approx([0.5**0.5, 1])
    assert radar_of(".....", "..H..", ".S...")[27] == pytest.approx([0.5**0.5, 2])
    assert radar_of(".....", ".H...", ".S...")[27] == pytest.approx([3, 0])
    assert 2 not in radar_of(".....", ".#H..", ".S#..")[:, 1]


def test_nothing_is_seen_through_a_wall():
    assert_equal(radar_of("..H..", ".....", "..S..")[18], [1.5, 2])
    assert 2 not in radar_of("..H..", "..#..", "..S..")[:, 1]


def test_a_hit_at_exactly_the_range_is_not_nearer_than_it():
    assert_equal(radar_of(".....", "...#.", ".....", ".....", ".S..H")[24], [3, 0])


@pytest.mark.parametrize(
    ("rows", "headings", "actions", "expected"),
    [
        pytest.param(["SH..."], "><", (FORWARD, STAY), [100, -100], id="capture by meeting"),
        pytest.param(["SH..."], "><", (FORWARD, FORWARD), [100, -100], id="capture by swapping"),
        pytest.param([".S.H."], "<>", (FORWARD, FORWARD), [-1, 1], id="moved"),
        pytest.param([".S.H."], "<>", (STAY, STAY), [-3, -3], id="did not move"),
        pytest.param(["#S..H"], "<>", (FORWARD, FORWARD), [-5, -5], id="hit a wall, and the border"),
        pytest.param([".S.H."], "><", (TURN_ABOUT, TURN_ABOUT), [-3 - 5, -3 + 5], id="lost sight"),
        pytest.param([".SH.."], "><", (STAY, STAY), [-3 + 2.5, -3 - 2.5], id="closed in"),
        pytest.param([".SH.."], "<>", (TURN_ABOUT, TURN_ABOUT), [-3 + 0.5, -3 - 0.5], id="near, on first sight"),
        pytest.param([".S.H."], "><", (STAY, STAY), [-3 + 0.5, -3 - 0.5], id="near"),
        pytest.param(["S..H."], "><", (STAY, STAY), [-3 + 0.25, -3 - 0.25], id="in sight"),
    ],
)
def test_each_row_of_the_reward_table(rows, headings, actions, expected):
    assert rewards_of(placed(*rows, seeker=headings[0], hider=headings[1]), *actions) == expected


def test_the_table_can_be_changed():
    assert rewards_of(placed(".S.H.", seeker=">", rewards="sparse"), STAY, FORWARD) == [0, 0]
    assert rewards_of(placed("SH...", seeker=">", rewards="sparse"), FORWARD, STAY) == [100, -100]
    assert rewards_of(placed(".S.H.", seeker="<", hider=">", rewards=Rewards(stayed=(7, 8))), STAY, STAY) == [7, 8]
    own, shared = (make_batch(GAME, 50, **CROWD, rewards=preset) for preset in ("shaped", "team"))
    actions = np.random.default_rng(0).integers(8, size=(50, 4))
    paid, pooled = ((batch.reset(seed=0), batch.step(actions))[1][1].reshape(50, 2, 2) for batch in (own, shared))
    assert_allclose(pooled, paid.mean(axis=2, keepdims=True).repeat(2, axis=2))


def test_the_overview_shows_walls_places_and_headings():
    overview = placed("S#...", "..H..", seeker=">", hider="<").state()
    assert {tuple(place): overview[tuple(place)] for place in np.argwhere(overview)} == {
        (0, 0, 1): 2,
        (0, 1, 0): 1,
        (1, 2, 2): 8,
    }


def test_the_encoding_is_the_same_from_the_option_and_from_the_function():
    raw, flat, encoded = (
        gymnasium.make_vec("Seeker-v0", 50, **one) for one in ({}, {"flatten": True}, {"encode": True})
    )
    radars = raw.reset(seed=0)[0]
    assert_equal(flat.reset(seed=0)[0], radars.reshape(50, 74))
    assert_equal(encoded.reset(seed=0)[0], encode(radars, np.full(50, -1)))
    actions = np.arange(50) % 8
    radars, features = raw.step(actions)[0], encoded.step(actions)[0]
    assert_equal(features, encode(radars, actions))
    assert_allclose(features[:, :37], 1 - radars[..., 0] / 3, atol=1e-6)
    assert_equal(features[:, 74:111], radars[..., 1] == 2)
    assert_equal(features[:, 148:].argmax(axis=1), actions)


def test_the_script_chases_flees_and_wanders():
    def choices(role, *rows, **headings):
        seen = placed(*rows, **headings).observe_all()[0, int(role == "hider")]
        return np.bincount(ScriptedPolicy(role, seed=0).predict(np.tile(seen, (2000, 1, 1)))[0], minlength=8) / 2000

    assert choices("seeker", ".....", "S.H..")[3] == 1
    assert choices("hider", "..S..", ".....", "..H..")[5] == 1
    assert choices("seeker", ".....", "..S..", "H....")[1::2] == pytest.approx([0.7, 0.15, 0, 0.15], abs=0.03)
    assert choices("seeker", "#S#..", ".....", "H....")[5] == 1


def test_the_scripted_opponent_walks_only_into_walls_behind_it():
    batch = gymnasium.make_vec("Hider-v0", 200, autoreset_mode="SameStep")
    batch.reset(seed=0)
    for _ in range(60):
        hits = batch.states["wall_hits"][:, 0].copy()
        batch.step(np.zeros(200, int))
        assert set(batch.states["last_action"][batch.states["wall_hits"][:, 0] > hits, 0]) <= {5}


class Spinner:
    """A model whose action depends on both its memory and what it sees."""

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        age = np.where(episode_start, 0, 0 if state is None else state) + 1
        return (age + observation.reshape(len(age), -1).sum(axis=1).astype(int)) % 8, age


def test_a_model_opponent_plays_as_it_would_in_the_two_player_game():
    small = {"size": 5, "n_walls": 2, "max_cycles": 20}
    solo, game = gymnasium.make("Seeker-v0", opponent=Spinner(), **small), pettingzoo.make("parallel", GAME, **small)
    solo.reset(seed=3)
    seen, age = game.reset(seed=3)[0], None
    for action in np.random.default_rng(0).integers(8, size=200):
        snapshot = solo.get_state()
        solo.step(0)
        solo.set_state(snapshot)
        reply, age = Spinner().predict(seen["hider_0"][None], age, [age is None])
        outcome = game.step({"seeker_0": action, "hider_0": reply[0]})
        assert_equal(solo.step(action), [part["seeker_0"] for part in outcome])
        seen = outcome[0]
        if not game.agents:
            seen, age, _ = game.reset()[0], None, solo.reset()


class Dice:
    """Someone else's stochastic model, which draws from all the global generators."""

    best_when_greedy = False

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        rolls = np.random.randint(8, size=len(observation)) + random.randrange(8) + int(torch.randint(8, ()))  # noqa: NPY002
        return rolls % 8 * (not deterministic), None


OWN_OPPONENTS = {
    "shipped": lambda: pretrained("Hider-v0"),
    "drqn": lambda: DRQN("MlpLstmPolicy", "Hider-v0", seed=0, epsilon_predict=0.5),
    "script": lambda: ScriptedPolicy("hider"),
}
OPPONENTS = OWN_OPPONENTS | {"random": lambda: RandomAgent("Hider-v0"), "foreign": Dice}


def replies(env, steps=40):
    """The opponents' actions, as [step, copy, opponent], while the seeker stands still."""
    moves = []
    for _ in range(steps):
        env.step(np.zeros(env.action_space.shape, int))
        moves.append(env.unwrapped.states["last_action"][:, 1:].copy())
    return np.array(moves)


@pytest.mark.parametrize(("told", "actions"), [(None, range(8)), (False, range(8)), (True, [0])])
def test_a_model_opponent_plays_its_own_way_unless_told_otherwise(told, actions):
    batch = make_batch(
        "Seeker-v0", 4, opponent=Dice(), size=16, **{"opponent_deterministic": told} if told is not None else {}
    )
    batch.reset(seed=0)
    assert set(replies(batch, 20).flat) == set(actions)


@pytest.mark.parametrize("name", OPPONENTS)
def test_a_seed_a_snapshot_or_a_copy_fixes_a_stochastic_opponent_and_no_generator_is_disturbed(name):
    model = OPPONENTS[name]()
    batch = make_batch("Seeker-v0", 3, opponent=model, max_cycles=15)

    def generators():
        own = getattr(model, "prediction_stream", np.zeros(0)).tolist()
        return random.getstate(), np.random.get_state(), torch.get_rng_state().numpy(), own  # noqa: NPY002

    before, observations = generators(), batch.reset(seed=1)[0]
    opening = replies(batch, 7)
    snapshot, twin = batch.get_state(), copy.deepcopy(batch)
    rest = replies(batch)
    assert_equal(generators(), before)
    model.predict(observations)
    batch.set_state(snapshot)
    assert_equal([replies(batch), replies(twin)], [rest, rest])
    batch.reset(seed=1)
    assert_equal(replies(batch, 7), opening)
    batch.reset(seed=10)
    assert (replies(batch, 7) != opening).any()


@pytest.mark.parametrize("name", OWN_OPPONENTS)
def test_against_our_stochastic_models_a_row_of_a_batch_equals_a_single_environment(name):
    options = {"opponent": OWN_OPPONENTS[name](), "n_hiders": 3, "size": 15}
    batch, single = make_batch("Seeker-v0", 3, **options), gymnasium.make("Seeker-v0", **options)
    batch.reset(seed=5)
    together = replies(batch)
    for row in range(3):
        single.reset(seed=5 + row)
        assert_equal(replies(single)[:, 0], together[:, row])


@pytest.mark.parametrize("env_id", [GAME, "Seeker-v0", "Hider-v0"])
@pytest.mark.parametrize(
    ("field", "index", "value"),
    [
        ("cell", 1, 10**6),
        ("cell", 0, 0),
        ("heading", 1, 4),
        ("echoes", (1, 5), -1),
        ("sighting", 0, 30_000),
        ("board", 17 * 8 + 8, 8),
        ("board", 17 * 8 + 2, FREE),
    ],
)
def test_a_stored_state_that_is_out_of_range_is_refused(env_id, field, index, value, tmp_path):
    RandomAgent(env_id, seed=0).learn(10).save(tmp_path / "m")
    manifest, arrays = checkpoint.read(tmp_path / "m")
    arrays["environment/state"][field][0][index] = value
    checkpoint.write(tmp_path / "m", manifest, arrays)
    with pytest.raises(CheckpointError, match="out of range"):
        load(tmp_path / "m").learn(0)


def test_every_state_of_a_crowded_game_passes_the_check():
    batch, generator = make_batch(GAME, 50, **CROWD | {"n_hiders": 3}), np.random.default_rng(0)
    batch.reset(seed=0)
    for _ in range(100):
        batch.step(generator.integers(8, size=(50, 5)))
        batch.problem.check_states(batch.states)

"""Zero-sum rewards, maps and pixels."""

import json

import gymnasium
import numpy as np
import pettingzoo
import pytest
import stable_baselines3
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.hide_and_seek.config import GameConfig
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy
from pentathlon.envs.sb3 import make_vec_env
from pentathlon.trainers import DRQN, PPO, RandomAgent, evaluate, load, pretrained
from tests.envs.test_hide_and_seek import CROWD, placed, plain_copy
from tests.reference.hide_and_seek import image, marked

GAME = "HideAndSeek-v1"
ROOMS = ("S..#...", "S..#.H.", ".....H.", "#..#.H.")
PIXELS = {"obs_type": "pixels"}


@pytest.mark.parametrize(
    "options",
    [
        {"size": 5, "n_walls": 4, "max_cycles": 60},
        CROWD | {"n_hiders": 3},
        {"board": ROOMS, "n_seekers": 2, "n_hiders": 2, "max_cycles": 60},
    ],
)
def test_games_equal_the_plain_model_sum_to_zero_and_return_the_steps_to_capture(options):
    env, generator, caught = pettingzoo.make("parallel", GAME, **options), np.random.default_rng(0), []
    seekers, hiders = ([name for name in env.possible_agents if role in name] for role in ("seeker", "hider"))
    for seed in range(20):
        env.reset(seed=seed)
        plain, returns, steps = plain_copy(env), dict.fromkeys(env.agents, 0), dict.fromkeys(env.agents, 0)
        while env.agents:
            actions = {name: int(generator.integers(8)) for name in env.agents}
            (observations, rewards, terminations, *_), expected = env.step(actions), plain.step(actions)
            assert np.allclose(list(observations.values()), list(expected[0].values()), rtol=1e-6)
            assert (rewards, terminations) == (pytest.approx(expected[1]), expected[2])
            assert sum(rewards.values()) == pytest.approx(0)
            for name, reward in rewards.items():
                returns[name], steps[name] = returns[name] + reward, steps[name] + 1
        left = np.array([1 - steps[name] / 60 for name in hiders])
        assert [returns[name] for name in hiders] == pytest.approx(-left / len(hiders))
        assert [returns[name] for name in seekers] == pytest.approx([left.mean() / len(seekers)] * len(seekers))
        caught += list(left > 0)
    assert 0.2 < np.mean(caught) < 1


def test_two_captures_in_one_step_are_both_paid_and_an_idle_seeker_gets_its_share():
    env = pettingzoo.make("parallel", GAME, board=["HSH", "#S#"], n_seekers=2, n_hiders=2, max_cycles=10)
    env.reset(seed=0)
    plain, actions = plain_copy(env), {"seeker_0": 0, "seeker_1": 0}
    for name in ("hider_0", "hider_1"):
        towards_middle = 1 if plain.places[name] == (0, 0) else 3
        actions[name] = 2 * ((towards_middle - plain.headings[name]) % 4) + 1
    assert list(env.step(actions)[1].values()) == pytest.approx([0.45, 0.45, -0.45, -0.45])


@pytest.mark.parametrize("env_id", ["Seeker-v1", "Hider-v1"])
def test_with_teammates_one_role_returns_its_own_steps_to_capture(env_id):
    batch, generator = make_batch(env_id, 200, **CROWD), np.random.default_rng(0)
    batch.reset(seed=0)
    returns, steps, playing = np.zeros(200), np.zeros((200, 2)), np.ones(200, bool)
    while playing.any():
        steps += batch.states["alive"][:, 2:] * playing[:, None]
        _, rewards, terminated, truncated, _ = batch.step(generator.integers(8, size=200))
        returns += rewards * playing
        playing &= ~(terminated | truncated)
    left = 1 - steps / 60
    assert_allclose(returns, left.mean(axis=1) / 2 if env_id == "Seeker-v1" else -left[:, 0] / 2, atol=1e-12)
    assert len(set(returns)) > 20


class Player:
    """The script, except that it acts at random with chance `noise`, and as `instead` says."""

    def __init__(self, role, noise=0.0, instead=lambda radars, actions: actions):
        self.script, self.noise, self.instead = ScriptedPolicy(role, seed=0), noise, instead
        self.generator = np.random.default_rng(0)

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        actions, count = self.instead(observation, self.script.predict(observation)[0]), len(observation)
        return np.where(
            self.generator.random(count) < self.noise, self.generator.integers(8, size=count), actions
        ), None


def stand_still(radars, actions):
    return 0 * actions


def wait_next_door(radars, actions):
    """Only turns while the hider is next door. The plain script trails it instead, and v0 pays more for that."""
    adjacent = ((radars[..., 1] == 2) & (radars[..., 0] < 0.6)).any(axis=1)
    return actions - adjacent


def keep_watch(radars, actions):
    """Turns on the spot until it sees an opponent."""
    return np.where((radars[..., 1] == 2).any(axis=1), actions, 2)


@pytest.mark.parametrize("role", ["seeker", "hider"])
def test_v1_orders_policies_by_their_steps_to_capture_and_v0_does_not(role):
    def means(version):
        players = [Player(role, noise) for noise in (1, 0.5, 0.1, 0)] + [pretrained(f"{role.title()}-v1")]
        habit = wait_next_door if role == "seeker" else keep_watch
        players += [Player(role, instead=habit), Player(role, instead=stand_still)]
        players += [Player("seeker")] * (role == "hider")  # It gives itself up, which ends v0's penalties.
        env_id, options = f"{role.title()}-{version}", {"opponent": "scripted"}
        results = [evaluate(player, env_id, 100, env_kwargs=options) for player in players]
        return [np.array([result[name].mean for result in results]) for name in ("return", "length")]

    (shaped, same_steps), (returns, steps) = means("v0"), means("v1")
    merit = -steps if role == "seeker" else steps
    assert_equal(steps, same_steps)
    assert (len(set(steps)), merit.argmax()) == (len(steps), 4)
    assert_equal(returns.argsort(), merit.argsort())
    assert ((shaped[:, None] > shaped + 10) & (merit[:, None] < merit - 10)).any()


def test_the_game_orders_seekers_by_their_steps_to_capture_too():
    seekers = [Player("seeker", noise) for noise in (1, 0.5, 0.1, 0)]
    seekers += [pretrained("Seeker-v1"), Player("seeker", instead=wait_next_door)]
    results = [evaluate({"seeker": seeker, "hider": Player("hider")}, GAME, 50) for seeker in seekers]
    returns, steps = (np.array([result[name].mean for result in results]) for name in ("seeker/return", "length"))
    assert len(set(steps)) == len(seekers)
    assert_equal(returns.argsort(), (-steps).argsort())


def test_the_shipped_models_play_the_game():
    assert evaluate(pretrained(GAME), GAME, 20)["seeker/return"].mean > 0.2


@pytest.mark.slow
def test_the_default_learns_to_seek():
    model = DRQN("MlpLstmPolicy", "Seeker-v1", seed=7).learn(600_000)
    assert evaluate(model, "Seeker-v1", 250)["return"].mean > 0.8


@pytest.mark.parametrize(
    ("rows", "seeker_marks", "hider_marks"),
    [(ROOMS, "S", "H"), (("..#", "H.H"), ".", "H"), (("..", ".#", "..", "#."), ".", ".")],
)
def test_a_map_fixes_the_walls_and_agents_start_on_each_of_their_marks(rows, seeker_marks, hider_marks):
    batch = make_batch(GAME, 100, board=rows, n_hiders=2)
    observations = batch.reset(seed=0)[0]
    games = [plain_copy(batch, row) for row in range(100)]
    for seen, plain in zip(observations, games, strict=True):
        assert (plain.free, len(set(plain.places.values()))) == (marked(rows, ".SH"), 3)
        assert np.allclose(seen, [plain.observe(name) for name in batch.agents], rtol=1e-6)
    for name, marks in zip(batch.agents, (seeker_marks, hider_marks, hider_marks), strict=True):
        assert {plain.places[name] for plain in games} == marked(rows, marks)
        assert {plain.headings[name] for plain in games} == {0, 1, 2, 3}
    batch.problem.check_states(batch.states)


def test_a_rectangle_has_an_overview_and_a_picture():
    env = pettingzoo.make("parallel", "HideAndSeek-v0", board=ROOMS, render_mode="rgb_array")
    env.reset(seed=0)
    assert env.state() in env.state_space
    assert_equal(env.state()[..., 0], [[mark == "#" for mark in row] for row in ROOMS])
    assert env.render().ndim == 3


@pytest.mark.parametrize(
    "text",
    ["...\n#..\nS.H", "\n\n    ...  \n    #..\n\tS.H\n    ", "...\r\n#..\r\nS.H\r\n", ["...\n", "#..\n", "S.H\n"]],
)
def test_a_map_is_read_as_people_write_it(text):
    assert GameConfig(board=text).board == ("...", "#..", "S.H")


@pytest.mark.parametrize("rows", [ROOMS, ("...", "..."), ("#..", "..."), ("...#", "...."), ("...",), ("S", "H")])
@pytest.mark.parametrize("separator", [",", ", ", "\n"])
def test_a_map_survives_a_flag_and_json(rows, separator):
    config = GameConfig(board=GameConfig.parse("board", separator.join(rows)))
    assert config.board == rows
    assert GameConfig.from_mapping(json.loads(json.dumps(config.to_json()[0]))) == config


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"board": "...\n.x."}, "'x' at row 2, column 2"),
        ({"board": "\n  ...\n  . ."}, "' ' at row 2, column 2"),
        ({"board": ["..#.", "...#"]}, "at row 1, column 4 that cannot be reached from row 1, column 1"),
        ({"board": ["S#..", "#..H"]}, "at row 1, column 1 that cannot be reached from row 1, column 3"),
        ({"board": "...\n...\n.."}, "2 cells in row 3, but 3"),
        ({"board": "...\n\n..."}, "0 cells in row 2"),
        ({"board": " \n"}, "no rows"),
        ({"board": []}, "no rows"),
        ({"board": "." * 1001}, "the most is 1,000"),
        ({"board": [[0, 1]]}, "board must be"),
        ({"board": "##"}, "it has 0, not 2"),
        ({"board": "SS"}, "it has 0, not 1"),
        ({"board": ROOMS, "n_seekers": 3}, "n_seekers=3 needs as many 'S'"),
        ({"board": ROOMS, "size": 11}, "size=11 contradicts"),
        ({"board": ROOMS, "size": 4}, "size=4 contradicts"),
        ({"board": ROOMS, "n_walls": 15}, "n_walls=15 contradicts"),
        (PIXELS | {"encode": True}, "encode=True needs"),
        (PIXELS | {"flatten": True}, "flatten=True needs"),
        ({"obs_size": 64}, "obs_size=64 has no effect"),
    ],
)
def test_a_bad_map_or_view_is_refused_with_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        gymnasium.make("Seeker-v1", **options)


def test_a_map_survives_a_checkpoint_and_a_snapshot_fits_no_other_map(tmp_path):
    RandomAgent(GAME, seed=0, env_kwargs={"board": "\n".join(ROOMS)}).learn(10).save(tmp_path / "m")
    assert load(tmp_path / "m").learn(10).env_info.env.unwrapped.problem.config.board == ROOMS
    batch, twin, mirrored = (make_batch(GAME, board=rows) for rows in (ROOMS, "\n".join(ROOMS), ROOMS[::-1]))
    observations = batch.reset(seed=0)[0]
    twin.set_state(batch.get_state())
    assert_equal(twin.observe_all(), observations)
    with pytest.raises(ValueError, match="same options"):
        mirrored.set_state(batch.get_state()._replace(origin=None))


def test_a_model_of_random_boards_is_evaluated_on_a_map():
    model = RandomAgent(GAME, seed=0, env_kwargs={"size": 9})
    assert evaluate(model, GAME, 20, env_kwargs={"board": "SH"})["length"].mean < 20
    with pytest.raises(ValueError, match="size=9 contradicts"):
        evaluate(model, GAME, env_kwargs={"board": "SH", "size": 9})


@pytest.mark.parametrize(("size", "reach"), [(84, 3.0), (37, 4.5), (16, 1.0)])
def test_images_equal_the_plain_model(size, reach):
    batch = make_batch(GAME, 6, **CROWD | PIXELS | {"obs_size": size, "radar_range": reach, "n_hiders": 6})
    assert batch.problem.observation_space == gymnasium.spaces.Box(0, 255, (size, size, 1), np.uint8)
    images = batch.reset(seed=0)[0][..., 0][:, [0, 2]]
    plain = [[plain_copy(batch, row).observe(name) for name in ("seeker_0", "hider_0")] for row in range(6)]
    assert_equal(images, [[image(rays, size, reach) for rays in pair] for pair in plain])
    assert set(images.flat) == {0, 64, 128, 192, 255}


def test_equal_radars_give_equal_images_and_every_sighting_shows():
    plain, drawn = (make_batch("Seeker-v1", 2000, size=5, n_walls=3, **view) for view in ({}, PIXELS))
    radars, images = plain.reset(seed=0)[0], drawn.reset(seed=0)[0]
    pairs = {(radar.tobytes(), picture.tobytes()) for radar, picture in zip(radars, images, strict=True)}
    assert len(pairs) == len({radar for radar, _ in pairs}) < 1500
    assert_equal((images == 255).any(axis=(1, 2, 3)), (radars[..., 1] == 2).any(axis=1))


def test_a_hidden_opponent_leaves_no_trace():
    def seen(*rows):
        return placed(*rows, **PIXELS).observe_all()[0, 0]

    behind_a_wall = seen("..H..", "..#..", "..S..")
    assert_equal(behind_a_wall, seen(".....", "..#..", "..S..", "..H.."))
    assert 255 not in behind_a_wall
    assert set(np.argwhere(seen(".....", "..#..", "..S.H") == 255)[:, 1] > 42) == {True}


@pytest.mark.parametrize(
    "opponent", [lambda: "scripted", lambda: ScriptedPolicy("hider"), lambda: pretrained("Hider-v1")]
)
def test_an_opponent_that_needs_the_radar_plays_the_same_in_a_game_of_pixels(opponent):
    batches = [make_batch("Seeker-v1", 4, opponent=opponent(), **view) for view in ({}, PIXELS)]
    for batch in batches:
        batch.reset(seed=0)
        for action in range(30):
            batch.step(np.full(4, action % 8))
    assert_equal(batches[0].states["cell"], batches[1].states["cell"])


def test_a_player_of_another_view_is_refused():
    with pytest.raises(ValueError, match="obs_type and obs_size"):
        make_batch("Seeker-v1", opponent=RandomAgent("Hider-v1", env_kwargs={"encode": True}), **PIXELS)
    with pytest.raises(ValueError, match="needs the raw or flattened radar"):
        evaluate(ScriptedPolicy("seeker"), "Seeker-v1", env_kwargs=PIXELS | {"obs_size": 74})


@pytest.mark.parametrize("make", [gymnasium.make, make_vec_env])
def test_stable_baselines_learns_from_the_images_and_then_plays_as_an_opponent(make):
    model = stable_baselines3.PPO("CnnPolicy", make("Hider-v1", **PIXELS), n_steps=8, batch_size=8, n_epochs=1).learn(8)
    options = PIXELS | {"opponent": model, "max_cycles": 3}
    assert evaluate(model, "Seeker-v1", 2, env_kwargs=options)["length"].mean <= 3


@pytest.mark.parametrize(
    "train",
    [
        lambda **given: DRQN("MlpLstmPolicy", "Seeker-v1", buffer_size=1000, learning_starts=100, **given),
        lambda **given: PPO("Seeker-v1", **given),
    ],
)
def test_the_tuned_encoder_is_left_out_on_pixels_and_refused_if_asked_for(train, tmp_path):
    given = {"seed": 0, "n_envs": 4, "env_kwargs": PIXELS | {"obs_size": 16, "max_cycles": 10}}
    train(**given).learn(300).save(tmp_path / "m")
    assert evaluate(load(tmp_path / "m").learn(50), "Seeker-v1", 2)["length"].mean <= 10
    with pytest.raises(ValueError, match="encode_radar=True needs"):
        train(**given, encode_radar=True)

"""The contest's rules, what it hides, its scripted players, and matches."""

import numpy as np
import pettingzoo
import pytest
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.contest.matches import match, win_shares
from pentathlon.envs.contest.players import BayesianPlayer, CopycatPlayer, CountingPlayer, RandomPlayer
from pentathlon.trainers import evaluate
from tests.reference.contest import PlainContest, splitmix_draws

GAME = "CandyContest-v0"
SMALL = {"n_machines": 6, "max_cycles": 40}


def start(seed=0, **options):
    env = pettingzoo.make("parallel", GAME, **options)
    observations = env.reset(seed=seed)[0]
    rules = {name: value for name, value in options.items() if name != "n_machines"}
    return env, observations, PlainContest(env.state()[0].tolist(), splitmix_draws(int(env.states["rng"][0])), **rules)


@pytest.mark.parametrize(
    "options",
    [
        {},
        SMALL | {"n_players": 3, "decay": 0.5},
        SMALL | {"decay": 1},
        SMALL | {"decay": 0},
        {"n_machines": 1, "max_cycles": 150},
    ],
)
def test_a_whole_game_equals_the_plain_model(options):
    (env, observations, plain), rng = start(**options), np.random.default_rng(0)
    while True:
        if len(plain.moves) < 50 or not env.agents:
            assert_equal(list(observations.values()), [plain.observe(seat) for seat in range(plain.n_players)])
        if not env.agents:
            break
        machines = rng.integers(len(plain.thresholds), size=plain.n_players).tolist()
        observations, rewards, terminated, truncated, _ = env.step(dict(zip(env.agents, machines, strict=True)))
        paid, is_over = plain.step(machines)
        assert list(rewards.values()) == paid
        assert (set(terminated.values()), set(truncated.values())) == ({is_over}, {False})
    assert env.states["threshold"][0, : len(plain.thresholds)].tolist() == plain.thresholds
    assert_equal(env.state()[1 + plain.n_players :].sum(axis=1), np.sum(plain.rewards, axis=0))


def test_first_thresholds_are_uniform_on_the_whole_numbers_from_0_to_100():
    batch = make_batch(GAME, 1010)
    batch.reset(seed=0)
    values, counts = np.unique(batch.states["threshold"][:, :100], return_counts=True)
    assert values.tolist() == list(range(101))
    assert abs(counts - 1000).max() < 130  # Four standard deviations.


def history(hidden, seed, **options):
    """All that each player is ever given, when the machines that only its rivals pull have the threshold `hidden`."""
    env = pettingzoo.make("parallel", GAME, render_mode="rgb_array", **SMALL, **options)
    rng, given, pictures = np.random.default_rng(seed), [env.reset(seed=seed)], []
    env.states["threshold"][0, 3:6] = hidden
    while env.agents:
        pictures.append(env.render())
        rivals = {agent: rng.integers(6) for agent in env.agents[1:]}
        given.append(env.step({"player_0": rng.integers(3)} | rivals))
    return {agent: [[part[agent] for part in one] for one in given] for agent in env.possible_agents}, pictures[::13]


@pytest.mark.parametrize("n_players", [2, 3])
def test_nothing_that_a_player_is_given_depends_on_a_rivals_rewards(n_players):
    (poor, poor_pictures), (rich, rich_pictures) = (history(hidden, 1, n_players=n_players) for hidden in (0, 100))
    assert sum(step[1] for step in rich["player_1"][1:]) > sum(step[1] for step in poor["player_1"][1:])
    assert poor["player_0"][-1][2]  # The last step is among those compared.
    assert_equal(poor["player_0"], rich["player_0"])
    assert_equal(poor_pictures, rich_pictures)


def test_the_picture_reveals_on_request():
    poor, rich = (history(hidden, 1, reveal=True)[1][0] for hidden in (0, 100))
    assert (poor != rich).any()


def test_thresholds_show_only_through_a_players_own_rewards():
    games, rng = 400, np.random.default_rng(0)
    batch = make_batch(GAME, games, n_machines=2, max_cycles=3, autoreset_mode="SameStep")
    first, info = batch.reset(seed=0)
    assert len(np.unique(first, axis=0)) == 1
    given, paid = [], []
    for machines in rng.integers(2, size=(3, 2)):
        observations, rewards, terminated, truncated, info = batch.step(np.tile(machines, (games, 1)))
        given += [observations, terminated, truncated, info["alive"]]
        paid.append(rewards)
    assert set(info["final_info"]) == {"alive", "_alive"} <= set(info)
    given = np.concatenate([one.reshape(games, 2, -1) for one in (*given, info["final_obs"])], axis=2)
    for seat in range(2):  # Each sequence of a player's own rewards goes with only one history.
        own = np.array(paid)[:, :, seat].T
        assert len(np.unique(np.hstack([own, given[:, seat]]), axis=0)) == len(np.unique(own, axis=0)) == 8


@pytest.mark.parametrize(("deviations", "options"), [(0, {}), (1.75, {}), (1, {"decay": 0.8, "n_players": 3})])
def test_the_bayesian_player_has_the_exact_posterior_and_pulls_its_best(deviations, options):
    env, observations, plain = start(n_machines=4, max_cycles=16, **options)
    player, state, rng = BayesianPlayer(deviations, decay=plain.decay, seed=0), None, np.random.default_rng(0)
    while env.agents:
        machine, state = player.predict(observations["player_1"], state)
        scores = [plain.bayesian_score(1, one, deviations) for one in range(4)]
        assert_allclose(state.records["score"][0, :4], scores)
        assert scores[machine] == pytest.approx(max(scores))
        actions = {agent: int(rng.integers(4)) for agent in env.agents} | {"player_1": int(machine)}
        plain.step(list(actions.values()))
        observations = env.step(actions)[0]


def answer(player, moves, paying):
    """The player's choice after some pairs of moves, of which only the draws that are `paying` pay."""
    plain = PlainContest([50] * 9, iter([0 if pays else 100 for own in paying for pays in (own, False)]))
    machine, state = player.predict(plain.observe(0))
    for pair in moves:
        plain.step(pair)
        machine, state = player.predict(plain.observe(0), state)
    return machine


def test_the_copycat_copies_only_a_repeat_and_leaves_after_a_loss():
    assert answer(CopycatPlayer(seed=0), [(0, 7), (1, 7)], [True, True]) == 7
    assert answer(CopycatPlayer(seed=0), [(0, 6), (1, 7)], [True, False]) == 0
    assert answer(CopycatPlayer(seed=0), [(0, 7), (7, 7)], [True, False]) == 0


def test_the_counting_player_stays_after_a_win_and_else_trusts_the_rivals_returns():
    moves = [(0, 7), (1, 6), (2, 7), (3, 7)]
    assert answer(CountingPlayer(seed=0), moves, [False, False, False, True]) == 3
    assert answer(CountingPlayer(seed=0), moves, [False] * 4) == 7


def test_exploring_beats_greed_which_beats_chance():
    assert win_shares(match([BayesianPlayer(), BayesianPlayer(0)], 40))[:, 0].mean() > 0.9
    assert win_shares(match([RandomPlayer(), BayesianPlayer(0)], 40))[:, 1].mean() > 0.9


def test_a_tie_is_shared():
    assert_equal(win_shares(np.array([[3, 1, 2], [4, 0, 4]])), [[1, 0, 0], [0.5, 0, 0.5]])


class Stepped(BayesianPlayer):
    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        assert observation.base is None
        return super().predict(observation, state)


def test_the_compiled_match_equals_stepping_from_python_whatever_the_players_own_seed_and_decay():
    options = SMALL | {"decay": 0.8}
    compiled = match([BayesianPlayer(decay=0.8), CountingPlayer()], 70, seed=3, **options)
    assert_equal(match([Stepped(), CountingPlayer()], 70, seed=3, **options), compiled)
    assert (compiled[:20] != compiled[50:]).any()
    assert (match([BayesianPlayer(), CountingPlayer()], 70, seed=4, **options) != compiled).any()


class Fixed:
    def __init__(self, choose):
        self.choose = choose

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        return self.choose(len(observation)), None


def test_any_number_of_anyones_players_can_meet():
    candy = match([Fixed(np.zeros), (same := BayesianPlayer()), same], 30, n_machines=12, max_cycles=60)
    assert candy.shape == (30, 3)
    assert candy[:, 0].mean() < 0.7 * candy[:, 1].mean()
    assert (candy[:, 1] != candy[:, 2]).any()


@pytest.mark.parametrize(
    ("players", "options", "message"),
    [
        ([RandomPlayer()], {}, "n_players"),
        ([RandomPlayer()] * 2, {"n_players": 3}, "there are 2 players"),
        ([RandomPlayer(), RandomPlayer], {}, "player_1 must be an object"),
        ([RandomPlayer(), Fixed(lambda count: 0)], {}, "player_1 must return a machine for each"),
        ([RandomPlayer(), Fixed(lambda count: [100] * count)], {}, "from 0 to 99"),
        ([RandomPlayer()] * 2, {"machines": 3}, "n_machines"),
    ],
)
def test_a_bad_match_is_refused(players, options, message):
    with pytest.raises(ValueError, match=message):
        match(players, 2, **options)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_a_player_starts_each_game_afresh_in_any_batch(mode):
    batch = make_batch(GAME, 20, autoreset_mode=mode, **SMALL)
    returns = evaluate(BayesianPlayer(), batch, 200).episodes["player/return"]
    assert returns[20:].mean() == pytest.approx(match([BayesianPlayer()] * 2, 400, **SMALL).mean(), rel=0.08)


def test_a_player_refuses_what_it_cannot_follow():
    env, observations, _ = start(**SMALL)
    player, first = BayesianPlayer(), observations["player_0"]
    second, third = (env.step(dict.fromkeys(env.agents, 0))[0]["player_0"] for _ in range(2))
    state, wild = player.predict(first)[1], np.where(np.arange(len(second)) == 18, 1e9, second)
    for observation, memory, message in [
        (second, None, "pass the state"),
        (third, state, "does not follow"),
        (wild, state, "does not follow"),
        (np.stack([second] * 2), state, "shape"),
        (second * np.nan, state, "finite"),
        (first[-8:], None, "does not start a game"),
        (np.zeros((0, 22)), None, "expected an observation"),
    ]:
        with pytest.raises(ValueError, match=message):
            player.predict(observation, memory)
    assert player.predict(second, state)[0] in env.action_space("player_0")

"""Seeded property tests, over the options and the action sequences of every environment."""

import pickle

import gymnasium
import numpy as np
import pandas as pd
import pettingzoo
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from pentathlon.envs import make_batch
from pentathlon.envs.bandit.gaussian import LARGEST
from pentathlon.envs.problem import MAX_REWARD
from pentathlon.registry import GAMES
from tests.envs.test_contest import start as start_contest
from tests.envs.test_hide_and_seek import plain_copy
from tests.envs.test_load_balancing import Arrivals
from tests.reference.flappy import PlainFlappy
from tests.reference.load_balancing import PlainGrid
from tests.support import GAME_IDS, OPTIONS, PROBLEM_IDS

seeded = settings(max_examples=30, derandomize=True, deadline=None, database=None)
seeds = st.integers(0, 2**70)
chances, rewards = st.floats(0, 1), st.floats(-MAX_REWARD, MAX_REWARD)
# Each turn is a number whose digits are the agents' actions, held for a while so that episodes get somewhere.
turns = st.lists(st.tuples(st.integers(0, 2**128), st.integers(1, 12)), min_size=5, max_size=25)


def actions_of(turns, agents, count):
    for number, repeats in turns:
        yield from [[number // count**seat % count for seat in range(agents)]] * repeats


@st.composite
def machines(draw):
    probabilities = draw(st.lists(chances, min_size=1, max_size=40))
    return {"probabilities": probabilities, "payouts": draw(st.none() | st.tuples(*[rewards] * len(probabilities)))}


@st.composite
def rows(draw, source):
    matrix = st.integers(1, 4).flatmap(lambda actions: st.tuples(*[st.tuples(*[rewards] * actions)] * 2))
    split = st.sampled_from(["all", "train", "test"])
    return draw(source) | {"rewards": draw(matrix), "balanced": draw(st.booleans()), "split": draw(split)}


@st.composite
def tables(draw):
    cells = st.tuples(st.floats(-1e30, 1e30) | st.none(), st.sampled_from(["red", "Red ", "blå", "=1+1"]))
    frame = pd.DataFrame(draw(st.lists(cells, min_size=12, max_size=40)), columns=["size", "colour"])
    frame = frame.astype({"size": float}).assign(kind=np.arange(len(frame)) % 2)
    return {"data": frame, "target": "kind", "numbers": "size"}


@st.composite
def boards(draw, **more):
    size, seekers, hiders = draw(st.integers(2, 9)), draw(st.integers(1, 2)), draw(st.integers(1, 2))
    drawn = st.fixed_dictionaries(
        {
            "n_walls": st.integers(0, size**2 - seekers - hiders),
            "radar_range": st.integers(4, 26).map(lambda quarters: quarters / 4),
            "max_cycles": st.integers(1, 60),
            **more,
        }
    )
    return {"size": size, "n_seekers": seekers, "n_hiders": hiders} | draw(drawn)


VIEWS = {"rewards": st.sampled_from(["shaped", "sparse", "team"]), "flatten": st.booleans(), "encode": st.booleans()}
SOLO = boards(**VIEWS, opponent=st.sampled_from(["random", "scripted"]))
BIRD = {"gap": st.integers(24, 180), "max_score": st.none() | st.integers(1, 3)}
GRID = {
    "size": st.integers(1, 5),
    "pattern": st.sampled_from(["border", "center"]),
    "rate": st.none() | chances,
    "mean_work": st.floats(1, 20) | st.just(10**6),
}
HALL = {
    "n_machines": st.integers(1, 128),
    "n_players": st.integers(2, 4),
    "max_cycles": st.integers(1, 80),
    "decay": chances,
}
CHOICES = {
    "CandyBandit-v0": machines(),
    "GaussianBandit-v0": st.fixed_dictionaries(
        {"arms": st.integers(1, 40), "offset": st.floats(-LARGEST, LARGEST)}
        | dict.fromkeys(("noise", "drift"), st.floats(0, LARGEST))
    ),
    "CandyContest-v0": st.fixed_dictionaries(HALL),
    "TelcoChurn-v0": rows(st.just(OPTIONS["TelcoChurn-v0"])),
    "SyntheticChurn-v0": rows(st.fixed_dictionaries({"rows": st.integers(10, 300)})),
    "TableBandit-v0": rows(tables()),
    "FlapPyBird-v0": st.fixed_dictionaries(BIRD | dict.fromkeys(("death_reward", "step_reward"), rewards)),
    "Seeker-v0": SOLO,
    "Hider-v0": SOLO,
    "HideAndSeek-v0": boards(**VIEWS),
    "LoadBalancing-v0": st.fixed_dictionaries(
        GRID
        | {
            "max_cycles": st.integers(1, 80),
            "reward": st.sampled_from(["local", "team"]),
            "window": st.integers(1, 1024),
        }
    ),
}


def step_alone(env, chosen, blank):
    """What a batch in next-step mode owes for this copy: its observation and its reward."""
    if isinstance(env, gymnasium.Env):
        observation, reward, *_ = (env.reset()[0], 0) if env.states["ended"][0] else env.step(chosen[0])
        return observation, reward
    actions = dict(zip(env.possible_agents, chosen, strict=True))
    seen, paid, *_ = env.step({name: actions[name] for name in env.agents}) if env.agents else (env.reset()[0], {})
    return [seen.get(name, blank) for name in actions], [paid.get(name, 0) for name in actions]


@pytest.mark.parametrize("env_id", PROBLEM_IDS + GAME_IDS)
@seeded
@given(data=st.data(), seed=seeds, turns=turns)
def test_a_batch_stays_in_bounds_and_equals_a_single_copy_that_is_pickled_on_the_way(env_id, data, seed, turns):
    chosen = getattr(env_id, "options", None) or data.draw(CHOICES[env_id.replace("-v1", "-v0")])
    batch = make_batch(env_id, 2, autoreset_mode="NextStep", **chosen)
    env = pettingzoo.make("parallel", env_id, **chosen) if env_id in GAMES else gymnasium.make(env_id, **chosen)
    batch.reset(seed=seed)
    env.reset(seed=seed + 1)
    agents, blank = len(getattr(batch, "agents", "1")), np.zeros(batch.problem.observation_space.shape)
    for step, actions in enumerate(actions_of(turns, agents, int(batch.problem.action_space.n))):
        env = pickle.loads(pickle.dumps(env)) if step == 4 else env
        observations, paid, *_ = batch.step(np.reshape([actions[::-1], actions], batch.action_space.shape))
        assert observations in batch.observation_space
        assert np.isfinite(paid).all()
        expected = step_alone(env, actions, blank)
        assert np.array_equal(observations[1], expected[0])
        assert np.array_equal(paid[1], expected[1])


@seeded
@given(chosen=machines(), seed=seeds, turns=turns)
def test_a_machine_pays_its_payout_or_nothing_and_its_regret_is_exact(chosen, seed, turns):
    env, probabilities = gymnasium.make("CandyBandit-v0", **chosen), np.array(chosen["probabilities"])
    payouts = np.array(chosen["payouts"] or np.ones_like(probabilities))
    env.reset(seed=seed)
    for (machine,) in actions_of(turns, 1, len(payouts)):
        _, reward, _, _, info = env.step(machine)
        assert reward in {0: [0], 1: [payouts[machine]]}.get(probabilities[machine], [0, payouts[machine]])
        assert info["regret"] == (probabilities * payouts).max() - probabilities[machine] * payouts[machine]


@seeded
@given(chosen=st.fixed_dictionaries(HALL), seed=seeds, turns=turns)
def test_any_contest_equals_the_plain_model(chosen, seed, turns):
    env, _, plain = start_contest(seed, **chosen)
    for machines in actions_of(turns, chosen["n_players"], chosen["n_machines"]):
        observations, paid, *_ = env.step(dict(zip(env.agents, machines, strict=True)))
        assert (list(paid.values()), not env.agents) == plain.step(machines)
        assert [seen.tolist() for seen in observations.values()] == list(map(plain.observe, range(len(machines))))
        if not env.agents:
            break


@seeded
@given(
    gap=BIRD["gap"], tops=st.lists(st.integers(80, 221), min_size=12, max_size=12), aim=st.integers(25, 60), turns=turns
)
def test_any_flight_equals_the_plain_model(gap, tops, aim, turns):
    env, plain = gymnasium.make("FlapPyBird-v0", gap=gap), PlainFlappy(tops, gap)
    observation = env.reset(options={"gaps": tops})[0]
    for (whim,) in actions_of(turns, 1, 30):
        action = int(observation[1] - observation[2] < aim or whim == 1)
        observation, _, died, _, info = env.step(action)
        assert (died, info["score"]) == (plain.step(action), plain.score)
        if died:
            break
        assert observation.tolist() == plain.observe()


@seeded
@given(chosen=boards(), seed=seeds, turns=turns)
def test_any_game_of_hide_and_seek_equals_the_plain_model(chosen, seed, turns):
    env = pettingzoo.make("parallel", "HideAndSeek-v0", **chosen)
    env.reset(seed=seed)
    plain = plain_copy(env)
    for drawn in actions_of(turns, env.max_num_agents, 8):
        actions = {name: action for name, action in zip(env.possible_agents, drawn, strict=True) if name in env.agents}
        (observations, *outcome), expected = env.step(actions)[:3], plain.step(actions)
        assert_allclose(list(observations.values()), list(expected[0].values()), rtol=1e-6)
        assert tuple(outcome) == expected[1:]
        if not env.agents:
            break


@seeded
@given(chosen=st.fixed_dictionaries(GRID), seed=seeds, turns=turns)
def test_any_routing_equals_the_plain_model(chosen, seed, turns):
    env, plain = make_batch("LoadBalancing-v0", **chosen), PlainGrid(chosen["size"], chosen["mean_work"])
    observations, arrivals = env.reset(seed=seed)[0], Arrivals(env)
    for actions in actions_of(turns, len(plain.cells), 5):
        plain.arrive(arrivals.take())
        assert_equal(observations[0], list(map(plain.observe, plain.cells)))
        observations, paid, *_ = env.step([actions])
        assert_allclose(paid[0], plain.step(actions), rtol=1e-12)

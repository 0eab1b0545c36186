"""With NUMBA_DISABLE_JIT=1 kernels run as Python, and give what they give compiled."""

import pytest

from tests.support import ROOT, python

PLAY = """
from tests.support import GAME_IDS, PROBLEM_IDS, draws, make, make_game, play, play_game

for env_id in PROBLEM_IDS:
    env = make(env_id)
    print(env.reset(seed=0), play(env, draws(env.action_space, 40)))
for env_id in GAME_IDS:
    env = make_game(env_id)
    print(env.reset(seed=0), play_game(env, 40))
"""
TRAIN = """
import hashlib
from pentathlon.trainers.common.catalogue import trainer_class
from tests.support import options

for algo, env_id, steps in {}:
    model = trainer_class(algo)(env=env_id, env_kwargs=options(env_id), seed=0).learn(steps)
    states = model.env_info.native.states
    fields = b"".join(states[name].tobytes() for name in ("rng", "elapsed"))
    print(algo, model.steps_trained, model.episodes_trained, hashlib.sha256(fields).hexdigest())
    model.observation_space.seed(0)
    seen = [model.observation_space.sample() for _ in range(10)]
    if not model.env_info.is_game:
        print([int(model.predict(one)[0]) for one in seen])
"""
KERNEL_TRAINERS = [
    *[(algo, "CandyBandit-v0", 200) for algo in ("random", "epsilon-greedy", "ucb", "thompson", "horizon-index")],
    ("gradient", "GaussianBandit-v0", 200),
    ("threshold-regression", "CandyContest-v0", 320),
    ("linucb", "TelcoChurn-v0", 40),
    ("linear-thompson", "SyntheticChurn-v0", 40),
    ("contextual", "TableBandit-v0", 300),
    ("q-learning", "FlapPyBird-v0", 1000),
    ("co-learning", "LoadBalancing-v0", 250),
]
DEEP_TRAINERS = [("drqn", "Seeker-v0", 640), ("drqn", "Hider-v0", 640), ("self-play", "HideAndSeek-v0", 640)]


def assert_same_as_compiled(code):
    assert python(code, ROOT, NUMBA_DISABLE_JIT="1") == python(code, ROOT, NUMBA_DISABLE_JIT="0")


def test_every_id_plays_as_it_does_compiled():
    assert_same_as_compiled(PLAY)


@pytest.mark.slow
@pytest.mark.parametrize("runs", [KERNEL_TRAINERS, DEEP_TRAINERS], ids=["kernels", "deep"])
def test_every_id_trains_as_it_does_compiled(runs):
    assert_same_as_compiled(TRAIN.format(runs))

"""What is timed, and against which peer."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.registry import GAMES
from pentathlon.scripts.studies import peers
from pentathlon.scripts.studies.speed import stepping, training
from pentathlon.scripts.studies.speed.stepping import Subject
from pentathlon.scripts.studies.speed.stopwatch import Runner, Work
from pentathlon.scripts.studies.speed.training import SB3, Ours


class Race(NamedTuple):
    part: str
    interface: str
    ours: Runner
    peer: Runner


def _with(env_id: str, **options: Any) -> Subject:
    return Subject(env_id, options.copy)


def _customers(rows: int, **options: Any) -> dict[str, Any]:
    """A table of the Telco one's shape, so that timing needs no download."""
    from pentathlon.envs.churn.synthetic import draw_customers

    table, _, leaving = draw_customers(rows)
    return {"data": table.assign(Churn=np.where(leaving > 0.4, "Yes", "No")), **options}


def _digits(times: int, **options: Any) -> dict[str, Any]:
    from sklearn.datasets import load_digits

    return {"data": pd.concat([load_digits(as_frame=True).frame] * times), "target": "target", **options}


_BOARD = {"size": 35, "n_walls": 150, "n_hiders": 2, "radar_range": 4, "rewards": "team"}
LARGE = {
    "CandyBandit-v0": _with("CandyBandit-v0", probabilities=np.linspace(0.1, 0.8, 60)),
    "TelcoChurn-v0": Subject("TelcoChurn-v0", partial(_customers, 70_430, balanced=False)),
    "SyntheticChurn-v0": _with("SyntheticChurn-v0", rows=200_000, balanced=False),
    "TableBandit-v0": Subject("TableBandit-v0", partial(_digits, 10, balanced=True)),
    "FlapPyBird-v0": _with("FlapPyBird-v0", gap=140, step_reward=0.1, max_score=1000),
    "Seeker-v0": _with("Seeker-v0", **_BOARD, opponent="scripted"),
    "Hider-v0": _with("Hider-v0", **_BOARD, opponent="random"),
    "HideAndSeek-v0": _with("HideAndSeek-v0", **_BOARD),
    "LoadBalancing-v0": _with("LoadBalancing-v0", size=32, pattern="center", reward="team"),
}
"""Ten times the machines, rows, cells or agents, with options that nothing was tuned for. The bird has no size."""
USUAL = {env_id: Subject(env_id) for env_id in LARGE} | {
    "TelcoChurn-v0": Subject("TelcoChurn-v0", partial(_customers, 7043)),
    "TableBandit-v0": Subject("TableBandit-v0", partial(_digits, 1)),
}
SIZES = {"": USUAL, ", large": LARGE}

_SB3, _SUPERSUIT = ("sb3_contrib", "torch._dynamo"), ("supersuit",)
POLE, PAPER = Subject("CartPole-v1"), Subject("classic/rps-v2")
CARTPOLE = Runner("CartPole-v1", partial(stepping.single, POLE))
FLAPPY = Runner(
    "flappy-bird-gymnasium",
    partial(stepping.single, _with("flappy_bird_gymnasium:FlappyBird-v0", use_lidar=False)),
    ("flappy_bird_gymnasium",),
)


def _vector_cartpole(copies: int) -> Runner:
    return Runner(f"vector CartPole-v1 × {copies:,}", partial(stepping.batch, POLE, copies))


def _environment_races(name: str, subject: Subject) -> Iterator[Race]:
    def race(interface: str, make: "partial[Work]", peer: Runner) -> Race:
        return Race("environments", interface, Runner(name, make, _SB3 if interface == "SB3 × 64" else ()), peer)

    if subject.env_id in GAMES:
        yield race("single", partial(stepping.parallel, subject), CARTPOLE)
        yield race("AEC", partial(stepping.turns, subject), Runner("rps_v2", partial(stepping.turns, PAPER)))
    else:
        yield race("single", partial(stepping.single, subject), FLAPPY if "FlapPy" in name else CARTPOLE)
    for copies in (1, 64) if subject.env_id == "LoadBalancing-v0" else (1, 64, 4096):  # More would pass 8 GiB.
        by_agent = subject.env_id in stepping.COUNTED_BY_AGENT
        agents = subject.options().get("size", 10) ** 2 if by_agent else 1
        yield race(
            f"batch × {copies:,}",
            partial(stepping.batch, subject, copies),
            _vector_cartpole(min(copies * agents, 4096)),
        )
    dummy = Runner("DummyVecEnv of CartPole-v1 × 64", partial(stepping.rows, stepping.sb3_vec_env, POLE, 64), _SB3)
    yield race("SB3 × 64", partial(stepping.rows, stepping.our_vec_env, subject, 64), dummy)
    yield race(
        "render", partial(stepping.frames, subject), Runner("CartPole-v1's render", partial(stepping.frames, POLE))
    )


class Entry(NamedTuple):
    env_id: str
    steps: int
    rival: str
    """The nearest algorithm of SB3's."""
    untuned: dict[str, Any]
    foreign: Subject | None = None
    """Someone else's environment. Without one, ours goes behind a wrapper."""


TRAINERS = {
    "random": Entry("CandyBandit-v0", 50_000, "PPO", {}),
    "epsilon-greedy": Entry("CandyBandit-v0", 50_000, "PPO", {"decay": 0.99}),
    "ucb": Entry("CandyBandit-v0", 5000, "PPO", {"index": "kl"}),
    "thompson": Entry("CandyBandit-v0", 20_000, "PPO", {"posterior": "gaussian"}),
    "horizon-index": Entry("CandyBandit-v0", 20_000, "PPO", {"exploration": 1}),
    "linucb": Entry("SyntheticChurn-v0", 10_000, "PPO", {"link": "identity"}),
    "linear-thompson": Entry("SyntheticChurn-v0", 10_000, "PPO", {"exploration": 1}),
    "contextual": Entry("SyntheticChurn-v0", 4000, "PPO", {"oracle": "neural", "provider": "sample"}),
    "q-learning": Entry("FlapPyBird-v0", 500_000, "DQN", {"update": "step", "epsilon": 0.05}, Subject("FrozenLake-v1")),
    "drqn": Entry("Seeker-v0", 2560, "RecurrentPPO", {"prioritized": True, "burn_in": 4}, POLE),
    "self-play": Entry("HideAndSeek-v0", 2560, "RecurrentPPO", {"prioritized": True}, PAPER),
    "co-learning": Entry("LoadBalancing-v0", 230, "PPO", {"supervisors": 4, "features": "experience"}),
    "ppo": Entry("Seeker-v0", 512, "PPO", {}),
    "recurrent-ppo": Entry("Seeker-v0", 1024, "RecurrentPPO", {}),
}


def _thompson(subject: Subject) -> Runner:
    return Runner("MABWiser's Thompson", partial(training.peer_bandit, peers.MABWiserThompson, subject), ("mabwiser",))


def _wabbit(subject: Subject) -> Runner:
    make = partial(training.peer_bandit, peers.VowpalWabbit, subject, flags="")
    return Runner("Vowpal Wabbit", make, ("vowpalwabbit",))


def _trainer_races(algo: str, size: str) -> Iterator[Race]:
    entry = TRAINERS[algo]
    subject, deep = SIZES[size][entry.env_id], entry.env_id in ("Seeker-v0", "HideAndSeek-v0")
    ours = Ours(algo, subject, entry.steps, entry.untuned if size else {})
    seen = subject._replace(options=partial(_encoded, subject)) if deep else subject
    copies = 1 if algo == "co-learning" else 64
    rival = SB3(entry.rival, seen, copies, stepping.sb3_vec_env if "ppo" in algo else stepping.our_vec_env)
    yardstick = {"CandyBandit-v0": _thompson, "SyntheticChurn-v0": _wabbit}.get(entry.env_id)

    def race(interface: str, timed: Any, mine: Ours = ours, theirs: SB3 = rival, **how: Any) -> Race:
        needs = _SB3 + _SUPERSUIT * (theirs.route is stepping.supersuit_vec_env)
        peer = Runner(f"SB3's {entry.rival}", partial(timed, theirs, **how), needs)
        runner = Runner(algo + size, partial(timed, mine, **how), _SB3 * deep)
        return Race(
            "trainers", interface, runner, yardstick(subject) if yardstick and timed is training.learning else peer
        )

    yield race("learn", training.learning)
    if "ppo" not in algo:  # The baselines take only our ids.
        foreign = ours._replace(subject=entry.foreign or subject, wrapped=entry.foreign is None)
        foreign = foreign._replace(steps=min(entry.steps, 10 if algo == "co-learning" else 500 if deep else 2000))
        if algo in ("self-play", "co-learning"):
            theirs = SB3(entry.rival, foreign.subject, 1, stepping.supersuit_vec_env)
        else:
            theirs = SB3(entry.rival, foreign.subject, 8 if deep else 1)
        yield race("learn, foreign", training.learning, foreign, theirs)
    yield race("predict × 1", training.predicting, many=False)
    yield race(f"predict × {training.MANY:,}", training.predicting, many=True)
    buffer = {"buffer_size": 200_000 * (2 if algo == "self-play" else 1)}  # As many transitions as ours keep.
    stored = rival._replace(algo="DQN", settings=buffer) if algo in ("drqn", "self-play") else rival
    for interface in ("save", "load"):
        made = race(interface, training.storing, theirs=stored, loads=interface == "load")
        yield made._replace(peer=made.peer._replace(name=f"SB3's {stored.algo}"))


def _encoded(subject: Subject) -> dict[str, Any]:
    return subject.options() | {"encode": True}


def _headline_races() -> Iterator[Race]:
    def race(name: str, make: "partial[Work]", peer: Runner, needs: tuple[str, ...] = ()) -> Race:
        return Race("headline", peer.name, Runner(name, make, needs), peer)

    def whole_run(algo: str, env_id: str, steps: int, **options: Any) -> "partial[Work]":
        return partial(training.whole_run, Ours(algo, _with(env_id, **options), steps))

    bandit, churn, bird, game = (
        USUAL[f"{name}-v0"] for name in ("CandyBandit", "SyntheticChurn", "FlapPyBird", "HideAndSeek")
    )
    yield race("QLearning, 100M steps", whole_run("q-learning", bird.env_id, 100_000_000), FLAPPY)
    yield race("ThompsonSampling, 500k steps", whole_run("thompson", bandit.env_id, 500_000), _thompson(bandit))
    linucb = Runner("MABWiser's LinUCB", partial(training.peer_bandit, peers.MABWiserLinUCB, churn), ("mabwiser",))
    for peer in (_wabbit(churn), linucb):
        yield race("LinUCB, 100k steps", whole_run("linucb", churn.env_id, 100_000), peer)
    yield race("ContextualBandit, 8,000 steps", whole_run("contextual", churn.env_id, 8000), _wabbit(churn))
    for size in (10, 27):
        yield race(
            f"CoLearning, {size**2} agents, 10,000 steps",
            whole_run("co-learning", "LoadBalancing-v0", 10_000, size=size),
            CARTPOLE,
        )
    for size in (27, 100):
        grid = _with("LoadBalancing-v0", size=size)
        yield race(f"One grid of {size**2:,} agents", partial(stepping.batch, grid, 1), _vector_cartpole(4096))
    yield race("1,024 games of hide and seek", partial(stepping.batch, game, 1024), _vector_cartpole(4096))
    one_thread = Runner("the same on one thread", partial(stepping.batch, game, 65_536))
    yield race("65,536 games, threads=2", partial(stepping.batch, game, 65_536, threads=2), one_thread)
    route = Runner("SuperSuit's route", partial(stepping.rows, stepping.supersuit_vec_env, game, 64), _SB3 + _SUPERSUIT)
    yield race("64 games as an SB3 VecEnv", partial(stepping.rows, stepping.our_vec_env, game, 64), route, _SB3)


_FIRST_STEP = "import gymnasium; e = gymnasium.make('{}'); e.reset(); e.step(0)"


def _launch_races() -> Iterator[Race]:
    def runner(name: str, code: str, cold: bool = False) -> Runner:
        return Runner(name, partial(stepping.launching, code, cold))

    imports = "import gymnasium, pettingzoo"
    yield Race("start-up", "", runner("import pentathlon", "import pentathlon"), runner(imports, imports))
    pole = runner("the same for CartPole-v1", _FIRST_STEP.format("CartPole-v1"))
    for cache in ("warm", "cold"):
        ours = runner(
            f"make and first step, {cache} cache", _FIRST_STEP.format("pentathlon:FlapPyBird-v0"), cache == "cold"
        )
        yield Race("start-up", "", ours, pole)
    trainers = runner("import a trainer", "from pentathlon.trainers import QLearning")
    sb3 = runner("import SB3's PPO", "from stable_baselines3 import PPO")._replace(needs=_SB3)
    yield Race("start-up", "", trainers, sb3)


def all_races() -> Iterator[Race]:
    yield from _headline_races()
    for env_id in USUAL:
        for size, subjects in SIZES.items():
            yield from _environment_races(env_id + size, subjects[env_id])
    for algo in TRAINERS:
        for size in SIZES:
            yield from _trainer_races(algo, size)
    yield from _launch_races()

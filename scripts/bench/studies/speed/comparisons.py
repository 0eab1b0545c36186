"""What is timed, and against which peer.

A row has a peer only where both sides do the same job: through the same interface, on the same problem, and stepped in
the same way. Any other rate stands alone.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.registry import GAMES
from pentathlon.scripts.bench.studies import peers
from pentathlon.scripts.bench.studies.speed import stepping, training
from pentathlon.scripts.bench.studies.speed.stepping import Subject
from pentathlon.scripts.bench.studies.speed.stopwatch import Runner, Work
from pentathlon.scripts.bench.studies.speed.training import SB3, Ours


class Race(NamedTuple):
    part: str
    interface: str
    ours: Runner
    peer: Runner | None = None
    weighed: bool = False
    """Whether its peak memory tells something."""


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
_OTHER_BIRD = "flappy_bird_gymnasium:FlappyBird-v0"
OTHER_BIRD = _with(_OTHER_BIRD, use_lidar=False)
_BIRD_PEERS = {
    "single": ("", partial(stepping.single, OTHER_BIRD)),
    "batch × 64": (" in a SyncVectorEnv", partial(stepping.batch, OTHER_BIRD, 64)),
    "SB3 × 64": (" in a DummyVecEnv", partial(stepping.rows, stepping.sb3_vec_env, OTHER_BIRD, 64)),
    "render": ("", partial(stepping.frames, OTHER_BIRD)),
}
"""Only the bird has another implementation to be compared with."""


def _environment_races(name: str, subject: Subject) -> Iterator[Race]:
    def race(interface: str, make: "partial[Work]", weighed: bool = False) -> Race:
        needs, peer = _SB3 if interface == "SB3 × 64" else (), None
        if name == "FlapPyBird-v0" and interface in _BIRD_PEERS:
            where, theirs = _BIRD_PEERS[interface]
            peer = Runner(f"flappy-bird-gymnasium{where}", theirs, ("flappy_bird_gymnasium", *needs))
        return Race("environments", interface, Runner(name, make, needs), peer, weighed)

    yield race("single", partial(stepping.parallel if subject.env_id in GAMES else stepping.single, subject))
    sizes = (1, 64) if subject.env_id == "LoadBalancing-v0" else (1, 64, 4096)  # More would pass 8 GiB.
    for copies in sizes:
        yield race(f"batch × {copies:,}", partial(stepping.batch, subject, copies), weighed=copies == sizes[-1])
    if subject is not POLE:
        yield race("SB3 × 64", partial(stepping.rows, stepping.our_vec_env, subject, 64))
        yield race("render", partial(stepping.frames, subject))
    if subject.env_id in GAMES:
        yield race("AEC", partial(stepping.turns, subject))


class Entry(NamedTuple):
    env_id: str
    steps: int
    untuned: dict[str, Any]
    foreign: Subject | None = None
    """Someone else's environment. Without one, ours goes behind a wrapper."""


TRAINERS = {
    "random": Entry("CandyBandit-v0", 50_000, {}),
    "epsilon-greedy": Entry("CandyBandit-v0", 50_000, {"decay": 0.99}),
    "ucb": Entry("CandyBandit-v0", 5000, {"index": "kl"}),
    "thompson": Entry("CandyBandit-v0", 20_000, {"posterior": "gaussian"}),
    "horizon-index": Entry("CandyBandit-v0", 20_000, {"exploration": 1}),
    "linucb": Entry("SyntheticChurn-v0", 10_000, {"link": "identity"}),
    "linear-thompson": Entry("SyntheticChurn-v0", 10_000, {"exploration": 1}),
    "contextual": Entry("SyntheticChurn-v0", 4000, {"oracle": "neural", "provider": "sample"}),
    "q-learning": Entry("FlapPyBird-v0", 500_000, {"update": "step", "epsilon": 0.05}, Subject("FrozenLake-v1")),
    "drqn": Entry("Seeker-v0", 2560, {"prioritized": True, "burn_in": 4}, POLE),
    "self-play": Entry("HideAndSeek-v0", 2560, {"prioritized": True}, PAPER),
    "co-learning": Entry("LoadBalancing-v0", 230, {"supervisors": 4, "features": "experience"}),
    "ppo": Entry("Seeker-v0", 512, {}),
    "recurrent-ppo": Entry("Seeker-v0", 1024, {}),
}


_SB3_CLASSES = {"ppo": "PPO", "recurrent-ppo": "RecurrentPPO"}
_REPLAYING = ("drqn", "self-play")
FULL_BUFFER = "drqn, full buffer"


def _mabwiser(name: str, kind: Callable[..., peers.Bandit], subject: Subject) -> Runner:
    return Runner(f"MABWiser's {name}", partial(training.peer_bandit, kind, subject), ("mabwiser",))


def _stepped_peer(name: str, subject: Subject) -> Runner | None:
    """A bandit of the same kind. Python steps it, so it is set beside ours only where Python steps ours too."""
    if subject.env_id == "SyntheticChurn-v0":
        make = partial(training.peer_bandit, peers.VowpalWabbit, subject, flags="")
        return Runner("Vowpal Wabbit", make, ("vowpalwabbit",))
    return _mabwiser("Thompson", peers.MABWiserThompson, subject) if name == "thompson" else None


def _trainer_races(algo: str, size: str) -> Iterator[Race]:
    entry = TRAINERS[algo]
    subject, deep = SIZES[size][entry.env_id], entry.env_id in ("Seeker-v0", "HideAndSeek-v0")
    ours = Ours(algo, subject, entry.steps, entry.untuned if size else {})

    def race(interface: str, timed: Any, mine: Ours = ours, peer: Runner | None = None, **how: Any) -> Race:
        if algo in _SB3_CLASSES:
            theirs = SB3(_SB3_CLASSES[algo], subject._replace(options=partial(_encoded, subject)))
            peer = Runner(f"SB3's {theirs.algo}", partial(timed, theirs, **how), _SB3)
        runner = Runner(algo + size, partial(timed, mine, **how), _SB3 * deep)
        return Race("trainers", interface, runner, peer, weighed=interface == "learn" and not size)

    yield race("learn", training.learning)
    if algo not in _SB3_CLASSES:  # The baselines take only our ids.
        foreign = ours._replace(subject=entry.foreign or subject, wrapped=entry.foreign is None)
        foreign = foreign._replace(steps=min(entry.steps, 10 if algo == "co-learning" else 500 if deep else 2000))
        yield race("learn, foreign", training.learning, foreign, _stepped_peer(algo + size, subject))
    yield race("predict × 1", training.predicting, many=False)
    yield race(f"predict × {training.MANY:,}", training.predicting, many=True)
    if algo not in _REPLAYING:  # Their buffers would be nearly empty.
        for interface in ("save", "load"):
            yield race(interface, training.storing, loads=interface == "load")


def _full_buffer_races() -> Iterator[Race]:
    full = Ours("drqn", USUAL["Seeker-v0"], 204_000, {"buffer_size": 200_000, "learning_starts": 198_000})
    for interface in ("save", "load"):
        runner = Runner(FULL_BUFFER, partial(training.storing, full, loads=interface == "load"), _SB3)
        yield Race("trainers", interface, runner, weighed=interface == "load")


def _encoded(subject: Subject) -> dict[str, Any]:
    return subject.options() | {"encode": True}


def _headline_races() -> Iterator[Race]:
    def race(name: str, make: "partial[Work]", peer: Runner | None = None, needs: tuple[str, ...] = ()) -> Race:
        return Race("headline", "" if peer is None else peer.name, Runner(name, make, needs), peer, weighed=True)

    def whole_run(algo: str, env_id: str, steps: int, **options: Any) -> "partial[Work]":
        return partial(training.whole_run, Ours(algo, _with(env_id, **options), steps))

    bandit, churn, bird, game = (
        USUAL[f"{name}-v0"] for name in ("CandyBandit", "SyntheticChurn", "FlapPyBird", "HideAndSeek")
    )
    yield race("QLearning, 100M steps", whole_run("q-learning", bird.env_id, 100_000_000))
    yield race("ThompsonSampling, 500k steps", whole_run("thompson", bandit.env_id, 500_000))
    yield race("LinUCB, 100k steps", whole_run("linucb", churn.env_id, 100_000))
    yield race("ContextualBandit, 8,000 steps", whole_run("contextual", churn.env_id, 8000))
    for size in (10, 27):
        name = f"CoLearning, {size**2} agents, 10,000 steps"
        yield race(name, whole_run("co-learning", "LoadBalancing-v0", 10_000, size=size))
    for size in (27, 100):
        grid = _with("LoadBalancing-v0", size=size)
        yield race(f"One grid of {size**2:,} agents", partial(stepping.batch, grid, 1))
    yield race("1,024 games of hide and seek", partial(stepping.batch, game, 1024))
    stepped = partial(training.learning, Ours("linucb", churn, 2000, wrapped=True))
    yield race("LinUCB, stepped from Python", stepped, _mabwiser("LinUCB", peers.MABWiserLinUCB, churn))
    one_thread = Runner("the same on one thread", partial(stepping.batch, game, 65_536))
    yield race("65,536 games, threads=2", partial(stepping.batch, game, 65_536, threads=2), one_thread)
    route = Runner("SuperSuit's route", partial(stepping.rows, stepping.supersuit_vec_env, game, 64), _SB3 + _SUPERSUIT)
    yield race("64 games as an SB3 VecEnv", partial(stepping.rows, stepping.our_vec_env, game, 64), route, _SB3)


_FIRST_STEP = "import gymnasium; e = gymnasium.make({}); e.reset(); e.step(0)"


def _launch_races() -> Iterator[Race]:
    def race(name: str, code: str, peer: Runner | None = None, cold: bool = False) -> Race:
        return Race("start-up", "", Runner(name, partial(stepping.launching, code, cold)), peer, weighed=True)

    theirs = partial(stepping.launching, _FIRST_STEP.format(f"{_OTHER_BIRD!r}, use_lidar=False"), False)
    peer = Runner("flappy-bird-gymnasium", theirs, ("flappy_bird_gymnasium",))
    yield race("import pentathlon", "import pentathlon")
    for cache in ("warm", "cold"):
        ours = _FIRST_STEP.format("'pentathlon:FlapPyBird-v0'")
        yield race(f"make and first step, {cache} cache", ours, peer, cold=cache == "cold")
    yield race("import a trainer", "from pentathlon.trainers import QLearning")


def all_races() -> Iterator[Race]:
    yield from _headline_races()
    for env_id in USUAL:
        for size, subjects in SIZES.items():
            yield from _environment_races(env_id + size, subjects[env_id])
    yield from _environment_races(POLE.env_id, POLE)  # Not a peer: it shows how fast the machine is.
    for algo in TRAINERS:
        for size in SIZES:
            yield from _trainer_races(algo, size)
    yield from _full_buffer_races()
    yield from _launch_races()

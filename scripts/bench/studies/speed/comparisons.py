"""What is timed, and against which peer.

A row has a peer only where both sides do the same job: through the same interface, on the same problem, and stepped in
the same way. Any other rate stands alone.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts.bench.studies import peers
from pentathlon.scripts.bench.studies.speed import stepping, training
from pentathlon.scripts.bench.studies.speed.stepping import EnvFactory
from pentathlon.scripts.bench.studies.speed.stopwatch import Runner, Work
from pentathlon.scripts.bench.studies.speed.training import SB3, Ours


class Workload(NamedTuple):
    """One job to time, with the peer that does the same job, if there is one."""

    part: str
    interface: str
    ours: Runner
    peer: Runner | None = None
    weighed: bool = False
    """Whether to measure its peak memory too."""


def _with(env_id: str, **options: Any) -> EnvFactory:
    return EnvFactory(env_id, options.copy)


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
    "GaussianBandit-v0": _with("GaussianBandit-v0", arms=100, drift=0.01),
    "CandyContest-v0": _with("CandyContest-v0", n_machines=1000, n_players=3),
    "TelcoChurn-v0": EnvFactory("TelcoChurn-v0", partial(_customers, 70_430, balanced=False)),
    "SyntheticChurn-v0": _with("SyntheticChurn-v0", rows=200_000, balanced=False),
    "TableBandit-v0": EnvFactory("TableBandit-v0", partial(_digits, 10, balanced=True)),
    "FlapPyBird-v0": _with("FlapPyBird-v0", gap=140, step_reward=0.1, max_score=1000),
    "Seeker-v0": _with("Seeker-v0", **_BOARD, opponent="scripted"),
    "Hider-v0": _with("Hider-v0", **_BOARD, opponent="random"),
    "HideAndSeek-v0": _with("HideAndSeek-v0", **_BOARD),
    "LoadBalancing-v0": _with("LoadBalancing-v0", size=32, pattern="center", reward="team"),
}
"""Ten times the machines, rows, cells or agents, with options that nothing was tuned for. The bird has no size."""
USUAL = {env_id: EnvFactory(env_id) for env_id in LARGE} | {
    "TelcoChurn-v0": EnvFactory("TelcoChurn-v0", partial(_customers, 7043)),
    "TableBandit-v0": EnvFactory("TableBandit-v0", partial(_digits, 1)),
}
SIZES = {"": USUAL, ", large": LARGE}

_SB3, _SUPERSUIT = ("sb3_contrib", "torch._dynamo"), ("supersuit",)
POLE, PAPER = EnvFactory("CartPole-v1"), EnvFactory("classic/rps-v2")
_OTHER_BIRD = "flappy_bird_gymnasium:FlappyBird-v0"
OTHER_BIRD = _with(_OTHER_BIRD, use_lidar=False)
_BIRD_PEERS = {
    "single": ("", partial(stepping.single, OTHER_BIRD)),
    "batch × 64": (" in a SyncVectorEnv", partial(stepping.batch, OTHER_BIRD, 64)),
    "SB3 × 64": (" in a DummyVecEnv", partial(stepping.rows, stepping.sb3_vec_env, OTHER_BIRD, 64)),
    "render": ("", partial(stepping.frames, OTHER_BIRD)),
}
"""Only the bird has another implementation to be compared with."""


def _environment_workloads(name: str, factory: EnvFactory) -> Iterator[Workload]:
    def workload(interface: str, make: "partial[Work]", weighed: bool = False) -> Workload:
        needs, peer = _SB3 if interface == "SB3 × 64" else (), None
        if name == "FlapPyBird-v0" and interface in _BIRD_PEERS:
            where, theirs = _BIRD_PEERS[interface]
            peer = Runner(f"flappy-bird-gymnasium{where}", theirs, ("flappy_bird_gymnasium", *needs))
        return Workload("environments", interface, Runner(name, make, needs), peer, weighed)

    yield workload("single", partial(stepping.parallel if factory.env_id in GAMES else stepping.single, factory))
    sizes = (1, 64) if factory.env_id == "LoadBalancing-v0" else (1, 64, 4096)  # More would pass 8 GiB.
    for num_envs in sizes:
        yield workload(
            f"batch × {num_envs:,}", partial(stepping.batch, factory, num_envs), weighed=num_envs == sizes[-1]
        )
    if factory is not POLE:
        yield workload("SB3 × 64", partial(stepping.rows, stepping.our_vec_env, factory, 64))
        yield workload("render", partial(stepping.frames, factory))
    if factory.env_id in GAMES:
        yield workload("AEC", partial(stepping.turns, factory))


class TrainerSetup(NamedTuple):
    env_id: str
    steps: int
    untuned: dict[str, Any]
    foreign: EnvFactory | None = None
    """Someone else's environment. Without one, ours goes behind a wrapper."""


TRAINERS = {
    "random": TrainerSetup("CandyBandit-v0", 50_000, {}),
    "epsilon-greedy": TrainerSetup("CandyBandit-v0", 50_000, {"decay": 0.99}),
    "ucb": TrainerSetup("CandyBandit-v0", 5000, {"index": "kl"}),
    "thompson": TrainerSetup("CandyBandit-v0", 20_000, {"posterior": "gaussian"}),
    "horizon-index": TrainerSetup("CandyBandit-v0", 20_000, {"exploration": 1}),
    "gradient": TrainerSetup("GaussianBandit-v0", 20_000, {"baseline": False}),
    "threshold-regression": TrainerSetup("CandyContest-v0", 2048, {"past_share": 0.5}),
    "linucb": TrainerSetup("SyntheticChurn-v0", 10_000, {"link": "identity"}),
    "linear-thompson": TrainerSetup("SyntheticChurn-v0", 10_000, {"exploration": 1}),
    "contextual": TrainerSetup("SyntheticChurn-v0", 4000, {"oracle": "neural", "provider": "sample"}),
    "q-learning": TrainerSetup(
        "FlapPyBird-v0", 500_000, {"update": "step", "epsilon": 0.05}, EnvFactory("FrozenLake-v1")
    ),
    "pqn": TrainerSetup("Seeker-v0", 8192, {"policy": "MlpRnnPolicy"}, POLE),
    "drqn": TrainerSetup("Seeker-v0", 2560, {"prioritized": True, "burn_in": 4}, POLE),
    "self-play": TrainerSetup("HideAndSeek-v0", 2560, {"prioritized": True}, PAPER),
    "co-learning": TrainerSetup("LoadBalancing-v0", 230, {"supervisors": 4, "features": "experience"}),
    "ppo": TrainerSetup("Seeker-v0", 1024, {}),
    "recurrent-ppo": TrainerSetup("Seeker-v0", 1024, {}),
}


_SB3_CLASSES = {"ppo": "PPO", "recurrent-ppo": "RecurrentPPO"}
_REPLAYING = ("drqn", "self-play")
FULL_BUFFER = "drqn, full buffer"


def _mabwiser(name: str, kind: Callable[..., peers.Bandit], factory: EnvFactory) -> Runner:
    return Runner(f"MABWiser's {name}", partial(training.peer_bandit, kind, factory), ("mabwiser",))


def _stepped_peer(name: str, factory: EnvFactory) -> Runner | None:
    """A bandit of the same kind. Python steps it, so it is set beside ours only where Python steps ours too."""
    if factory.env_id == "SyntheticChurn-v0":
        make = partial(training.peer_bandit, peers.VowpalWabbit, factory, flags="")
        return Runner("Vowpal Wabbit", make, ("vowpalwabbit",))
    return _mabwiser("Thompson", peers.MABWiserThompson, factory) if name == "thompson" else None


def _trainer_workloads(algo: str, size: str) -> Iterator[Workload]:
    setup = TRAINERS[algo]
    factory, deep = SIZES[size][setup.env_id], setup.env_id in ("Seeker-v0", "HideAndSeek-v0")
    ours = Ours(algo, factory, setup.steps, setup.untuned if size else {})

    def workload(interface: str, timed: Any, mine: Ours = ours, peer: Runner | None = None, **how: Any) -> Workload:
        if algo in _SB3_CLASSES:
            theirs = SB3(_SB3_CLASSES[algo], factory._replace(options=partial(_encoded, factory)))
            peer = Runner(f"SB3's {theirs.algo}", partial(timed, theirs, **how), _SB3)
        runner = Runner(algo + size, partial(timed, mine, **how), _SB3 * deep)
        return Workload("trainers", interface, runner, peer, weighed=interface == "learn" and not size)

    yield workload("learn", training.learning)
    if algo not in _SB3_CLASSES:  # For them, our environment is as foreign as any.
        foreign = ours._replace(factory=setup.foreign or factory, wrapped=setup.foreign is None)
        foreign = foreign._replace(steps=min(setup.steps, 10 if algo == "co-learning" else 500 if deep else 2000))
        yield workload("learn, foreign", training.learning, foreign, _stepped_peer(algo + size, factory))
    if algo != "threshold-regression":  # It takes only a real game's observations. The contest's study times it.
        yield workload("predict × 1", training.predicting, many=False)
        yield workload(f"predict × {training.MANY:,}", training.predicting, many=True)
    if algo not in _REPLAYING:  # Their buffers would be nearly empty.
        for interface in ("save", "load"):
            yield workload(interface, training.storing, loads=interface == "load")


def _full_buffer_workloads() -> Iterator[Workload]:
    full = Ours("drqn", USUAL["Seeker-v0"], 204_000, {"buffer_size": 200_000, "learning_starts": 198_000})
    for interface in ("save", "load"):
        runner = Runner(FULL_BUFFER, partial(training.storing, full, loads=interface == "load"), _SB3)
        yield Workload("trainers", interface, runner, weighed=interface == "load")


def _encoded(factory: EnvFactory) -> dict[str, Any]:
    return factory.options() | {"encode": True}


def _headline_workloads() -> Iterator[Workload]:
    def workload(name: str, make: "partial[Work]", peer: Runner | None = None, needs: tuple[str, ...] = ()) -> Workload:
        return Workload("headline", "" if peer is None else peer.name, Runner(name, make, needs), peer, weighed=True)

    def whole_run(algo: str, env_id: str, steps: int, **options: Any) -> "partial[Work]":
        return partial(training.whole_run, Ours(algo, _with(env_id, **options), steps))

    bandit, churn, bird, game = (
        USUAL[f"{name}-v0"] for name in ("CandyBandit", "SyntheticChurn", "FlapPyBird", "HideAndSeek")
    )
    yield workload("QLearning, 100M steps", whole_run("q-learning", bird.env_id, 100_000_000))
    yield workload("ThompsonSampling, 500k steps", whole_run("thompson", bandit.env_id, 500_000))
    yield workload("LinUCB, 100k steps", whole_run("linucb", churn.env_id, 100_000))
    yield workload("ContextualBandit, 8,000 steps", whole_run("contextual", churn.env_id, 8000))
    for size in (10, 27):
        name = f"CoLearning, {size**2} agents, 10,000 steps"
        yield workload(name, whole_run("co-learning", "LoadBalancing-v0", 10_000, size=size))
    for size in (27, 100):
        grid = _with("LoadBalancing-v0", size=size)
        yield workload(f"One grid of {size**2:,} agents", partial(stepping.batch, grid, 1))
    yield workload("1,024 games of hide and seek", partial(stepping.batch, game, 1024))
    stepped = partial(training.learning, Ours("linucb", churn, 2000, wrapped=True))
    yield workload("LinUCB, stepped from Python", stepped, _mabwiser("LinUCB", peers.MABWiserLinUCB, churn))
    one_thread = Runner("the same on one thread", partial(stepping.batch, game, 65_536))
    yield workload("65,536 games, threads=2", partial(stepping.batch, game, 65_536, threads=2), one_thread)
    route = Runner("SuperSuit's route", partial(stepping.rows, stepping.supersuit_vec_env, game, 64), _SB3 + _SUPERSUIT)
    yield workload("64 games as an SB3 VecEnv", partial(stepping.rows, stepping.our_vec_env, game, 64), route, _SB3)


def _version_workloads() -> Iterator[Workload]:
    """Each v1 beside its v0. A solo id of hide and seek has the same opponent on both sides."""
    for old_id, usual in USUAL.items():
        if (new_id := old_id.replace("-v0", "-v1")) not in PROBLEMS | GAMES:
            continue
        old = _with(old_id, opponent="scripted") if old_id == "Seeker-v0" else usual
        single = stepping.parallel if old_id in GAMES else stepping.single
        loops: dict[str, Any] = {"single": single, "batch × 64": partial(stepping.batch, num_envs=64)}
        for interface, timed in loops.items():
            ours = Runner(new_id, partial(timed, old._replace(env_id=new_id)))
            yield Workload("versions", interface, ours, Runner(old_id, partial(timed, old)))


def _pixel_workloads() -> Iterator[Workload]:
    """Atari is another game, so it is no peer. It shows what users of pixels are used to."""
    for env_id in ("FlapPyBird-v1", "Seeker-v1"):
        images = partial(stepping.batch, _with(env_id, obs_type="pixels"), 256)
        yield Workload("pixels", "batch × 256", Runner(env_id, images))
    pong = _with("ale_py:ALE/Pong-v5", frameskip=1, obs_type="grayscale")
    for interface, frames in {
        "batch × 256": partial(stepping.atari, 256),
        "single": partial(stepping.single, pong),
    }.items():
        yield Workload("pixels", interface, Runner("ale-py's Pong", frames, ("ale_py",)))


_FIRST_STEP = "import gymnasium; e = gymnasium.make({}); e.reset(); e.step(0)"


def _launch_workloads() -> Iterator[Workload]:
    def workload(name: str, code: str, peer: Runner | None = None, cold: bool = False) -> Workload:
        return Workload("start-up", "", Runner(name, partial(stepping.launching, code, cold)), peer, weighed=True)

    theirs = partial(stepping.launching, _FIRST_STEP.format(f"{_OTHER_BIRD!r}, use_lidar=False"), False)
    peer = Runner("flappy-bird-gymnasium", theirs, ("flappy_bird_gymnasium",))
    yield workload("import pentathlon", "import pentathlon")
    for cache in ("warm", "cold"):
        ours = _FIRST_STEP.format("'pentathlon:FlapPyBird-v0'")
        yield workload(f"make and first step, {cache} cache", ours, peer, cold=cache == "cold")
    yield workload("import a trainer", "from pentathlon.trainers import QLearning")


def all_workloads() -> Iterator[Workload]:
    yield from _headline_workloads()
    for env_id in USUAL:
        for size, factories in SIZES.items():
            yield from _environment_workloads(env_id + size, factories[env_id])
    yield from _environment_workloads(POLE.env_id, POLE)  # Not a peer: it shows how fast the machine is.
    yield from _version_workloads()
    yield from _pixel_workloads()
    for algo in TRAINERS:
        for size in SIZES:
            yield from _trainer_workloads(algo, size)
    yield from _full_buffer_workloads()
    yield from _launch_workloads()

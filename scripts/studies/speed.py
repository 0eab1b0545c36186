"""`pentathlon bench speed`: each interface beside a peer, timed turn and turn about in one process."""

import importlib.util
import warnings
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from pentathlon.scripts.studies import peers
from pentathlon.scripts.studies.runner import Cell, Row
from pentathlon.scripts.studies.stopwatch import Work, batch, launching, learning, parallel, rate, single
from pentathlon.trainers.estimates import estimate

TITLE, EXHIBIT = "Speed", None
CAPTIONS = {"steps": "Steps", "start-up": "Start-up"}
ROUNDS = 5


class Peer(NamedTuple):
    name: str
    make: Callable[[], Work]
    module: str = "gymnasium"


CARTPOLE = Peer("CartPole-v1", partial(single, "CartPole-v1"))
FLAPPY = Peer("flappy-bird-gymnasium", peers.flappy_bird_gymnasium, "flappy_bird_gymnasium")
THOMPSON = Peer("MABWiser's Thompson", peers.mabwiser_thompson, "mabwiser")
LINUCB = Peer("MABWiser's LinUCB", partial(peers.contextual, peers.MABWiserLinUCB), "mabwiser")
WABBIT = Peer("Vowpal Wabbit", partial(peers.contextual, peers.VowpalWabbit, flags=""), "vowpalwabbit")
IMPORTS = Peer("import gymnasium, pettingzoo", partial(launching, "import gymnasium, pettingzoo"))
_FIRST_STEP = "import gymnasium; e = gymnasium.make('{}'); e.reset(); e.step(0)"
FIRST_STEP = Peer("the same for CartPole-v1", partial(launching, _FIRST_STEP.format("CartPole-v1")))


def _vector_cartpole(copies: int) -> Peer:
    return Peer(f"vector CartPole-v1 × {copies:,}", partial(batch, "CartPole-v1", copies))


def _races() -> dict[str, tuple[Callable[[], Work], Peer]]:
    races: dict[str, tuple[Callable[[], Work], Peer]] = {}
    for env_id in ("FlapPyBird-v0", "CandyBandit-v0", "SyntheticChurn-v0", "Seeker-v0"):
        races[f"{env_id}, make"] = partial(single, env_id), FLAPPY if env_id == "FlapPyBird-v0" else CARTPOLE
        for copies in (64, 4096):
            races[f"{env_id}, make_vec × {copies:,}"] = (partial(batch, env_id, copies), _vector_cartpole(copies))
    return races | {
        "HideAndSeek-v0, parallel": (partial(parallel, "HideAndSeek-v0"), CARTPOLE),
        "HideAndSeek-v0, make_batch × 1,024": (partial(batch, "HideAndSeek-v0", 1024), _vector_cartpole(4096)),
        "LoadBalancing-v0, parallel": (partial(parallel, "LoadBalancing-v0", per_agent=True), CARTPOLE),
        **{
            f"LoadBalancing-v0, make_batch × {copies}, {size**2:,} agents": (
                partial(batch, "LoadBalancing-v0", copies, per_agent=True, size=size),
                _vector_cartpole(4096),
            )
            for copies, size in ((64, 10), (1, 27), (1, 100))
        },
        "QLearning.learn, FlapPyBird-v0": (partial(learning, "q-learning", "FlapPyBird-v0", 100_000_000), FLAPPY),
        "ThompsonSampling.learn": (partial(learning, "thompson", "CandyBandit-v0", 500_000), THOMPSON),
        "HorizonIndex.learn": (partial(learning, "horizon-index", "CandyBandit-v0", 500_000), THOMPSON),
        "LinUCB.learn": (partial(learning, "linucb", "SyntheticChurn-v0", 100_000), WABBIT),
        "LinUCB.learn (second peer)": (partial(learning, "linucb", "SyntheticChurn-v0", 100_000), LINUCB),
        "ContextualBandit.learn": (partial(learning, "contextual", "SyntheticChurn-v0", 8000), WABBIT),
        **{
            f"CoLearning.learn, {size**2} agents": (
                partial(learning, "co-learning", "LoadBalancing-v0", 10_000, {"size": size}),
                CARTPOLE,
            )
            for size in (10, 27)
        },
    }


_FIRST_FLAP = _FIRST_STEP.format("pentathlon:FlapPyBird-v0")
LAUNCHES: dict[str, tuple[Callable[[], Work], Peer]] = {
    "import pentathlon": (partial(launching, "import pentathlon"), IMPORTS),
    "make and first step, warm cache": (partial(launching, _FIRST_FLAP), FIRST_STEP),
    "make and first step, cold cache": (partial(launching, _FIRST_FLAP, cold=True), FIRST_STEP),
}
RACES = _races() | LAUNCHES


def race(seed: int, what: str, rounds: int, seconds: float) -> Row:
    """Each round's rate for us, and for the peer if it is installed."""
    make, peer = RACES[what]
    with warnings.catch_warnings(action="ignore"):
        runners = {"ours": make()} | ({"theirs": peer.make()} if importlib.util.find_spec(peer.module) else {})
        for work in runners.values():
            work()
        rates = [[rate(work, seconds) for work in runners.values()] for _ in range(rounds)]
    return {"peer": peer.name, "theirs": []} | dict(zip(runners, map(list, zip(*rates, strict=True)), strict=True))


def cells(quick: bool) -> list[Cell]:
    timing = {"rounds": 1, "seconds": 0.02} if quick else {"rounds": ROUNDS, "seconds": 0.15}
    return [Cell({"what": what}, race, [0], {"what": what, **timing}, alone=True, resumes=False) for what in RACES]


def entrant_cells(name: str, make: object, quick: bool) -> list[Cell]:
    raise ValueError("speed times the suite itself: add an algorithm to one of the other studies")


def _per_second(rates: list[float]) -> str:
    mean = sum(rates) / len(rates)
    return f"{mean / 1e6:.3g}M" if mean >= 999_500 else f"{mean / 1e3:.3g}k"


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    steps, launches = [], []
    for what, peer, ours, theirs in results[["what", "peer", "ours", "theirs"]].to_numpy():
        if what in LAUNCHES:
            mine, others = ([1 / one for one in rates] for rates in (ours, theirs))
            row = {
                "What": what,
                "Seconds": f"{estimate(mine):.2f}",
                "Peer": peer,
                "Its seconds": f"{estimate(others):.2f}",
            }
            launches.append(row | {"Times as long": f"{estimate(mine, over=others):.2f}"})
        else:
            row = {"What": what, "Steps a second": _per_second(ours), "Peer": peer}
            row["Its steps"] = _per_second(theirs) if theirs else "not installed"
            ratio = estimate(ours, over=theirs) if theirs else None
            steps.append(row | {"Times as fast": "" if ratio is None else f"{ratio:.{0 if ratio.mean > 30 else 2}f}"})
    return {title: pd.DataFrame(rows) for title, rows in (("steps", steps), ("start-up", launches)) if rows}


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    return {}

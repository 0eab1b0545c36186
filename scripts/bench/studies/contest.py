"""`pentathlon bench contest`: a round robin, the tuning of the Bayesian player, training, and speed."""

import itertools
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pettingzoo

from pentathlon.envs import make_batch
from pentathlon.envs.contest.matches import match
from pentathlon.envs.contest.players import BayesianPlayer, CopycatPlayer, CountingPlayer, RandomPlayer
from pentathlon.kernel import Array
from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.ratings import ratings
from pentathlon.scripts.bench.runner import Cell, Row
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.scripts.bench.study import Study
from pentathlon.trainers import load
from pentathlon.trainers.common.estimates import estimate
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.contest.trainer import ThresholdRegression

GAME = "CandyContest-v0"
CAPTIONS = {
    "ratings": "Ratings from the round robin",
    "wins": "Games that each player wins against each rival; a draw counts half",
    "deviations": "The Bayesian player, by its deviations",
    "training": "ThresholdRegression as it trains",
    "speed": "Speed on one core",
}
TRAINED, BAYESIAN = "trained", "Bayesian"


def _shipped(**settings: Any) -> Any:
    return load(str(defaults_for(GAME).model), **settings)


PLAYERS: dict[str, Callable[[], Any]] = {
    TRAINED: _shipped,
    "trained, reticence 0": partial(_shipped, reticence=0),
    "counting": CountingPlayer,
    "copycat": CopycatPlayer,
    BAYESIAN: BayesianPlayer,
    "greedy Bayesian": partial(BayesianPlayer, 0),
    "random": RandomPlayer,
}
GRID = (0, 0.5, 0.75, 1, 1.5, 1.75, 2, 2.5, 3)
GAMES, QUICK_GAMES, TUNING_SEED = 1000, 10, 10**6
STAGES = (0.01, 0.1, 1)
"""The shares of the default budget after which a training run is judged."""
JUDGES, TRAINING_SEED = (BAYESIAN, "copycat", "counting"), 9000


def _margins(first: Any, second: Any, games: int, seed: int) -> list[int]:
    candy = match([first, second], games, seed=seed)
    return [int(margin) for margin in candy[:, 0] - candy[:, 1]]


def _player(name: str | float, added: Mapping[str, Maker], seed: int) -> Any:
    if not isinstance(name, str):
        return BayesianPlayer(name)
    return added[name](pettingzoo.make("parallel", GAME), seed=seed) if name in added else PLAYERS[name]()


def meet(added: Mapping[str, Maker], seed: int, player: str | float, rival: str | float, games: int) -> Row:
    """A number in place of a name is a Bayesian player's deviations."""
    return {"margins": _margins(_player(player, added, seed), _player(rival, added, seed), games, seed)}


def train(seed: int, steps: list[int], games: int) -> Row:
    model, seconds, wins = ThresholdRegression(GAME, seed=seed).learn(1), [], []  # That step compiles.
    for goal in steps:
        began = time.process_time()
        model.learn(goal - model.steps_trained)
        seconds.append(time.process_time() - began)
        wins.append([_scores(_margins(model, PLAYERS[rival](), games, seed)).mean() for rival in JUDGES])
    return {"steps": steps, "seconds": np.cumsum(seconds).tolist(), "wins": wins}


def _seconds(work: Callable[[], object], repeats: int) -> float:
    work()
    began = time.process_time()
    for _ in range(repeats):
        work()
    return (time.process_time() - began) / repeats


def time_play(seed: int, repeats: int) -> Row:
    batch = make_batch(GAME, 64)
    batch.reset(seed=seed)
    actions = itertools.cycle(np.random.default_rng(seed).integers(100, size=(100, 64, 2)))
    duels = {"bayesian_ms": [BayesianPlayer(), BayesianPlayer()], "trained_ms": [_shipped(), BayesianPlayer()]}
    row = {name: 1000 * _seconds(partial(match, pair, 1, seed=seed), repeats) for name, pair in duels.items()}
    return row | {"million_moves": 64 / 1e6 / _seconds(lambda: batch.step(next(actions)), 200 * repeats)}


def _labels(part: str, player: str | float = TRAINED) -> Row:
    return {"part": part, "task": GAME, "algorithm": player}


def _meeting(
    part: str, player: str | float, rival: str | float, quick: bool, added: Mapping[str, Maker] | None = None
) -> Cell:
    pair, seed = {"player": player, "rival": rival}, TUNING_SEED if part == "tuning" else 0
    return Cell(
        _labels(part, player) | {"rival": rival}, partial(meet, added or {}), [seed], pair | {"games": _games(quick)}
    )


def _games(quick: bool) -> int:
    return QUICK_GAMES if quick else GAMES


def cells(quick: bool) -> list[Cell]:
    budget = defaults_for(GAME).steps // (100 if quick else 1)
    training = {"steps": [round(share * budget) for share in STAGES], "games": _games(quick) // 2}
    return [
        *(_meeting("round-robin", *pair, quick) for pair in itertools.combinations(PLAYERS, 2)),
        *(_meeting("tuning", *pair, quick) for pair in itertools.combinations(GRID, 2)),
        *(_meeting("deviations", TRAINED, deviations, quick) for deviations in GRID),
        Cell(_labels("training"), train, range(TRAINING_SEED, TRAINING_SEED + (2 if quick else 4)), training),
        Cell(_labels("speed"), time_play, range(5), {"repeats": 1 if quick else 50}, block=5, alone=True),
    ]


def added_cells(name: str, make: Maker, quick: bool) -> list[Cell]:
    return [_meeting("round-robin", name, rival, quick, {name: make}) for rival in PLAYERS]


def paired_cells(add: Mapping[str, Maker], quick: bool) -> list[Cell]:
    return [_meeting("round-robin", *pair, quick, add) for pair in itertools.combinations(add, 2)]


def _scores(margins: Any) -> Array:
    return np.asarray((np.sign(margins) + 1) / 2)


def _wins(margins: Any) -> str:
    return f"{estimate(100 * _scores(margins), within=(0, 100)):.1f}"


def _meetings(results: pd.DataFrame, part: str) -> dict[tuple[Any, Any], Array]:
    """The first player's lead in each game, for each pair that has met."""
    rows = results[results["part"] == part].to_dict("records")
    return {(row["algorithm"], row["rival"]): np.array(row["margins"]) for row in rows}


def _both_ways(meetings: Mapping[tuple[Any, Any], Array]) -> dict[Any, dict[Any, Array]]:
    leads: dict[Any, dict[Any, Array]] = {}
    for (player, rival), margins in meetings.items():
        leads.setdefault(player, {})[rival], leads.setdefault(rival, {})[player] = margins, -margins
    return leads


def _round_robin(results: pd.DataFrame) -> dict[str, list[Row]]:
    if not (leads := _both_ways(meetings := _meetings(results, "round-robin"))):
        return {}
    anchor = BAYESIAN if BAYESIAN in leads else next(iter(leads))
    rated = ratings({pair: _scores(margins) for pair, margins in meetings.items()}, anchor)
    order = sorted(rated, key=lambda name: -rated[name].mean)
    standings = [
        {
            "Player": name,
            "Rating (Elo points)": f"{rated[name]:,.0f}",
            "Mean lead over its rivals (candy)": f"{estimate(np.mean(list(leads[name].values()), axis=0)):.1f}",
        }
        for name in order
    ]
    wins = [
        {"Player": name}
        | {f"Wins against {rival} (%)": _wins(leads[name][rival]) if rival in leads[name] else "" for rival in order}
        for name in order
    ]
    return {"ratings": standings, "wins": wins}


def _deviations(results: pd.DataFrame) -> list[Row]:
    rows: dict[float, Row] = {}
    for deviations, leads in _both_ways(_meetings(results, "tuning")).items():
        hardest = min(leads, key=lambda rival: _scores(leads[rival]).mean())
        rows[deviations] = {
            "Its hardest Bayesian rival (deviations)": f"{hardest:g}",
            "Its wins against that rival (%)": _wins(leads[hardest]),
        }
    for (_, deviations), margins in _meetings(results, "deviations").items():
        rows.setdefault(deviations, {}).update(
            {"Trained player's wins (%)": _wins(margins), "Trained player's lead (candy)": f"{estimate(margins):.1f}"}
        )
    return [{"Deviations": f"{deviations:g}"} | row for deviations, row in sorted(rows.items())]


def _training(runs: pd.DataFrame) -> list[Row]:
    seconds, wins = np.array(runs["seconds"].tolist()), 100 * np.array(runs["wins"].tolist())
    return [
        {"Steps": f"{steps:,}", "Seconds of training": f"{seconds[:, stage].mean():.1f}"}
        | {
            f"Wins against {rival} (%)": f"{clipped(estimate(shares), 100):.1f}"
            for rival, shares in zip(JUDGES, wins[:, stage].T, strict=True)
        }
        for stage, steps in enumerate(runs["steps"].iloc[0])
    ]


def _speed(runs: pd.DataFrame) -> list[Row]:
    measures = {
        "million_moves": "A batch of 64 games (million moves of both players a second)",
        "bayesian_ms": "One game between two Bayesian players (ms)",
        "trained_ms": "One game between the trained and the Bayesian player (ms)",
    }
    return [{"Measure": title, "Result": f"{estimate(runs[name]):.1f}"} for name, title in measures.items()]


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    made = _round_robin(results) | {"deviations": _deviations(results)}
    for part, tabulate in (("training", _training), ("speed", _speed)):
        if len(runs := results[results["part"] == part]):
            made[part] = tabulate(runs)
    return {title: pd.DataFrame(rows) for title, rows in made.items()}


STUDY = Study(
    "Candy contest",
    cells,
    tables,
    captions=CAPTIONS,
    animated_id=GAME,
    added_cells=added_cells,
    paired_cells=paired_cells,
)

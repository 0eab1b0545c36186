"""The README's headline figures: one line for each claim, worked out from one study's stored results."""

import contextlib
from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from pentathlon.scripts.bench.studies import bandit, hide_and_seek, load_balancing
from pentathlon.scripts.bench.studies.speed.tabulation import per_second


def _rows(results: pd.DataFrame, **labels: object) -> pd.DataFrame:
    """The rows with those labels. Raises KeyError if there are none."""
    for label, value in labels.items():
        results = results[results[label] == value]
    if results.empty:
        raise KeyError(labels)
    return results


def _bird_steps(results: pd.DataFrame) -> str:
    single, batch = (
        _rows(results, what="FlapPyBird-v0", interface=interface).iloc[0] for interface in ("single", "batch × 4,096")
    )
    ratio = f", {np.mean(single.ours) / np.mean(single.theirs):.1f}× {single.peer}" if single.theirs else ""
    return f"{per_second(single.ours)} a second singly{ratio}; {per_second(batch.ours)} a second in a batch of 4,096"


def _proof(results: pd.DataFrame) -> str:
    runs = _rows(results, agent="proof")
    proved = f"proved on {runs['proved'].sum():.0f} of {len(runs)} seeds"
    return f"Trained from nothing in {runs['seconds'].mean():.0f} s on average, and {proved}"


def _regret(results: pd.DataFrame) -> str:
    untold, told, thompson = (
        _rows(results, agent=agent, machines=bandit.DEFAULT)["regret"].mean()
        for agent in ("HorizonIndex", bandit.TOLD, "Thompson")
    )
    ours = f"{untold:.1f} over {bandit.PULLS:,} pulls, or {told:.1f} when told how many there will be"
    return f"{ours}; Thompson sampling has {thompson:.1f}"


def _churn(results: pd.DataFrame) -> str:
    """From the one experiment in which Python steps both sides. Only its runs are timed."""
    timed = _rows(results, part="telco").dropna(subset="seconds")
    timed = timed.assign(is_peer=timed["agent"].str.startswith("Vowpal Wabbit"))
    ours, theirs = (_rows(timed, is_peer=side)[["reward", "seconds"]].mean() for side in (False, True))
    rewards = f"LinUCB earns {ours['reward']:.3f} a customer, and a tuned Vowpal Wabbit {theirs['reward']:.3f}"
    return (
        f"{rewards}; with both stepped from Python, LinUCB runs at {theirs['seconds'] / ours['seconds']:.1f}× its speed"
    )


def _seconds_to_goal(runs: pd.DataFrame) -> str:
    metric, goal, _ = hide_and_seek.GOALS["random"]
    seconds = [hide_and_seek.first_reaching(goal, *run) for run in zip(runs["seconds"], runs[metric], strict=True)]
    if missed := np.isnan(seconds).sum():
        return f"not in {runs['seconds'].iloc[0][-1]:.0f} s on {missed} of {len(runs)} seeds"
    before_first_look = any(curve[0] >= goal for curve in runs[metric])
    return f"{'within' if before_first_look else 'in'} {np.mean(seconds):.1f} s"


def _seekers(results: pd.DataFrame) -> str:
    times = [
        f"{name} {_seconds_to_goal(_rows(results, part='race', opponent='random', algorithm=name))}"
        for name in hide_and_seek.ALGORITHMS.values()
    ]
    return f"Reaching {hide_and_seek.GOALS['random'][2]} against the random hider: {', '.join(times)}"


def _areas(results: pd.DataFrame) -> str:
    def span(area: int) -> str:
        grids = _rows(results, part="learning", method="novel").groupby(["agents", "pattern"])["areas"]
        totals = [np.sum(list(areas), axis=0) for _, areas in grids]
        ratios = [total[area] / total[area + 1] for total in totals]
        return f"{min(ratios):.2f} to {max(ratios):.2f}"

    plain = f"With our sharing rule, the area under the learning curve is {span(load_balancing.PLAIN)}"
    return f"{plain} of independent learners', and the area above its floor {span(load_balancing.ABOVE_FLOOR)}"


LINES: list[tuple[str, str, Callable[[pd.DataFrame], str]]] = [
    ("Flappy Bird steps", "speed", _bird_steps),
    ("A bird that provably never dies", "flappy", _proof),
    ("Bandit regret", "bandit", _regret),
    ("Churn", "churn", _churn),
    ("Hide and seek", "hide-and-seek", _seekers),
    ("Load balancing", "load-balancing", _areas),
]
"""Each line's title, its study, and the function from that study's rows to its text."""


def headlines(results: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """The table of headline figures.

    Args:
        results: The rows of each study, by its name. A line whose rows are not there yet is left out.
    """
    lines = []
    for title, name, describe in LINES:
        with contextlib.suppress(LookupError):
            lines.append((title, describe(results[name])))
    return pd.DataFrame(lines, columns=["Measure", "Result"])

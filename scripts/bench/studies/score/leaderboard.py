"""The tables and plots of the score."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from pentathlon.kernel import Array
from pentathlon.scripts.bench.aggregates import interquartile_mean, probability_of_improvement, profile
from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.bench.studies.score.baselines import BASELINES
from pentathlon.scripts.bench.studies.score.protocol import EVENTS, LEVELS, SCORING_SEEDS, VERSION
from pentathlon.scripts.reporting.plots import panels, verbatim
from pentathlon.trainers.common.estimates import Estimate, estimate

CAPTIONS = {
    "leaderboard": f"The Pentathlon score, protocol {VERSION}: the interquartile mean of all runs, with its 95% "
    "stratified bootstrap interval, and each event's mean",
    "standard": "Standard settings: mean score, with its 95% interval",
    "hard": "Hard settings: mean score, with its 95% interval",
    "improvement": "Probability of improving on each baseline (%), with its 95% bootstrap interval",
    "profile": "Performance profile: the share of the runs that pass a score (%)",
    "errors": "Runs that could not be played. Each counts as random play",
    "tuning": "The baselines' learning rates, with the tuning score at a third of it, at it, and at three times it",
    "overall": "The score, and the performance profiles",
}
_THRESHOLDS = np.array([10, 25, 50, 75, 90])


class _Tenths(Estimate):
    def __str__(self) -> str:
        return format(self, "z.1f")


def _scored(results: pd.DataFrame) -> pd.DataFrame:
    runs = results.reindex(columns=results.columns.union(["error", "seconds"]))
    runs["name"] = runs["algorithm"] + np.where(runs["quick"], " (smoke test)", "")
    return runs[runs["part"].isin(LEVELS)]


def score_matrices(results: pd.DataFrame) -> dict[str, Array]:
    """The scores of each algorithm that has all its runs, best first, shaped [seed, setting] as rliable takes them.

    Args:
        results: The `rows` that ``bench("score")`` returns.
    """
    settings, found = pd.MultiIndex.from_product([list(EVENTS), LEVELS]), {}
    for name, runs in _scored(results).groupby("name", sort=False):
        scores = runs.pivot(index="seed", columns=["task", "part"], values="score").reindex(columns=settings)
        if scores.notna().to_numpy().all() and (len(scores) == len(SCORING_SEEDS) or runs["quick"].all()):
            found[str(name)] = scores.to_numpy(float)
    return dict(sorted(found.items(), key=lambda item: -interquartile_mean(item[1]).mean))


def _events(runs: pd.DataFrame, with_intervals: bool) -> Row:
    row: Row = {}
    for env_id, event in EVENTS.items():
        own = runs[runs["task"] == env_id]
        if own.empty or own["error"].notna().all():
            row[event.title] = "not run" if own.empty else "cannot play"
            continue
        cell = _Tenths(*estimate(own["score"])) if with_intervals else f"{own['score'].mean():z.0f}"
        errors = own["error"].count()
        row[event.title] = f"{cell} ({errors} of {len(own)} not played)" if errors else cell
    return row


def _tuning_table(results: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, Row] = {}
    for (name, env_id), runs in results.groupby(["algorithm", "task"], sort=False):
        scores = runs.groupby("learning_rate")["score"].mean()
        text = f"{np.median(scores.index):.2g}: {', '.join(f'{score:z.0f}' for score in scores)}"
        rows.setdefault(str(name), {"Algorithm": name})[EVENTS[str(env_id)].title] = text
    return pd.DataFrame(list(rows.values()))


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    runs, scores = _scored(results), score_matrices(results)
    groups = {str(name): own for name, own in runs.groupby("name", sort=False)}
    groups = {name: groups[name] for name in scores} | groups
    entrants = set(runs.loc[~runs["algorithm"].isin(BASELINES), "name"])
    made: dict[str, list[Row]] = {
        "leaderboard": [
            {"Algorithm": name, "Score": _Tenths(*interquartile_mean(scores[name])) if name in scores else "incomplete"}
            | _events(own, with_intervals=False)
            | {"Processor time (s)": f"{own['seconds'].sum():.0f}"}
            for name, own in groups.items()
        ]
    }
    for level in LEVELS:
        at_level = {name: own[own["part"] == level] for name, own in groups.items()}
        made[level] = [{"Algorithm": name} | _events(own, True) for name, own in at_level.items() if len(own)]
    challengers = [name for name in scores if name in entrants] or list(scores)[:1]
    made["improvement"] = [
        {"Over the baseline": other}
        | {
            name: _Tenths(*np.multiply(100, probability_of_improvement(scores[name], scores[other])))
            for name in challengers
        }
        for other in scores
        if other not in entrants and other not in challengers
    ]
    made["profile"] = [
        {"Algorithm": name}
        | {
            f"Above {bar}": f"{100 * share:.0f}"
            for bar, share in zip(_THRESHOLDS, profile(own, _THRESHOLDS), strict=True)
        }
        for name, own in scores.items()
    ]
    made["errors"] = [
        {"Algorithm": name, "Event": EVENTS[str(env_id)].title, "Runs": len(own), "Cause": own["error"].iloc[0]}
        for (name, env_id), own in runs.dropna(subset="error").groupby(["name", "task"], sort=False)
    ]
    tuning = results[results["part"] == "tuning"]
    frames = {title: pd.DataFrame(rows) for title, rows in made.items()}
    return frames | ({} if entrants or tuning.empty else {"tuning": _tuning_table(tuning)})


def plots(results: pd.DataFrame) -> dict[str, Figure]:
    if not (scores := score_matrices(results)):
        return {}
    figure, (overall, profiles) = panels(["interquartile mean, with its 95% interval", "share of runs above a score"])
    figure.set_size_inches(11, 4)
    thresholds = np.linspace(min(map(np.min, scores.values())) - 2, max(map(np.max, scores.values())) + 2, 400)
    for row, (name, own) in enumerate(scores.items()):
        mean, low, high = interquartile_mean(own)
        (line,) = profiles.plot(thresholds, profile(own, thresholds), label=verbatim(f"{name:.32}"))
        overall.plot([low, high], [row, row], color=line.get_color(), linewidth=9, alpha=0.4, solid_capstyle="butt")
        overall.plot(mean, row, "|", color=line.get_color(), markersize=14, markeredgewidth=2)
    overall.set_yticks(range(len(scores)), [f"{name:.32}" for name in scores], parse_math=False)
    overall.set(xlabel="score", ylim=(len(scores) - 0.5, -0.5))
    profiles.set(xlabel="score", ylim=(0, 1.02))
    profiles.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1), fontsize=9)
    return {"overall": figure}

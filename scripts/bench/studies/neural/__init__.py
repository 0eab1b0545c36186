"""`pentathlon bench neural`: PQN beside DRQN, Stable-Baselines3 and rejax, and the league of hide and seek."""

import importlib.util

import pandas as pd

from pentathlon.scripts.bench.runner import Cell
from pentathlon.scripts.bench.studies.neural import against_rejax, league, tasks
from pentathlon.scripts.bench.studies.summaries import clipped
from pentathlon.scripts.bench.study import Study
from pentathlon.trainers.common.estimates import estimate

FIRST_SEED = 1000
GROUPS = {"ours": tasks.OURS, "tuned-on": tasks.TUNED_ON, "never-tuned-on": tasks.NEVER_TUNED_ON}
CAPTIONS = {
    "ours": "Our own problems, with settings tuned for each",
    "tuned-on": "Other people's tasks, on which the defaults were chosen: seconds to the goal",
    "never-tuned-on": "Other people's tasks, never tuned on: seconds to the goal",
    "rejax": "CartPole, against rejax",
    "league": "The league of hide and seek: steps to capture",
    "exploit": "New players against the shipped pairs: steps to capture",
}


def cells(quick: bool) -> list[Cell]:
    def seeds(count: int) -> range:
        return range(FIRST_SEED, FIRST_SEED + (1 if quick else count))

    made = [
        Cell(
            {"part": part, "task": name, "algorithm": entrant},
            tasks.run,
            seeds(5),
            {"task_name": name, "entrant": entrant, "quick": quick},
        )
        for part, group in GROUPS.items()
        for name, task in group.items()
        for entrant in task.entrants
        if importlib.util.find_spec(task.module) and not (quick and entrant != "PQN")
    ]
    jobs = [("solve", against_rejax.SOLVE), ("rate", against_rejax.RATE)]
    made += [
        Cell(
            {"part": "rejax", "task": "CartPole", "algorithm": library, "job": job},
            against_rejax.run,
            seeds(5),
            {"library": library, "job": job, "arguments": arguments},
            alone=True,
        )
        for job, arguments in (jobs[1:] if quick else jobs)
        for library in (against_rejax.OURS, against_rejax.COLD, against_rejax.CACHED)[: 3 if job == "solve" else 2]
        if library == against_rejax.OURS or (against_rejax.REJAX.exists() and not quick)
    ]
    steps, boards = (4096, 10) if quick else (3_000_000, 500)
    rounds = {"steps": steps, "response_steps": steps, "most_rounds": 2 if quick else 12, "boards": boards}
    made.append(Cell({"part": "league", "task": league.GAME, "algorithm": "SelfPlay"}, league.league, [0], rounds))
    return made + [
        Cell(
            {"part": "exploit", "task": env_id, "algorithm": "PQN"},
            league.exploit,
            seeds(3),
            {"shipped_for": env_id, "steps": steps, "boards": boards},
        )
        for env_id in ("HideAndSeek-v0", league.GAME)
    ]


def _own_table(results: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "Task and measure": task,
            "Trainer": algorithm,
            "Training (s)": f"{runs['seconds'].mean():.0f}",
            "Result": f"{clipped(estimate(runs['result'])):.1f}",
            "Range over the seeds": f"{runs['result'].min():,.1f} to {runs['result'].max():,.1f}",
            "Steps a second": f"{runs['steps'].sum() / runs['seconds'].sum():,.0f}",
        }
        for (task, algorithm), runs in results.groupby(["task", "algorithm"], sort=False)
    )


def _to_goal(runs: pd.DataFrame, goal: float) -> str:
    if missed := int((runs["result"] < goal).sum()):
        return f"{missed} of {len(runs)} missed; mean return {runs['result'].mean():.3g}"
    return f"{clipped(estimate(runs['seconds'])):.1f}"


def _goal_table(results: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for (name, algorithm), runs in results.groupby(["task", "algorithm"], sort=False):
        goal = tasks.TASKS[str(name)].goal or 0
        row = rows.setdefault(str(name), {"Task": str(name), "Goal (return)": f"{goal:g}"})
        row[f"{algorithm} (s)"] = _to_goal(runs, goal)
    return pd.DataFrame(list(rows.values()))


def _rejax_table(results: pd.DataFrame) -> pd.DataFrame:
    rows: dict[str, dict[str, str]] = {}
    for (job, library), runs in results.groupby(["job", "algorithm"], sort=False):
        row = rows.setdefault(str(library), {"Library": str(library)})
        if job == "solve":
            row["Whole process, to 475 (s)"] = _to_goal(runs, against_rejax.SOLVE["goal"])
        else:
            row["Thousands of steps a second, 1,024 copies"] = f"{estimate(runs['rate'] / 1000):.0f}"
    return pd.DataFrame(list(rows.values()))


_MATCHES = {"seeker": "New seeker, our hider", "hider": "Our seeker, new hider", "exploitability": "Exploitability"}


def _league_table(results: pd.DataFrame) -> pd.DataFrame:
    columns = {"steps": "Steps of self-play", "ours": "Our seeker, our hider"} | _MATCHES
    return pd.DataFrame(results["rounds"].iloc[0])[list(columns)].map("{:,.0f}".format).rename(columns=columns)


def _exploit_table(results: pd.DataFrame) -> pd.DataFrame:
    results = results.assign(exploitability=results["hider"] - results["seeker"])
    return pd.DataFrame(
        {"Pair that ships for": pair} | {title: f"{estimate(runs[name]):.0f}" for name, title in _MATCHES.items()}
        for pair, runs in results.groupby("task", sort=False)
    )


def tables(results: pd.DataFrame) -> dict[str, pd.DataFrame]:
    makers = {"ours": _own_table, "rejax": _rejax_table, "league": _league_table, "exploit": _exploit_table}
    return {str(part): makers.get(str(part), _goal_table)(rows) for part, rows in results.groupby("part", sort=False)}


STUDY = Study("Neural trainers", cells, tables, captions=CAPTIONS)

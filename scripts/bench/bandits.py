"""`compare`: any bandit agents over many runs, as tables and as the usual plots."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from scipy.special import stdtrit

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.exports import html_tables
from pentathlon.kernel import Array
from pentathlon.options import whole_number
from pentathlon.registry import resolve_id
from pentathlon.scripts.bench.added_algorithms import Maker, train
from pentathlon.scripts.reporting.plots import count_along_x, panels, verbatim
from pentathlon.streams import checked_seed, derive
from pentathlon.trainers import Callback
from pentathlon.trainers.bandits.arms import BanditTrainer
from pentathlon.trainers.common.compiled import KernelTrainer
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.estimates import estimate
from pentathlon.trainers.common.recipe import make_env

TITLES = {"reward": "average reward", "regret": "total regret", "optimal": "optimal pulls"}
"""The metrics, in the order of a run's rows."""
_LEGEND_LETTERS = 130  # That fit across a figure.


class Comparison(NamedTuple):
    """What `compare` returns. `regret` and `optimal` are left out if the environment's `info` lacks them."""

    curves: pd.DataFrame
    """A row for each `agent` and `step`, with means over the runs: the step's `reward`, the `regret` so far, and the
    share of `optimal` pulls. Beside each, as in `reward_error`, is half the width of its 95% interval."""
    runs: pd.DataFrame
    """A row for each `agent` and `seed`: the run's mean `reward`, total `regret` and share of `optimal` pulls."""
    figure: Figure
    """The curves, with their intervals."""

    def _repr_html_(self) -> str:
        table = pd.DataFrame(
            {"agent": name} | {TITLES[metric]: str(estimate(own[metric])) for metric in TITLES if metric in own}
            for name, own in self.runs.groupby("agent", sort=False)
        )
        return html_tables({"Means over the runs, with 95% intervals": table})


def compare(
    agents: Mapping[str, Maker] | Sequence[Maker],
    env: Any = "GaussianBandit-v0",
    *,
    steps: int = 1000,
    runs: int = 2000,
    seed: int = 0,
    env_kwargs: Mapping[str, Any] | None = None,
) -> Comparison:
    """Let each agent learn a bandit from scratch, many times over. All agents meet the same seeds.

    Args:
        agents: A list, or a dictionary by the names to show. For each run an agent is called as
            ``make(env, seed=seed)``, and returns an object with ``learn(steps)``. A trainer's class, or a
            `functools.partial` of one, runs in the compiled loop.
        env: An id, or a single Gymnasium environment. Each run resets it with a seed of its own.
        steps: Pulls in each run.
        runs: Runs of each agent.
        seed: That of the first run. The others count up from it.
        env_kwargs: The environment's options, when `env` is an id.

    Returns:
        The mean curves, each run's totals, and a figure of reward, regret and the share of optimal pulls.
    """
    steps, first = whole_number("steps", steps, 1, 10**7), checked_seed(seed)
    seeds = range(first, first + whole_number("runs", runs, 1))
    if isinstance(env, str):
        env = make_env(resolve_id(env), **(env_kwargs or {}))
    elif env_kwargs:
        raise ValueError("env_kwargs goes with an id; an environment that is already made has its options")
    if not isinstance(env, gymnasium.Env):
        raise ValueError(f"compare needs a single Gymnasium environment, not a {type(env).__name__}")
    parts = {name: measure(make, env, steps, seeds) for name, make in _named(agents).items()}
    curves, totals = (
        pd.concat(dict(zip(parts, frames, strict=True)), names=["agent"]).reset_index()
        for frames in zip(*parts.values(), strict=True)
    )
    return Comparison(curves, totals, plot(dict(list(curves.groupby("agent", sort=False))), list(totals.columns[2:])))


def _named(agents: Mapping[str, Maker] | Sequence[Maker]) -> Mapping[str, Maker]:
    makers = list(agents.values()) if isinstance(agents, Mapping) else agents
    if not (isinstance(makers, Sequence) and makers and all(map(callable, makers))):
        raise ValueError(
            f"agents must list classes or functions, as in [UCB, partial(UCB, c=2)], for each run to make its own "
            f"model from; not {agents!r:.80}"
        )
    named = agents if isinstance(agents, Mapping) else {_name_of(make): make for make in makers}
    if len(named) < len(makers):
        raise ValueError("two agents have the same name: pass a dictionary that names each")
    return named


def _name_of(make: Any) -> str:
    if isinstance(make, functools.partial):
        return ", ".join([_name_of(make.func), *(f"{name}={value}" for name, value in make.keywords.items())])
    return str(getattr(make, "__name__", type(make).__name__))


def measure(make: Maker, env: Any, steps: int, seeds: Sequence[int]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """One agent's part of `Comparison.curves`, indexed by step, and of `Comparison.runs`, indexed by seed."""
    means, squares = np.zeros((2, len(TITLES), steps))
    totals = []
    for count, run in enumerate(_runs(make, env, steps, seeds), start=1):
        totals.append(run.sum(axis=1) / (steps, 1, steps))
        run[1] = run[1].cumsum()
        surprise = run - means
        means += surprise / count
        squares += surprise * (run - means)
    errors = stdtrit(len(seeds) - 1, 0.975) * np.sqrt(squares / (len(seeds) * max(len(seeds) - 1, 1)))
    runs = pd.DataFrame(totals, pd.Index(seeds, name="seed"), list(TITLES)).dropna(axis=1, how="all")
    curves = pd.DataFrame(index=pd.RangeIndex(1, steps + 1, name="step"))
    for name, mean, error in zip(TITLES, means, errors, strict=True):
        if name in runs:
            curves[name], curves[f"{name}_error"] = mean, error
    return curves, runs


def _runs(make: Maker, env: Any, steps: int, seeds: Sequence[int]) -> Iterator[Array]:
    """For each seed, an array of shape (metrics, steps). What the environment does not report is NaN."""
    kind: Any = make.func if isinstance(make, functools.partial) else make
    info = EnvInfo.of(env)
    if not (isinstance(kind, type) and issubclass(kind, KernelTrainer) and info.compiles and info.env.problem.one_step):
        return (_stepped_run(make, env, steps, seed) for seed in seeds)
    compiled: Any = make
    if issubclass(kind, BanditTrainer):
        model = compiled(env, seed=seeds[0])
        return (_rerun(model, steps, seed) for seed in seeds)
    return (_compiled_run(compiled(env, seed=seed), steps) for seed in seeds)


def _stepped_run(make: Maker, env: Any, steps: int, seed: int) -> Array:
    run = np.empty((len(TITLES), steps))

    def note(model: Any, step: int, outcome: Any) -> None:
        run[:, step - 1] = outcome[1], outcome[4].get("regret", np.nan), outcome[4].get("optimal", np.nan)

    train(make, env, seed, steps, note)
    return run


class _Pulls(Callback):
    """Gathers the one-step episodes of a run."""

    def __init__(self, steps: int) -> None:
        super().__init__()
        self.run, self.count = np.full((len(TITLES), steps), np.nan), 0

    def on_episodes(self, episodes: Episodes) -> None:
        start, self.count = self.count, self.count + len(episodes["return"])
        for row, name in enumerate(("return", "regret", "optimal")):
            self.run[row, start : self.count] = episodes.get(name, np.nan)


def _compiled_run(model: KernelTrainer[Any], steps: int) -> Array:
    model.learn(steps, pulls := _Pulls(steps))
    if pulls.count < steps:
        raise ValueError(f"{type(model).__name__} stopped after {pulls.count:,} of its {steps:,} steps")
    return pulls.run


def _rerun(model: BanditTrainer[Any], steps: int, seed: int) -> Array:
    """The run of a new `model` with this `seed`. Making one, and its `learn`, would take longer than the pulls."""
    model.seed, model.stream["rng"], pulls = seed, derive(seed, "agent"), _Pulls(steps)
    model.setup()
    model.rollout.start(derive(seed, "environment", 0))
    while pulls.count < steps:
        model.train(steps - pulls.count, NO_LIMIT)
        pulls.on_episodes(model.rollout.episodes.take())
    return pulls.run


def plot(curves: Mapping[Any, Any], metrics: Sequence[str]) -> Figure:
    """A panel for each of the `metrics`, with a line for each agent's `curves`."""
    figure, axes = panels([TITLES[metric] for metric in metrics])
    for one, metric in zip(axes, metrics, strict=True):
        for name, curve in curves.items():
            _line(one, np.asarray(curve[metric]), np.asarray(curve[f"{metric}_error"]), name)
        count_along_x(one, "steps")
        if metric == "optimal":
            one.set_ylim(0, 1)
            one.yaxis.set_major_formatter(PercentFormatter(1))
    columns = max(1, _LEGEND_LETTERS // max(len(str(name)) + 6 for name in curves))
    figure.legend(handles=axes[0].lines, frameon=False, fontsize=9, loc="outside lower center", ncols=columns)
    return figure


def _line(axes: Axes, mean: Array, error: Array, name: object) -> None:
    steps = np.arange(1, len(mean) + 1)
    (line,) = axes.plot(steps, mean, label=verbatim(name), linewidth=1)
    axes.fill_between(steps, mean - error, mean + error, color=line.get_color(), alpha=0.18, linewidth=0)

"""The `pentathlon` command. Each command imports what it needs, so that help and mistakes are answered fast."""

import contextlib
import io
import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import gymnasium
import typer
from typer import Argument, Context, Option

from pentathlon.options import literal
from pentathlon.registry import STUDIES, resolve_id
from pentathlon.scripts.cli import offers, training
from pentathlon.scripts.cli.arguments import (
    Algo,
    Deterministic,
    Episodes,
    Id,
    Jobs,
    MaxSteps,
    ModelName,
    Out,
    Ray,
    Seed,
)
from pentathlon.scripts.experiments.folders import default_folder, new_folder, quoted, require_new
from pentathlon.scripts.experiments.limits import MAX_STEPS
from pentathlon.trainers.common.id_defaults import defaults_for

app = typer.Typer(help="Five reinforcement-learning problems.", add_completion=False, pretty_exceptions_enable=False)
_EXTRA_FLAGS = {"allow_extra_args": True, "ignore_unknown_options": True}


@contextlib.contextmanager
def _resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command goes on from here") from None


@app.command("list")
def list_(
    env_id: Annotated[
        str | None, Argument(metavar="[ID]", help="Show this id's options, and its algorithm's settings")
    ] = None,
    algo: Algo = None,
) -> None:
    """List the ids and algorithms, or one id's options and settings."""
    from pentathlon.scripts.cli import listing

    listing.list_all() if env_id is None else listing.list_one(resolve_id(env_id), algo)


app.command(context_settings=_EXTRA_FLAGS)(training.train)


@app.command("eval", context_settings=_EXTRA_FLAGS)
def eval_(
    context: Context,
    name: ModelName,
    episodes: Episodes = None,
    max_steps: MaxSteps = MAX_STEPS,
    seed: Seed = 0,
    deterministic: Deterministic = None,
) -> None:
    """Evaluate a model: means with 95% intervals. Flags can change the environment's options."""
    from pentathlon.scripts.experiments.loading import open_model
    from pentathlon.scripts.reporting.report import report_for
    from pentathlon.trainers import evaluate

    model, env_id, options = open_model(name, context.args)
    episodes = episodes or defaults_for(env_id).episodes
    result = evaluate(
        model, env_id, episodes, seed=seed, deterministic=deterministic, max_steps=max_steps, env_kwargs=options
    )
    actions = "deterministic" if result.deterministic else "stochastic"
    print(f"{env_id}, {episodes:,} episodes, {actions} actions\n{result!r}")
    if text := report_for(model, env_id).after_evaluation(options):
        print(text)
    elif result.capped:
        print(f"{result.capped} episodes reached the cap of {max_steps:,} steps: raise --max-steps for whole ones")


@app.command(context_settings=_EXTRA_FLAGS)
def score(
    context: Context,
    name: ModelName,
    data: Annotated[Path, Argument(metavar="FILE", help="A CSV, Excel or Parquet file with the model's columns")],
    out: Annotated[Path | None, Option(help="The CSV file to write; by default FILE-scored.csv")] = None,
) -> None:
    """Add the best action, and each action's expected reward, to every row of a table."""
    from pentathlon.scripts.experiments.scoring import score_file
    from pentathlon.trainers import load, logs
    from pentathlon.trainers.logs.policy import is_policy

    print(score_file(logs.load(name) if is_policy(name) else load(name), data, out, context.args))


for _command in (offers.fit, offers.estimate, offers.decide, offers.update):
    app.command(context_settings=_EXTRA_FLAGS)(_command)


@app.command(context_settings=_EXTRA_FLAGS)
def watch(
    context: Context,
    name: ModelName,
    gif: Annotated[Path | None, Option(help="Write an animation here, in place of opening a window")] = None,
    steps: Annotated[
        int | None, Option(min=1, help="Steps to show; by default 300 in a GIF and 3,000 in a window")
    ] = None,
    gaps: Annotated[
        list[str] | None, Option(help="Flappy Bird: play one game whose first gaps have these tops, such as 80,221")
    ] = None,
    seed: Seed = 0,
    deterministic: Deterministic = None,
) -> None:
    """Watch a model play."""
    from pentathlon.scripts.experiments import watching
    from pentathlon.scripts.experiments.loading import open_model

    if gif is not None:
        require_new(gif, "--gif")
    start = {"gaps": [literal(top) for top in ",".join(gaps).split(",")]} if gaps else None
    loaded, steps = open_model(name, context.args), steps or (300 if gif and not gaps else 3000)
    how = seed, steps, start, deterministic
    if watching.write_gif(loaded, gif, *how) if gif else watching.show(loaded, *how):
        print(f"Stopped at the cap of {steps:,} steps: raise --steps for more")
    if gif:
        print(f"The animation is in {gif}")


@app.command()
def verify(
    name: ModelName,
    gap: Annotated[
        int | None, Option(help="Height of the gap between pipes, in pixels; by default as in training")
    ] = None,
    shortcut: Annotated[
        bool, Option(help="Save time by checking together the gaps that the policy cannot tell apart")
    ] = True,
) -> None:
    """Prove that a Flappy Bird model never dies (status 0), or find gaps that kill it (status 1)."""
    from pentathlon import trainers
    from pentathlon.scripts.experiments.loading import open_model

    print(verdict := trainers.verify(open_model(name).model, gap, shortcut=shortcut))
    if not verdict.proved:
        gaps = ",".join(map(str, verdict.gaps))
        print(f"See it: pentathlon watch {quoted(name)} --gap {verdict.gap} --gaps {gaps}")
        raise typer.Exit(1)


@app.command(context_settings=_EXTRA_FLAGS)
def play(
    context: Context,
    env_id: Id = "FlapPyBird-v1",
    seed: Annotated[int | None, Option(min=0, help="The random seed; by default a new one")] = None,
) -> None:
    """Play with the keyboard. Esc quits."""
    from pentathlon.scripts.cli import playing
    from pentathlon.scripts.experiments.flags import config_of, split_flags

    env_id = resolve_id(env_id)
    playing.play(env_id, split_flags(context.args, config_of(env_id))[0], seed, print)


@app.command(context_settings=_EXTRA_FLAGS)
def tune(
    context: Context,
    env_id: Id,
    algo: Algo = None,
    trials: Annotated[int, Option(min=1, help="Total trials of the search, including any that are already done")] = 20,
    steps: Annotated[int | None, Option(min=2, help="Steps of training in a trial")] = None,
    seconds: Annotated[
        float | None, Option(min=0, help="Processor seconds of training in a trial, in place of --steps")
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Training runs, each with its own seed, that a trial averages")] = 1,
    episodes: Episodes = None,
    max_steps: MaxSteps = MAX_STEPS,
    metric: Annotated[str | None, Option(help="The metric of `eval` to improve; the default depends on the id")] = None,
    minimize: Annotated[bool, Option("--minimize", help="A lower --metric is better")] = False,
    seed: Seed = 0,
    batch: Annotated[int, Option(min=1, help="Trials that are proposed together, and run side by side")] = 4,
    jobs: Jobs = None,
    ray: Ray = None,
    out: Out = None,
) -> None:
    """Search for settings. The same command resumes a search, and settings given as flags stay fixed."""
    from pentathlon.scripts.experiments import runs, tuning
    from pentathlon.scripts.experiments.workers import open_workers

    typed_id, env_id = env_id, resolve_id(env_id)
    plan, defaults = runs.new_plan(env_id, algo, seed, None, context.args), defaults_for(env_id)
    steps = runs.budget(steps, None, seconds).get("steps", plan.steps)
    scoring = (
        episodes or defaults.episodes,
        max_steps,
        metric or defaults.metric,
        minimize or (not metric and defaults.minimize),
    )
    search = tuning.Search(
        env_id, plan.algo, plan.options, plan.settings, steps, seconds, seeds, *scoring, seed, typed_id
    )
    with _resumable(), open_workers(jobs, ray) as workers:
        best = tuning.tune(search, trials, batch, out or default_folder(f"tune-{env_id}-{plan.algo}"), workers, print)
    print(f"Train with the best: pentathlon train {quoted(typed_id)} --settings {quoted(best)}")


@app.command()
def bench(
    name: Annotated[str, Argument(metavar="STUDY", help=" | ".join([*STUDIES, "all"]))],
    add: Annotated[
        list[str] | None,
        Option(metavar="[NAME=]MODULE:FUNCTION", help="Enter your own algorithm, which is called as make(env, seed=)"),
    ] = None,
    quick: Annotated[bool, Option("--quick", help="A smoke test with few seeds")] = False,
    only: Annotated[
        list[str] | None, Option(help="Run only the cases with this label=value, such as part=, task= or algorithm=")
    ] = None,
    resume_added: Annotated[
        bool, Option("--resume-added", help="Reuse the stored results of --add, whose code you have not changed")
    ] = False,
    rerun: Annotated[bool, Option("--rerun", help="Run the baselines whose results ship with the study")] = False,
    jobs: Jobs = None,
    ray: Ray = None,
    out: Out = None,
    publish: Annotated[Path | None, Option(help="Update the results, tables and plots in this docs folder")] = None,
) -> None:
    """Run a benchmark study, and write its report. The same command resumes one that was interrupted."""
    from pentathlon.scripts.bench import bench

    labels = [label for words in only or () for label in re.split(r",(?=[\w-]+=)", words)]
    entries = {shown or entry: entry for shown, _, entry in (words.rpartition("=") for words in add or ())}
    if len(entries) < len(add or ()):
        raise ValueError("each --add needs a name of its own")
    with _resumable():
        _, failures, _ = bench(
            name,
            entries,
            quick=quick,
            only=labels,
            jobs=jobs,
            ray=ray,
            out=out,
            resume_added=resume_added,
            rerun=rerun,
            docs=publish,
        )
    if failures:
        raise ValueError(f"{len(failures):,} runs failed: the same command tries them again")


@app.command()
def report(
    folders: Annotated[
        list[Path], Argument(metavar="RUN...", help="Run folders, or folders that `train --seeds` made")
    ],
    out: Annotated[
        Path | None, Option(help="The file to write; by default report.html in the first run folder")
    ] = None,
) -> None:
    """Write one HTML file with the runs' evaluations, learning curves and animations, and how they compare."""
    import tempfile

    from pentathlon.scripts.experiments.run_report import report_sections
    from pentathlon.scripts.reporting.page import write_report

    if out is not None:
        require_new(out, "--out")
    with tempfile.TemporaryDirectory() as scratch:
        sections = report_sections(folders, Path(scratch))
        print(f"The report is {write_report('Pentathlon runs', sections, out or folders[0] / 'report.html').resolve()}")


@app.command()
def demo(
    out: Out = None, quick: Annotated[bool, Option("--quick", help="Train for a twentieth as long")] = False
) -> None:
    """Train each problem briefly, and write a report."""
    from pentathlon.scripts.experiments import demo

    with new_folder(out, "demo") as folder:
        failures = demo.demo(folder, 0.05 if quick else 1.0, print)
    if failures:
        raise ValueError(f"the demo failed: {failures[0]}")


def main(arguments: list[str] | None = None) -> int:
    """Run the command. A mistake gets one line and a non-zero status, never a traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A pipe may not take every character of a user's table.
    command = typer.main.get_command(app)
    try:
        with command.make_context(
            "pentathlon", (sys.argv[1:] if arguments is None else arguments) or ["--help"]
        ) as context:
            command.invoke(context)
    except typer.Exit as leaving:
        return leaving.exit_code
    except KeyboardInterrupt as interrupt:
        print(f"Interrupted{f': {interrupt}' if interrupt.args else ''}", file=sys.stderr)
        return 130
    except BrokenPipeError:  # As after `| head`. Python would complain again as it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except (typer.TyperException, ValueError, OSError, ImportError, MemoryError, gymnasium.error.Error) as error:
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        message = message or ("out of memory" if isinstance(error, MemoryError) else type(error).__name__)
        lines = (" ".join(line.split()) for line in message.split("\n- "))  # A table's problems come as a list.
        print("pentathlon:", "\n- ".join(lines), file=sys.stderr)
        return 2
    return 0

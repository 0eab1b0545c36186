"""`pentathlon bench`, and the same from Python, where users can add algorithms and studies of their own."""

import contextlib
import glob
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from pentathlon.exports import html_tables
from pentathlon.files import PathLike, locked, write_whole
from pentathlon.registry import STUDIES, load_plugins
from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.entrants import code_digest, find_maker, is_interrupted, mark_unfinished
from pentathlon.scripts.bench.formats import markdown
from pentathlon.scripts.bench.planning import joined, plan_study, selected
from pentathlon.scripts.bench.publishing import (
    draw_plots,
    publish,
    published_path,
    tables_of,
    write_results,
    write_tables,
)
from pentathlon.scripts.bench.runner import Cell, Results, forget_results, run_cells
from pentathlon.scripts.bench.study import Study, find_study
from pentathlon.scripts.experiments.folders import default_folder
from pentathlon.scripts.experiments.loading import exhibit
from pentathlon.scripts.experiments.watching import write_clip
from pentathlon.scripts.experiments.workers import Failure, attempt, open_workers
from pentathlon.scripts.reporting.page import Section, write_report

__all__ = ["Benchmark", "Cell", "Study", "bench"]

_REPORT_TITLE = "Pentathlon benchmarks"


class _Results(NamedTuple):
    rows: pd.DataFrame
    """A row for each cell and seed: the cell's labels, the seed, and the run's metrics."""
    failures: list[str]
    """A line for each run that failed, with the cause."""
    report: Path
    """The HTML report."""


class Benchmark(_Results):
    """What `bench` returns. It unpacks as `rows`, `failures` and `report`, and a notebook shows its tables."""

    tables: dict[str, pd.DataFrame]
    """The report's tables by name, such as ``"leaderboard"``. With ``"all"``, each name starts ``study/``."""
    _captions: dict[str, str]

    def _repr_html_(self) -> str:
        return html_tables({self._captions[name]: table for name, table in self.tables.items()}, self.failures)


def bench(
    name: str,
    add: Mapping[str, Maker | str] | None = None,
    *,
    quick: bool = False,
    only: Sequence[str] = (),
    jobs: int | None = None,
    ray: str | None = None,
    out: PathLike | None = None,
    resume_added: bool = False,
    rerun: bool = False,
    docs: Path | None = None,
    say: Callable[[str], None] = print,
) -> Benchmark:
    """Run a benchmark study, and write its report. Results that `out` already holds are not run again.

    Args:
        name: A registered study, such as ``"bandit"``, or ``"all"`` for every one.
        add: Your own algorithms, by the name to show. Each is called as ``make(env, seed=seed)``, and returns an
            object with `learn` and `predict`. A string names one as ``"module:function"``. ``"contest"`` takes
            a finished player, and never calls `learn`.
        quick: Run a smoke test, with few seeds and short runs.
        only: Filters of the form ``"label=value"``. Only the cells that match all of them run. Every study has the
            labels ``part``, ``task`` and ``algorithm``.
        jobs: The number of local processes. By default, one for each core.
        ray: The address of a Ray cluster to use instead of local processes, or ``"local"`` to start one.
        out: The folder for the results and the report. By default ``runs/bench-NAME``, followed by the names of any
            algorithms that are given as strings, and by ``-quick``. It is refused if another command is using it, or
            if a file that is not the study's would be overwritten.
        resume_added: Also reuse the stored results of the algorithms in `add`. Set it only if their code is unchanged.
        rerun: Run the baselines whose results ship with the study, in place of reading those results.
        docs: A clone's ``docs`` folder, in which to renew the stored results, tables and plots. The command line
            calls this ``--publish``.
        say: Called with each progress message, and with the tables as Markdown.

    Returns:
        The result rows, the failures, the path of the report, and its tables.
    """
    if add and name == "all":
        raise ValueError("an algorithm suits one study: add it to that one, not to all")
    if docs is not None and (quick or add or not docs.is_dir()):
        raise ValueError("--publish takes an existing docs folder, and only the project's own full studies")
    load_plugins()
    entries = {label: entry for label, entry in (add or {}).items() if isinstance(entry, str)}
    makers = {label: find_maker(entry) if isinstance(entry, str) else entry for label, entry in (add or {}).items()}
    command = {"add": {label: code_digest(entry) for label, entry in entries.items()}, "only": [*only], "quick": quick}
    top = Path(out or default_folder("-".join(["bench", name, *map(str, entries), *["quick"] * quick])[:200]))
    resume_added = resume_added or (len(entries) == len(makers) and is_interrupted(top, command))
    names = list(STUDIES) if name == "all" else [name]
    plans = selected({one: plan_study(one, makers, quick, rerun or bool(docs), resume_added) for one in names}, only)
    for one in plans if docs else ():
        published_path(one, docs or top)

    sections, rows, failures, tables, captions = [], [], [], {}, {}
    folders = {one: top / one if name == "all" else top for one in plans}
    with open_workers(jobs, ray) as workers, _claimed(top, folders):
        for one, (cells, shipped) in plans.items():
            folder, study = folders[one], find_study(one)
            forget_results([cell for cell in cells if not cell.resumes], folder)  # Before the mark vouches for them.
            mark = mark_unfinished(folder, command)
            results = joined(run_cells(cells, folder, workers, remote=ray is not None, report=say), shipped)
            write_results(folder / "results.json.gz", results)
            mark.unlink()
            write_tables(one, own := tables_of(one, results.rows), folder)
            sections.append(section := _section(one, results, own, folder, quick))
            say("".join(f"\n{caption}\n\n{markdown(table, aligned=True)}" for caption, table in section.tables.items()))
            if docs is not None and not results.failures:
                publish(one, results, [cell.labels for cell in cells], docs)
            for title, table in own.items():
                key = f"{one}/{title}" if name == "all" else title
                tables[key], captions[key] = table, study.captions.get(title, title)
            rows += results.rows
            failures += results.failures
        write_report(_REPORT_TITLE, sections, top / "report.html")
    if failures:
        say(f"{len(failures):,} runs failed, and the rest are stored. The first: {failures[0]}")
    say(f"The report is {(top / 'report.html').resolve()}")
    benchmark = Benchmark(pd.DataFrame(rows), failures, top / "report.html")
    benchmark.tables, benchmark._captions = tables, captions
    return benchmark


@contextlib.contextmanager
def _claimed(top: Path, folders: Mapping[str, Path]) -> Iterator[None]:
    """Lock the report's folder and each study's, and mark them as ours, unless that would cost someone a file."""
    with contextlib.ExitStack() as locks:
        for folder in dict.fromkeys([top, *folders.values()]):
            locks.enter_context(locked(folder))
        foreign = [path for name, folder in folders.items() for path in _foreign_files(name, folder)]
        report = top / "report.html"
        if report.exists() and f"<title>{_REPORT_TITLE}</title>".encode() not in report.read_bytes():
            foreign.append(report)
        if foreign:
            raise FileExistsError(f"{foreign[0]} is not this study's, and would be overwritten: choose another --out")
        for name, folder in folders.items():
            write_whole(folder / "parts" / f"{name}.study", "")
        yield


def _foreign_files(name: str, folder: Path) -> list[Path]:
    """The files in `folder` that the study would write, and has not written itself."""
    owners = {mark.stem for mark in folder.glob("parts/*.study")}
    if name in owners or (not owners and any(folder.glob("parts/*.machine"))):  # Version 0.1.0 left no mark.
        return []
    plots = [f"{name}-{title}.png" for title in find_study(name).captions]
    plots = plots or [path.name for path in folder.glob(f"{glob.escape(name)}-*.png")]
    files = "results.json.gz", "tables.md", "tables", "play.gif", *plots
    return [folder / file for file in files if (folder / file).exists()]


def _section(name: str, results: Results, tables: Mapping[str, pd.DataFrame], folder: Path, quick: bool) -> Section:
    """A study's part of a report. Its plots and animation are left in `folder` too."""
    study = find_study(name)
    tables = {study.captions.get(title, title): table for title, table in tables.items()}
    plots = {study.captions.get(title, title): path for title, path in draw_plots(name, results.rows, folder).items()}
    notes = ["A smoke test, with few seeds and short runs. Draw no conclusions from it."] * quick
    section = Section(study.title, notes, tables, plots, {}, results.machines, results.failures)
    if (env_id := study.animated_id) is not None:
        clip = attempt(lambda: write_clip(exhibit(env_id), folder / "play.gif"))
        if isinstance(clip, Failure):
            notes.append(f"There is no animation. {clip.cause}")
        else:
            section.animations[f"The suite's own player on {env_id}"] = clip
    return section

"""`pentathlon demo`: trains each problem briefly, side by side, and writes a report."""

import contextlib
import functools
import io
from collections.abc import Callable
from pathlib import Path

from pentathlon.scripts.experiments import runs
from pentathlon.scripts.experiments.run_report import run_section
from pentathlon.scripts.experiments.workers import Failure, open_workers
from pentathlon.scripts.reporting.page import Section, write_report
from pentathlon.trainers.common.id_defaults import defaults_for

STEPS = {
    "CandyBandit-v0": 2000,
    "SyntheticChurn-v1": 20_000,
    "FlapPyBird-v1": 200_000_000,
    "Seeker-v1": 400_000,
    "LoadBalancing-v1": 10_000,
}


def _train(env_id: str, steps: int, folder: Path) -> Section | str:
    """Returns how to install PyTorch, if the problem needs it and it is missing."""
    defaults = defaults_for(env_id)
    plan = runs.Plan(env_id, defaults.algo, 0, steps, None, defaults.options, {})
    try:
        model = runs.start(plan, folder)
    except ModuleNotFoundError as error:
        return f"Left out, as {error}"
    with contextlib.redirect_stderr(io.StringIO()):  # Progress bars would draw over each other.
        runs.train(model, plan, folder, lambda line: None)
    return run_section(folder, folder)


def demo(folder: Path, share: float, say: Callable[[str], None]) -> list[str]:
    """Returns the failures."""
    ids = list(STEPS)
    tasks = [functools.partial(_train, one, round(share * STEPS[one]), folder.absolute() / one) for one in ids]
    sections: dict[str, Section] = {}
    say(f"Training on {', '.join(ids)}. The first time, compiling takes about a minute.")
    with open_workers() as workers:
        for number, outcome in workers(tasks):
            empty = Section(ids[number], [], {}, {}, {}, [])
            if isinstance(outcome, Failure):
                outcome = empty._replace(failures=[outcome.cause])
            section = sections[ids[number]] = empty._replace(notes=[outcome]) if isinstance(outcome, str) else outcome
            say(f"{section.title}: {[*section.failures, *section.notes][0]}")
    report = write_report("Pentathlon demo", [sections[one] for one in ids], folder / "report.html")
    say(f"The report is {report.resolve()}")
    return [failure for section in sections.values() for failure in section.failures]

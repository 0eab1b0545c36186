"""Which of a study's cells a command runs, and which results it takes from those that ship."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from pentathlon.scripts.bench.added_algorithms import Maker
from pentathlon.scripts.bench.publishing import read_results
from pentathlon.scripts.bench.runner import Cell, Results, Row
from pentathlon.scripts.bench.study import find_study

_MOST_LISTED = 40


class Plan(NamedTuple):
    """What a command does of one study."""

    cells: list[Cell]
    shipped: Results


def plan_study(name: str, add: Mapping[str, Maker], quick: bool, rerun: bool, resume_added: bool) -> Plan:
    """All of the study `name`. The other arguments are those of `bench`."""
    study, added = find_study(name), list[Cell]()
    for label, make in add.items():
        if study.added_cells is None:
            raise ValueError(f"{name} takes no added algorithms: add yours to another study")
        taken = any(label in cell.labels.values() for cell in study.cells(False))
        if not (isinstance(label, str) and label.strip() and label.isprintable()) or taken or not callable(make):
            raise ValueError(f"add needs a name that {name} does not use, with a function or class; not {label!r}")
        added += study.added_cells(label, make, quick)
    added = [dataclasses.replace(cell, resumes=resume_added) for cell in [*added, *study.paired_cells(add, quick)]]
    if study.shipped is None or rerun:
        return Plan([*study.cells(quick), *added], Results([], [], []))
    return Plan(added, read_results(study.shipped))


def _matches(labels: Row, only: Sequence[str]) -> bool:
    return set(only) <= {f"{label}={value}" for label, value in labels.items()}


def selected(plans: Mapping[str, Plan], only: Sequence[str]) -> dict[str, Plan]:
    """What is left of the `plans` under the filters `only`. If nothing is, the error lists what there is to choose."""
    kept = {
        name: Plan(
            [cell for cell in cells if _matches(cell.labels, only)],
            shipped._replace(rows=[row for row in shipped.rows if _matches(row, only)]),
        )
        for name, (cells, shipped) in plans.items()
    }
    if kept := {name: plan for name, plan in kept.items() if plan.cells or plan.shipped.rows}:
        return kept
    known = [cell.labels for name, plan in plans.items() for cell in (*find_study(name).cells(False), *plan.cells)]
    raise ValueError(_mistake_in(only, known))


def _mistake_in(only: Sequence[str], known: list[Row]) -> str:
    for index, one in enumerate(only):
        label, fitting = one.partition("=")[0], [labels for labels in known if _matches(labels, only[:index])]
        if not any(_matches(labels, [one]) for labels in fitting):
            values = list(dict.fromkeys(repr(labels[label]) for labels in fitting if label in labels))
            choices = values or list(dict.fromkeys(name for labels in fitting for name in labels))
            listed = ", ".join(choices[:_MOST_LISTED]) + " and more" * (len(choices) > _MOST_LISTED)
            kind = f"values of {label}" if values else "labels"
            return f"no cell has {' and '.join(only[: index + 1])}; the {kind} are {listed}"
    return f"no cell of the smoke test has {' and '.join(only)}: leave out --quick"


def joined(fresh: Results, shipped: Results) -> Results:
    """The results that were just made, and then those that ship."""
    others = [one for one in shipped.machines if shipped.rows and one not in fresh.machines]
    return Results(fresh.rows + shipped.rows, fresh.failures, fresh.machines + others)

import random
from pathlib import Path

import pytest

from pentathlon.scripts.studies import STUDIES
from pentathlon.scripts.studies.publishing import read_results, tables_of, with_tables
from pentathlon.scripts.studies.runner import Cell, run_cells
from tests.support import ROOT


def test_a_failure_costs_only_its_own_job_and_a_rerun_does_only_what_is_missing(tmp_path):
    calls = []

    def square(seed, offset):
        calls.append(seed)
        if calls == [0, 1, 2]:
            raise RuntimeError("a passing fault")
        return {"value": seed**2 + offset}

    cells = [Cell({"name": "squares"}, square, range(6), {"offset": 1}, block=2)]
    rows, failures = run_cells(cells, tmp_path, workers=1)
    assert [row["seed"] for row in rows] == [0, 1, 4, 5]
    assert failures == ["{'name': 'squares'}, seed 2: RuntimeError: a passing fault"]
    calls.clear()
    assert run_cells(cells, tmp_path, workers=1) == (
        [{"name": "squares", "seed": n, "value": n * n + 1} for n in range(6)],
        [],
    )
    assert calls == [2, 3]


def test_two_workers_give_the_same_rows_as_one(tmp_path):
    cells = [Cell({}, lambda seed: {"draw": random.Random(seed).random()}, range(5))]
    assert run_cells(cells, tmp_path / "two", workers=2) == run_cells(cells, tmp_path / "one", workers=1)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "bandit")) for name in STUDIES]
)
def test_each_study_runs(command, name, data_file):
    if name == "churn":
        data_file("Telco-Customer-Churn.csv")  # Or else the study would download it.
    printed = command(f"bench {name} --quick --jobs 1 --out out")
    tables = tables_of(name, read_results(Path("out/results.json.gz")))
    assert tables
    assert all(table in printed for table in tables.values())


@pytest.mark.parametrize("name", STUDIES)
def test_the_tables_in_the_docs_come_from_the_stored_results(name):
    tables = tables_of(name, read_results(ROOT / "docs" / "results" / f"{name}.json.gz"))
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert [title for title in tables if f"<!-- table {title} -->" not in manual] == []
    assert with_tables(manual, tables) == manual

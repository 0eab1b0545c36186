import os
import signal
from pathlib import Path

import pytest

from pentathlon.scripts.studies import STUDIES, study
from pentathlon.scripts.studies.publishing import markdown, publish, read_results, tables_of, with_tables
from pentathlon.scripts.studies.runner import Cell, run_cells
from tests.support import ROOT, running, wait_until

RESULTS = ROOT / "docs" / "results"


def test_a_failure_costs_only_its_own_run_and_a_rerun_does_only_what_is_missing(tmp_path):
    calls = []

    def square(seed, offset):
        calls.append(seed)
        if calls == [0, 1, 2]:
            raise RuntimeError("a passing fault")
        return {"value": seed**2 + offset}

    cells = [Cell({"name": "squares"}, square, range(6), {"offset": 1}, block=2)]
    rows, failures, machines = run_cells(cells, tmp_path)
    assert [row["seed"] for row in rows] == [0, 1, 3, 4, 5]
    assert failures == ["name=squares, seed 2: RuntimeError: a passing fault"]
    calls.clear()
    whole = [{"name": "squares", "seed": n, "value": n * n + 1} for n in range(6)]
    assert run_cells(cells, tmp_path) == (whole, [], machines)
    assert calls == [2]


def test_files_come_back_from_a_worker_that_shares_no_disk(tmp_path):
    def keep(seed, folder):
        folder.mkdir()
        (folder / "model").write_text(str(seed))
        return {"shared": tmp_path in folder.parents}

    assert run_cells([Cell({}, keep, [7])], tmp_path, remote=True).rows == [{"seed": 7, "shared": False}]
    assert [path.read_text() for path in tmp_path.glob("parts/*/model")] == ["7"]


@pytest.mark.slow
def test_a_study_that_is_killed_and_restarted_equals_an_unbroken_one(command, tmp_path):
    line = "bench load-balancing --quick --only pattern=center"
    with running(f"{line} --jobs 2 --out broken", tmp_path) as process:
        wait_until(lambda: len(list(tmp_path.glob("broken/parts/*.json"))) >= 3)
        process.kill()
        process.communicate(timeout=20)  # The workers hold its pipes open, so they too must have ended.
    assert not Path("broken/results.json.gz").exists()
    assert "are already stored" in command(f"{line} --jobs 2 --out broken")
    command(f"{line} --jobs 1 --out whole")
    assert read_results(Path("broken/results.json.gz")) == read_results(Path("whole/results.json.gz"))


@pytest.mark.slow
@pytest.mark.parametrize("name", STUDIES)
def test_ctrl_c_ends_a_study_and_keeps_what_is_stored(name, tmp_path):
    only = {"churn": "--only part=synthetic", "flappy": "--quick", "hide-and-seek": "--quick"}.get(name, "")
    with running(f"bench {name} {only} --jobs 2 --out out", tmp_path) as process:
        wait_until(lambda: any(tmp_path.glob("out/parts/*.json")))
        os.killpg(process.pid, signal.SIGINT)
        printed = process.communicate(timeout=30)[1]
    assert (process.returncode, printed.strip()) == (130, "Interrupted: the same command goes on from here")
    assert all(path.read_text().endswith("}]") for path in tmp_path.glob("out/parts/*.json"))


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "bandit")) for name in STUDIES]
)
def test_each_study_runs(command, name, data_file):
    if name == "churn":
        data_file("Telco-Customer-Churn.csv")  # Or else the study would download it.
    printed = command(f"bench {name} --quick --jobs 1 --out out")
    tables = tables_of(name, read_results(Path("out/results.json.gz")).rows)
    assert tables
    assert all(markdown(table) in printed for table in tables.values())
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert (page.count("<table>"), page.count("data:image/gif")) == (len(tables), study(name).EXHIBIT is not None)


def test_all_gives_each_study_a_folder_and_a_part_of_one_report(command):
    command("bench all --quick --jobs 1 --only machines=2 --out out")
    assert [path.name for path in sorted(Path("out").iterdir())] == ["bandit", "report.html"]


@pytest.mark.parametrize("name", STUDIES)
def test_the_tables_in_the_docs_come_from_the_stored_results(name):
    tables = tables_of(name, read_results(RESULTS / f"{name}.json.gz").rows)
    manual = "".join(page.read_text(encoding="utf-8") for page in (ROOT / "docs").glob("*.md"))
    assert [title for title in tables if f"<!-- table {name}/{title} -->" not in manual] == []
    assert with_tables(manual, name, tables) == manual


def test_publishing_some_cells_keeps_the_others(tmp_path):
    stored = read_results(RESULTS / "flappy.json.gz")
    (tmp_path / "page.md").write_text("<!-- table flappy/proof -->\nstale\n<!-- end -->")
    publish("flappy", stored, [], tmp_path)
    renewed = [row | {"situations": 12345} for row in stored.rows if row["agent"] == "proof"]
    publish("flappy", stored._replace(rows=renewed), [{"agent": "proof"}], tmp_path)
    assert read_results(tmp_path / "results/flappy.json.gz").rows == stored.rows[: -len(renewed)] + renewed
    assert (tmp_path / "page.md").read_text().count("12,345") == len(renewed)

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from pentathlon.files import locked
from pentathlon.registry import STUDIES
from pentathlon.scripts.bench import Study, bench
from pentathlon.scripts.bench.formats import markdown
from pentathlon.scripts.bench.publishing import (
    publish,
    published_path,
    read_results,
    tables_of,
    with_tables,
    write_results,
)
from pentathlon.scripts.bench.runner import Cell, run_cells
from pentathlon.scripts.bench.studies.speed import training
from pentathlon.scripts.bench.studies.speed.comparisons import all_workloads
from pentathlon.scripts.bench.studies.speed.tabulation import REPORT_ONLY
from pentathlon.scripts.bench.study import find_study
from tests.support import ROOT, examples, running, wait_until

RESULTS = ROOT / "docs" / "results"


def published(name):
    return read_results(published_path(name, ROOT / "docs")).rows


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


@pytest.mark.parametrize("suffix", [".json", ".machine"])
@pytest.mark.parametrize("damage", [b"", b'[{"seed": 0, "val', b"\xff\x00\xfe", b"null", b"{}", b"[1]", b'[{"a": 1}]'])
def test_a_job_with_a_damaged_file_is_run_again(suffix, damage, tmp_path):
    calls = []
    cells = [Cell({"name": "counted"}, lambda seed: calls.append(seed) or {"value": seed}, range(4), block=2)]
    whole = run_cells(cells, tmp_path)
    next(tmp_path.glob(f"parts/*{suffix}")).write_bytes(damage)
    assert run_cells(cells, tmp_path) == run_cells(cells, tmp_path) == whole
    assert calls[4:] in ([0, 1], [2, 3])


BRIEF = "bench bandit --quick --jobs 1 --only machines=2 --out"


@pytest.mark.parametrize(
    "file", ["report.html", "tables.md", "results.json.gz", "tables", "play.gif", "bandit-curves.png"]
)
def test_bench_overwrites_no_file_that_is_not_its_own(file, command):
    Path(file).write_text("mine")
    for _ in range(2):  # A refusal must not mark the folder as the study's.
        assert f"{file} is not this study's" in command(f"{BRIEF} .", status=2)
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [(file, "mine")]


def test_bench_goes_on_in_its_own_folder_but_shares_it_with_no_other(command):
    with locked(Path("out")):
        assert "in use" in command(f"{BRIEF} out", status=2)
    Path("out/notes.txt").write_text("mine")
    command(f"{BRIEF} out")
    assert "already stored" in command(f"{BRIEF} out")
    assert "not this study's" in command("bench flappy --quick --jobs 1 --out out", status=2)
    Path("out/parts/bandit.study").unlink()  # As the first release left it.
    assert "already stored" in command(f"{BRIEF} out")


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
    brief = dict.fromkeys(["contest", "flappy", "hide-and-seek", "logs", "neural"], "--quick")
    only = (brief | {"churn": "--only part=synthetic", "score": "--rerun --quick"}).get(name, "")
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
    printed = command(f"bench {name} --quick --rerun --jobs 1 --out out")
    tables = tables_of(name, read_results(Path("out/results.json.gz")).rows)
    assert tables
    assert all(markdown(table, aligned=True) in printed for table in tables.values())
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert (page.count("<table>"), page.count("data:image/gif")) == (
        len(tables),
        find_study(name).animated_id is not None,
    )


def test_all_gives_each_study_a_folder_and_a_part_of_one_report(command):
    command("bench all --quick --jobs 1 --only machines=2 --out out")
    assert [path.name for path in sorted(Path("out").iterdir())] == ["bandit", "report.html"]


@pytest.mark.parametrize("name", STUDIES)
def test_the_tables_in_the_docs_come_from_the_stored_results(name):
    tables = tables_of(name, published(name))
    manual = "".join(page.read_text(encoding="utf-8") for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    in_docs = set(re.findall(f"<!-- table {name}/(.*) -->", manual))
    assert in_docs == set(tables) - set({"speed": REPORT_ONLY, "score": ["profile"]}.get(name, ()))
    assert with_tables(manual, name, tables) == manual


@pytest.mark.parametrize("name", STUDIES)
def test_every_cell_and_every_published_row_has_the_shared_labels(name):
    labels = [cell.labels for cell in find_study(name).cells(False)]
    assert all({"part", "task", "algorithm"} <= one.keys() for one in labels)
    assert all({"part", "task", "algorithm"} <= row.keys() for row in published(name))


@pytest.mark.parametrize(
    ("only", "listed"),
    [
        ("agent=Thompson", "the labels are part, task, algorithm, machines"),
        ("Thompson", "the labels are part, task, algorithm"),
        ("part=sweets", "the values of part are 'candy', 'textbook', 'defaults', 'drift'"),
        ("part=defaults,task=CandyBandit-v0", "the values of task are 'GaussianBandit-v0'"),
    ],
)
def test_a_wrong_filter_lists_the_right_ones(command, only, listed):
    assert listed in command(f"bench bandit --only {only}", status=2)


def test_a_speed_is_compared_only_with_that_of_the_same_job():
    compared = {(workload.ours.name, workload.interface): workload for workload in all_workloads() if workload.peer}
    for workload in compared.values():
        ours, theirs = workload.ours.make, workload.peer.make
        if theirs.func is training.peer_bandit:  # Python steps the peer, so it must step ours, on the same problem.
            assert (ours.func, ours.args[0].wrapped, ours.args[0].factory) == (training.learning, True, theirs.args[1])
            assert ours.args[0].algo != "random"
        else:
            assert ours.func is theirs.func
        assert "CartPole" not in workload.peer.name
    assert ("FlapPyBird-v0", "single") in compared


def test_the_speed_page_is_short_and_shows_every_peer_that_wins():
    def page(rate_of_peer):
        rows = [
            {
                "part": workload.part,
                "task": workload.ours.name,
                "interface": workload.interface,
                "ours_mb": 1,
                "theirs_mb": None,
            }
            | {
                "peer": workload.peer and workload.peer.name,
                "ours": [2, 2.1],
                "theirs": rate_of_peer(workload) if workload.peer else [],
            }
            for workload in all_workloads()
        ]
        return {title: table for title, table in tables_of("speed", rows).items() if title not in REPORT_ONLY}

    shown = page(
        lambda workload: [4, 4.2] if workload.peer.name.startswith("SB3") or workload.part == "start-up" else [1, 1]
    )
    assert sum(table.size for table in shown.values()) < 100
    for winner in (workload for workload in all_workloads() if workload.peer and workload.part != "versions"):
        labels = winner.ours.name, winner.interface
        slower = page(
            lambda workload, labels=labels: [4, 4.2] if (workload.ours.name, workload.interface) == labels else [1, 1]
        )
        (line,) = markdown(slower["slower"]).splitlines()[2:]
        assert all(word in line for word in (winner.ours.name, winner.peer.name, "0.5"))


def test_publishing_drops_the_rows_of_cells_that_are_gone_and_renews_the_readme(tmp_path):
    stored, docs = read_results(RESULTS / "flappy.json.gz"), tmp_path / "docs"
    proofs = stored._replace(rows=[row | {"seconds": 77.0} for row in stored.rows if row["algorithm"] == "proof"])
    write_results(docs / "results/flappy.json.gz", stored._replace(rows=[stored.rows[0] | {"algorithm": "gone"}]))
    (tmp_path / "README.md").write_text("<!-- table flappy/proof -->\n<!-- end -->")
    publish("flappy", proofs, [{"algorithm": "proof"}], docs)
    assert read_results(docs / "results/flappy.json.gz").rows == proofs.rows
    assert "77.0" in (tmp_path / "README.md").read_text(encoding="utf-8")


def test_publishing_some_cells_keeps_the_others(tmp_path):
    stored = read_results(RESULTS / "flappy.json.gz")
    (tmp_path / "page.md").write_text("<!-- table flappy/proof -->\nstale\n<!-- end -->")
    publish("flappy", stored, [], tmp_path)
    renewed = [row | {"situations": 12345} for row in stored.rows if row["algorithm"] == "proof"]
    publish("flappy", stored._replace(rows=renewed), [{"algorithm": "proof"}], tmp_path)
    assert read_results(tmp_path / "results/flappy.json.gz").rows == stored.rows[: -len(renewed)] + renewed
    assert (tmp_path / "page.md").read_text().count("12,345") == len(renewed)


def test_an_interval_stops_at_what_is_possible():
    run = {"part": "race", "opponent": "random", "algorithm": "PPO", "steps": [9], "return": [90], "length": [9]}
    rows = [run | {"seconds": [seconds], "caught": [caught]} for seconds, caught in ((1, 1), (9, 0.99))]
    (row,) = tables_of("hide-and-seek", rows)["random"].to_dict("records")
    assert row["Final catch rate (%)"] == "99.50 [93.15, 100.00]"
    assert row["Seconds to reach a return of 80"] == "5 [0, 56]"


PLUGIN = """
import os

import gymnasium

import pentathlon
from pentathlon.scripts.bench import Cell, Study

pentathlon.register("Sweets-v0", "pentathlon.envs.bandit.env:CandyBandit")


def cells(quick):
    def run(seed):  # It travels by value, so nothing imports this module in the worker but the entry point.
        return {"arms": int(gymnasium.make("Sweets-v0").action_space.n), "process": os.getpid()}

    return [Cell({"shop": "sweets"}, run, range(2))]


pentathlon.register_study("sweets", Study("Sweet shop", cells, lambda results: {"Arms": results[["seed", "arms"]]}))
"""


def test_another_packages_study_is_part_of_all_and_runs_on_workers(tmp_path):
    (tmp_path / "sweets.py").write_text(PLUGIN)
    (metadata := tmp_path / "sweets-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: sweets\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[pentathlon]\nsweets = sweets\n")
    line = [
        sys.executable,
        "-m",
        "pentathlon.scripts",
        *["bench", "all", "--only", "shop=sweets", "--jobs", "2", "--out", "out"],
    ]
    with subprocess.Popen(line, cwd=tmp_path) as process:
        assert process.wait(200) == 0
    rows = read_results(tmp_path / "out/sweets/results.json.gz").rows
    assert [(row["arms"], row["process"] == process.pid) for row in rows] == [(6, False)] * 2
    assert (tmp_path / "out/sweets/tables.md").read_text().startswith("## Arms\n\n| seed | arms |")
    assert "Sweet shop" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_the_docs_own_study_runs_and_is_refused_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(STUDIES, "exploration", None)  # So that the example's entry is removed afterwards.
    (example,) = (code for code in examples(ROOT / "docs/benchmarks.md") if "register_study" in code)
    exec(example.replace('bench("exploration"', 'bench("exploration", jobs=1'), names := {})
    assert (len(names["rows"]), names["failures"], type(find_study("exploration"))) == (9, [], Study)
    with pytest.raises(ValueError, match="no added algorithms"):
        bench("exploration", {"mine": print})
    Path("exploration-regret.png").write_text("mine")
    with pytest.raises(FileExistsError, match=r"regret\.png"):
        bench("exploration", jobs=1, out=".")
    STUDIES["exploration"] = "json"
    with pytest.raises(ValueError, match="must be a Study"):
        bench("exploration")

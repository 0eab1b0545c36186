"""Studies and searches on a real Ray cluster of two nodes, both on loopback."""

import os
import signal
import threading
from pathlib import Path

import pytest

from pentathlon.scripts.bench import bench
from pentathlon.scripts.bench.publishing import read_results
from pentathlon.scripts.experiments.workers import open_workers
from pentathlon.trainers import ThompsonSampling
from tests.support import ROOT, examples, running, wait_until

pytestmark = [
    pytest.mark.integration,
    # Ray leaves files and processes of its own to the garbage collector.
    pytest.mark.filterwarnings("ignore::ResourceWarning", "ignore::FutureWarning", "ignore::DeprecationWarning"),
]


@pytest.fixture
def cluster():
    from pentathlon.scripts.cluster import loopback_cluster

    with loopback_cluster(nodes=2, cpus=1) as started:
        yield started


def test_a_study_equals_the_local_one_though_a_worker_and_then_a_node_are_killed(cluster, tmp_path):
    import ray

    def traced(env, seed):
        if ray.is_initialized() and "RAY_RAYLET_PID" in os.environ:
            (tmp_path / f"node-{ray.get_runtime_context().get_node_id()}").touch()
            if seed == 5 and not (tmp_path / "killed").exists():
                (tmp_path / "killed").touch()
                os.kill(os.getpid(), signal.SIGKILL)
        return ThompsonSampling(env, seed=seed)

    def kill_a_node():
        wait_until(lambda: (tmp_path / "killed").exists() and len(list(tmp_path.glob("node-*"))) == 2)
        cluster.remove_node(next(iter(cluster.worker_nodes)), allow_graceful=False)
        stored_by_then.append(len(list(tmp_path.glob("ray/parts/*.json"))))

    stored_by_then, killer = [], threading.Thread(target=kill_a_node)
    arguments = {"add": {f"mine {number}": traced for number in range(8)}, "quick": True}
    killer.start()
    there = bench("bandit", ray=cluster.address, out=tmp_path / "ray", **arguments)
    killer.join()
    here = bench("bandit", jobs=1, out=tmp_path / "local", **arguments)
    assert there.failures == here.failures == []
    assert there.rows.equals(here.rows)
    assert stored_by_then[0] < len(list(tmp_path.glob("ray/parts/*.json")))


def test_the_command_line_joins_a_cluster_for_a_study_and_a_search(cluster, command, tmp_path):
    search = "tune Seeker-v0 --steps 3000 --episodes 10 --max-cycles 30 --trials 6"
    for name, line in (("study", "bench load-balancing --quick --only pattern=border"), ("search", search)):
        with running(f"{line} --ray {cluster.address} --out ray-{name}", tmp_path) as process:
            there, errors = process.communicate(timeout=300)
        assert process.returncode == 0, errors
        here = command(f"{line} --jobs 1 --out local-{name}")
    assert read_results(Path("ray-study/results.json.gz")) == read_results(Path("local-study/results.json.gz"))
    assert there.splitlines()[:6] == here.splitlines()[:6]


def test_a_task_that_always_kills_its_worker_is_reported():
    with open_workers(ray="local") as workers:
        results = dict(workers([lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: 1 / 0, lambda: 5]))
    assert "WorkerCrashedError" in results[0].cause
    assert (results[1].cause, results[2]) == ("ZeroDivisionError: division by zero", 5)


def test_an_entrant_in_the_current_folder_gets_the_same_scores_on_ray(tmp_path):
    (tmp_path / "mine.py").write_text(examples(ROOT / "docs/score.md")[0])
    scores = []
    for index, workers in enumerate(("--ray local", "--jobs 2")):
        with running(f"bench score --add mine:LinearQ --quick {workers} --out {index}", tmp_path) as process:
            assert "cannot play" not in process.communicate(timeout=300)[0]
        scores.append([row["score"] for row in read_results(tmp_path / f"{index}/results.json.gz").rows])
    assert scores[0] == scores[1]

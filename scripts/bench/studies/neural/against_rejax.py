"""`PQN` against rejax's on CartPole, each as a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from pentathlon.scripts.bench.runner import Row

REJAX = Path(f"{sys.prefix}-rejax", "bin", "python")
"""`make peers` installs it there, as it needs an older Gymnasium."""
OURS, COLD, CACHED = "PQN", "rejax", "rejax, with JAX's compilation cache filled"
SOLVE = {"goal": 475, "most_steps": 10**6}
RATE = {"copies": 1024, "n_steps": 16, "minibatches": 4, "rollouts": 50}


def _launch(library: str, job: str, arguments: Row, variables: dict[str, str]) -> Row:
    python, name = (sys.executable, "ours") if library == OURS else (REJAX, "rejax")
    command = [str(python), "-P", str(Path(__file__).with_name(f"cartpole_{name}.py")), job, json.dumps(arguments)]
    core, before = {min(os.sched_getaffinity(0))}, os.times()
    done = subprocess.run(
        command,
        env=os.environ | variables,
        capture_output=True,
        check=False,
        preexec_fn=lambda: os.sched_setaffinity(0, core),
    )
    if done.returncode:
        raise RuntimeError(done.stderr.decode().strip().rpartition("\n")[2])
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    return dict(json.loads(done.stdout), seconds=seconds)


def run(seed: int, library: str, job: str, arguments: Row) -> Row:
    """One job on one core. A library that keeps compiled code on disk first runs briefly, to fill that cache."""
    with tempfile.TemporaryDirectory() as cache:
        caching = {"JAX_COMPILATION_CACHE_DIR": cache, "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0"}
        variables = caching if library == CACHED else {}
        if job == "solve" and library != COLD:
            _launch(library, job, arguments | {"seed": seed, "most_steps": 1}, variables)
        return _launch(library, job, arguments | {"seed": seed}, variables)

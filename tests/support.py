"""What the tests that run over the whole registry share."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo

from pentathlon.envs.churn.synthetic import draw_customers
from pentathlon.registry import GAMES, PROBLEMS

ROOT = Path(__file__).parents[1]


class Variant(str):
    """An id that the contracts meet again, with options that give it other kernels or spaces."""

    label = ""

    @classmethod
    def of(cls, env_id, label, **options):
        variant = cls(env_id)
        variant.label, variant.options = label, options
        return variant


ROOMS = ["S..#.", ".#...", "...#.", ".#...", "...#H"]
PIXELS = {"obs_type": "pixels", "obs_size": 36}
PROBLEM_IDS = [
    *PROBLEMS,
    Variant.of("FlapPyBird-v1", "-pixels", deadly_ceiling=False, **PIXELS),  # So that random play sees a pipe.
    Variant.of("Seeker-v1", "-pixels", **PIXELS),
    Variant.of("Hider-v1", "-board", board=ROOMS, max_cycles=30),
]
GAME_IDS = [*GAMES, Variant.of("HideAndSeek-v1", "-board-pixels", board=ROOMS, max_cycles=30, **PIXELS)]

OPTIONS = {
    # What an id needs to be made at all, or to end some episodes within a short test.
    "CandyContest-v0": {"n_machines": 7, "max_cycles": 30},
    "TelcoChurn-v0": {"data": draw_customers(60)[0].assign(Churn=["No", "No", "Yes"] * 20)},
    "SyntheticChurn-v0": {"rows": 200},
    "TableBandit-v0": {"data": ROOT / "tests" / "plans.csv", "target": "plan", "drop": "customer"},
    "LoadBalancing-v0": {"size": 3, "rate": 0.2, "max_cycles": 30},
    "Seeker-v0": {"size": 5, "n_walls": 3, "max_cycles": 30},
    "Hider-v0": {"size": 5, "n_walls": 3, "max_cycles": 30},
    "HideAndSeek-v0": {"size": 5, "n_walls": 3, "n_hiders": 2, "max_cycles": 30},
}


def options(env_id, **more):
    own = getattr(env_id, "options", {})
    return ({} if "board" in own else OPTIONS.get(env_id.replace("-v1", "-v0"), {})) | own | more


def make(env_id, **more):
    return gymnasium.make(env_id, **options(env_id, **more))


def make_game(env_id, kind="parallel", **more):
    return pettingzoo.make(kind, env_id, **options(env_id, **more))


def draws(space, count, seed=0):
    space.seed(seed)
    return [space.sample() for _ in range(count)]


def play(env, actions):
    """Everything that a single environment returns, with a reset after each episode."""
    returned = []
    for action in actions:
        returned.append(env.step(action))
        if returned[-1][2] or returned[-1][3]:
            returned.append(env.reset())
    return returned


def play_game(env, steps, seed=0):
    generator, returned = np.random.default_rng(seed), []
    for _ in range(steps):
        drawn = {agent: generator.integers(env.action_space(agent).n) for agent in env.possible_agents}
        returned.append(env.step({agent: drawn[agent] for agent in env.agents}))
        if not env.agents:
            returned.append(env.reset())
    return returned


def arrays_in(value):
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, dict | tuple | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from arrays_in(item)


def assert_no_shared_memory(returned):
    for earlier, later in zip(returned, returned[1:], strict=False):  # noqa: RUF007
        assert not any(np.shares_memory(one, other) for one in arrays_in(earlier) for other in arrays_in(later))


def python(code, cwd=None, **variables):
    """What a new interpreter prints."""
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=os.environ | variables, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


class Opaque(gymnasium.Wrapper):
    """Changes nothing, but a trainer cannot know that, and so must step it from Python."""


def examples(page, language="python"):
    """The code blocks of a page of the docs."""
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def wait_until(condition, seconds=200):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


@contextlib.contextmanager
def running(line, cwd):
    """`pentathlon ...` in a process group of its own, as a shell would start it."""
    arguments = [sys.executable, "-m", "pentathlon.scripts", *shlex.split(line)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(arguments, cwd=cwd, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

"""The tasks that the neural trainers are compared on, and one timed run of a trainer on a task."""

import functools
import importlib
from typing import Any, NamedTuple

from pentathlon.scripts.bench.runner import Row
from pentathlon.scripts.experiments.timing import TimedTraining, warm_up
from pentathlon.trainers import evaluate
from pentathlon.trainers.common.catalogue import trainer_class

Entrant = tuple[str, Row]
"""An algorithm, and the settings that differ from its defaults for the id."""
PQN: Entrant = ("pqn", {})
PPO: Entrant = ("ppo", {})
DRQN: Entrant = ("drqn", {})
_FOR_SB3 = {"n_steps": 16, "learning_rate": 0.006, "gamma": 0.98, "gae_lambda": 0.8, "ent_coef": 0.003}
WITHOUT_MEMORY = {"PQN": PQN, "DRQN": ("drqn", {"policy": "MlpPolicy"}), "SB3": ("ppo", _FOR_SB3)}
WITH_MEMORY = {"PQN": ("pqn", {"policy": "MlpRnnPolicy"}), "DRQN": DRQN, "SB3": ("recurrent-ppo", _FOR_SB3)}
_CHECKS = [1 / part for part in (240, 120, 60, 40, 30, 20, 15, 10, 7, 5, 4, 3, 2, 4 / 3, 1)]
"""The shares of its time after which a run is checked for the goal."""


class Task(NamedTuple):
    """An id, a time limit, and who is compared on it."""

    env_id: str
    seconds: float
    entrants: dict[str, Entrant]
    metric: str = "return"
    episodes: int = 100
    goal: float | None = None
    """A run stops once it has reached this."""
    options: Row = {}
    module: str = "gymnasium"
    """What registers the id."""
    deterministic: bool | None = None


def _foreign(env_id: str, goal: float, entrants: dict[str, Entrant], seconds: float = 120, **more: Any) -> Task:
    return Task(env_id, seconds, entrants, episodes=20, goal=goal, deterministic=True)._replace(**more)


_SEEKERS = {"PQN": PQN, "PQN without memory": ("pqn", {"policy": "MlpPolicy"}), "DRQN": DRQN}
_SEEKERS |= {"PPO": PPO, "RecurrentPPO": ("recurrent-ppo", {})}
_BIRD = Task("FlapPyBird-v1", 120, {"PQN": PQN, "PPO": PPO}, "score", 32, deterministic=True)
OURS = {
    "Seeker-v1: steps to capture": Task("Seeker-v1", 30, _SEEKERS, "length", 2000),
    "Seeker-v1, 21 × 21: steps to capture": Task(
        "Seeker-v1", 30, {"PQN": PQN}, "length", 500, options={"size": 21, "n_walls": 55}
    ),
    "Hider-v1: steps survived": Task("Hider-v1", 12, {"PQN": PQN, "DRQN": DRQN}, "length", 250),
    "FlapPyBird-v1: pipes": _BIRD,
    "FlapPyBird-v1 from pixels: pipes": _BIRD._replace(
        seconds=900, entrants={"PQN": ("pqn", {"preset": "pixels"})}, goal=20, options={"obs_type": "pixels"}
    ),
    "LoadBalancing-v1: service time": Task(
        "LoadBalancing-v1", 12, {"PQN": PQN, "PPO": PPO, "CoLearning": ("co-learning", {})}, "agent/service_time", 1
    ),
}
_CONVOLVING = WITHOUT_MEMORY | {"DRQN": ("drqn", {"policy": "CnnPolicy"})}
TUNED_ON = {
    "CartPole": _foreign("CartPole-v1", 475, WITHOUT_MEMORY),
    "Acrobot": _foreign("Acrobot-v1", -100, WITHOUT_MEMORY),
    "MiniGrid Empty-5x5": _foreign(
        "MiniGrid-Empty-5x5-v0", 0.9, _CONVOLVING, module="minigrid", deterministic=None, episodes=10
    ),
    "POPGym RepeatPreviousEasy": _foreign("popgym-RepeatPreviousEasy-v0", 0.9, WITH_MEMORY, module="popgym"),
    "POPGym PositionOnlyCartPoleEasy": _foreign(
        "popgym-PositionOnlyCartPoleEasy-v0", 0.9, WITH_MEMORY, module="popgym"
    ),
}
NEVER_TUNED_ON = {
    "FrozenLake": _foreign("FrozenLake-v1", 0.65, WITHOUT_MEMORY, 20, episodes=125),
    "Taxi": _foreign("Taxi-v4", 7, WITHOUT_MEMORY, 20, episodes=50),
    "MountainCar": _foreign("MountainCar-v0", -110, WITHOUT_MEMORY, 20),
}
TASKS = OURS | TUNED_ON | NEVER_TUNED_ON


def run(seed: int, task_name: str, entrant: str, quick: bool) -> Row:
    """Train until the time is up, or until the goal is reached twice: the second time on episodes of its own."""
    task = TASKS[task_name]
    importlib.import_module(task.module)
    algo, settings = task.entrants[entrant]
    new_model = functools.partial(trainer_class(algo), env=task.env_id, env_kwargs=task.options, seed=seed, **settings)
    warm_up(new_model())
    timed = TimedTraining(model := new_model())

    def score(episodes_seed: int) -> float:
        size: dict[str, Any] = {"episodes": 1, "max_steps": 100} if quick else {"episodes": task.episodes}
        return evaluate(model, task.env_id, seed=episodes_seed, deterministic=task.deterministic, **size)[
            task.metric
        ].mean

    checks = _CHECKS[-1:] if quick or task.goal is None else _CHECKS
    for index, share in enumerate(checks):
        timed.until(0.1 if quick else share * task.seconds)
        if share == 1 or score(100 * seed + 2 * index) >= task.goal:  # type: ignore[operator]
            result = score(100 * seed + 2 * index + 1)
            if task.goal is None or result >= task.goal:
                break
    return {"result": result, "seconds": timed.seconds, "steps": model.steps_trained}

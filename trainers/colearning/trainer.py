"""`CoLearning`."""

import itertools
import math
from typing import Any

import numpy as np

from pentathlon.envs.adapters.loops import NO_LIMIT, game_episodes
from pentathlon.envs.load_balancing.policies import GridPolicy
from pentathlon.envs.load_balancing.queues import NONE
from pentathlon.envs.load_balancing.rules import DIRECTIONS, N_ACTIONS, NEIGHBOURS, RULES, SERVED, neighbours_on
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import derive, new_stream, shuffle
from pentathlon.trainers.colearning import context, sharing
from pentathlon.trainers.colearning.curves import follow
from pentathlon.trainers.colearning.learner import (
    ENTRY,
    FIRST_VALUE,
    MAX_COUNT,
    MOST_VALUE,
    N_STATES,
    REPORT,
    Learners,
    act_all,
    decide,
    learn,
)
from pentathlon.trainers.colearning.settings import CoLearningSettings
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError
from pentathlon.trainers.common.saved_model import SavedModel

MAX_BYTES = 8 * 2**30
_, _step, _observe, _ = game_episodes(RULES)


@kernel
def _play(
    learners: Learners, grid: Record, network: Any, stream: Record, arrays: tuple[Array, ...], trace: Array
) -> None:
    observations, actions, rewards, returns = arrays
    for step in range(len(trace)):
        count = decide(learners, grid, network, stream, actions)
        _step(grid, network, actions, rewards, NO_LIMIT)
        learn(learners, count, learners.speeds if network.charges_time else rewards)
        trace[step] = grid.served_now
        for agent in range(len(returns)):
            returns[agent] += rewards[agent]
    _observe(grid, network, observations)


def groups_of(neighbours: Array, supervisors: int) -> list[list[Array]]:
    """For each supervisor, its subordinates grouped by their open directions."""
    size, across = math.isqrt(len(neighbours)), math.isqrt(supervisors)
    if across > size:
        raise ValueError(f"supervisors={supervisors} is more than the grid's {size**2} agents")
    bands = np.array_split(np.arange(size), across) if across else []
    ways = (neighbours != NONE) @ 2 ** np.arange(DIRECTIONS)
    blocks = [(rows[:, None] * size + columns).ravel() for rows in bands for columns in bands]
    return [[block[ways[block] == way] for way in np.unique(ways[block])] for block in blocks]


class CoLearning(GridPolicy, Trainer[CoLearningSettings]):
    """Dynamic co-learning (Garant et al., 2015) on `LoadBalancing-v1` or `LoadBalancing-v0`.

    Every agent learns its own table of mean rewards. At intervals, supervisors pass experience between agents in
    similar circumstances. The arguments are those of `Trainer`, with the settings of `CoLearningSettings`.

    The method needs positive rewards. So with ``reward="time"`` an agent learns from 1 / the time that it is charged
    for its decision. That is read from the grid, and a wrapper that changes the rewards has no effect on learning.
    """

    Settings = CoLearningSettings
    plays_games = True
    best_when_greedy = False

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        saved.arrays["reward_scale"] = np.ones(1)  # Format 1 took rewards as they came.

    def setup(self) -> None:
        settings, agents = self.settings, len(self.env_info.agents)
        if (
            self.env_info.is_made
            and getattr(getattr(self.env_info.env.unwrapped, "problem", None), "rules", None) is not RULES
        ):
            raise ValueError("CoLearning trains only LoadBalancing-v0 and LoadBalancing-v1")
        if not self.env_info.undo_rescaling():
            raise ValueError(
                f"CoLearning reads the queues' own lengths, which {self.env_info.recipe.changed_by} changes"
            )
        if self.env_info.num_envs != 1:
            raise ValueError("CoLearning trains one grid at a time")
        if agents * (N_STATES * ENTRY.itemsize + settings.window * REPORT.itemsize) > MAX_BYTES:
            raise ValueError(f"{agents:,} agents with window={settings.window:,} would take over {MAX_BYTES:,} bytes")
        self.neighbours = neighbours_on(math.isqrt(agents))
        self.obs_type = (self.env_info.recipe.options or {}).get("obs_type", "lengths")
        self._groups = groups_of(self.neighbours, settings.supervisors)
        self.learners = Learners(
            tables=np.zeros((agents, N_STATES), ENTRY),
            sees_neighbours=settings.state == "neighbours",
            sharpness=settings.sharpness,
            reward_scale=np.zeros(1),
            reports=np.zeros((agents, settings.window), REPORT),
            n_reports=np.zeros(agents, np.int64),
            loads=np.zeros(agents),
            deciding=np.zeros(agents + 1, np.int64),
            lengths=np.zeros((agents, NEIGHBOURS + DIRECTIONS), np.float32),
            speeds=np.zeros(agents),
            weights=np.zeros(N_ACTIONS),
            legal=np.ones(N_ACTIONS, np.int8),
        )
        self.learners.tables["value"] = FIRST_VALUE
        self._pool = sharing.new_pool()
        self.prediction_stream = new_stream(derive(self.seed, "prediction"))
        self._own = {
            "window_steps": np.zeros(1, np.int64),
            "counts_before": np.zeros((2, agents), np.int64),
            "lately": np.zeros(2),
            "bytes_sent": np.zeros(1, np.int64),
            "agent_stream": new_stream(derive(self.seed, "agent")),
            "sharing_stream": new_stream(derive(self.seed, "agent", 1)),
            "prediction_stream": self.prediction_stream,
        }
        self.trace = np.zeros(0, SERVED)
        """The summed service `time` and completed `tasks` of each step since the callbacks last ran."""

    @property
    def _grid(self) -> Record:
        return self.env_info.env.unwrapped.states[0]

    @property
    def bytes_sent(self) -> int:
        """The bytes of reports that all agents have sent to their supervisors so far."""
        return int(self._own["bytes_sent"][0])

    def train(self, steps: int, episodes: int) -> int:
        rollout, grid, passed = self.rollout, self._grid, self._own["window_steps"]
        if grid["ended"]:  # A batch in next-step mode takes a step to reset.
            rollout.step()
        count = min(steps, self.settings.window - passed[0], self._compiled_steps())
        self.trace = np.zeros(max(count, 1), SERVED)
        arrays = rollout.observations[0], rollout.last.actions[0], rollout.last.rewards[0], rollout.returns[0]
        network, stream = self.env_info.env.unwrapped.problem.constants, self._own["agent_stream"][0]
        if count:
            _play(self.learners, grid, network, stream, arrays, self.trace)
            rollout.lengths += count
            rollout.ended[0] = False
        else:
            deciding = decide(self.learners, grid, network, stream, rollout.last.actions[0])
            rollout.step()
            rewards = self.learners.speeds if network.charges_time else rollout.last.rewards[0]
            if (least := rewards.min()) < 0:
                raise ValueError(f"CoLearning acts in proportion to rewards, so none may be negative, as {least:g} is")
            learn(self.learners, deciding, rewards)
            self.trace[0] = grid["served_now"]
        passed += len(self.trace)
        follow(self._own["lately"], self.trace)
        if rollout.ended[0]:
            self.abandon_episodes()
        elif passed[0] == self.settings.window:
            self._share()
            self._open_window(self._counts())
        return len(self.trace)

    def _compiled_steps(self) -> int:
        """How far the compiled loop may go. The adapter takes an episode's last step, to record it and reset."""
        env = self.env_info.native
        if env is None or env.render_mode == "human" or self.env_info.watched:
            return 0
        last = min(env.problem.config.max_cycles, getattr(env, "step_limit", NO_LIMIT))
        return int(last - self._grid["elapsed"] - 1)

    def _counts(self) -> Array:
        nodes = self._grid["nodes"][: len(self.neighbours)]
        return np.array([nodes["arrivals"], nodes["received"]])

    def _open_window(self, counts: Array | int) -> None:
        self._own["counts_before"][:] = counts
        self._own["window_steps"][:] = self.learners.n_reports[:] = self.learners.loads[:] = 0

    def abandon_episodes(self) -> None:
        self._open_window(0)

    def _features(self) -> Array:
        learners, window = self.learners, self.settings.window
        if self.settings.features == "experience":
            return context.experience_features(learners.reports, learners.n_reports, window)
        arrivals, received = (self._counts() - self._own["counts_before"]) / window
        return context.domain_features(self.neighbours, arrivals, received, learners.loads / window)

    def _share(self) -> None:
        settings, stream = self.settings, self._own["sharing_stream"][0]
        if not settings.supervisors:
            return
        self._own["bytes_sent"] += sharing.transmit(self.learners, settings.compression, settings.compress_processing)
        if settings.sharing in ("all", "novel"):
            for group in itertools.chain(*self._groups):
                sharing.share_with_all(self.learners, self._pool, group, settings.sharing == "novel")
            return
        features = self._features()
        for groups in self._groups:
            subordinates = np.concatenate(groups)
            own = features[subordinates]
            if settings.noise:
                context.add_noise(stream, own, settings.noise * own.std(axis=0).max())
            features[subordinates] = context.standardised(own)
            for group in (group for group in groups if len(group) > 1):
                owners = group.copy()
                shuffle(stream, owners, len(owners) if settings.sharing == "random" else 0)
                contexts = features[owners]
                for rows in context.parts_of(contexts):
                    sharing.share_by_context(self.learners, self._pool, stream, group[rows], contexts[rows])

    def statistics(self) -> dict[str, float]:
        time, tasks = self._own["lately"]
        return {
            "service_time": time / (tasks or 1),
            "rejected": int(self._grid["rejected"]),
            "bytes_sent": self.bytes_sent,
        }

    def _act_checked(self, agent_indices: Any, observations: Any, deterministic: bool) -> Array:
        if self.env_info.rescaling is not None:
            observations = self.env_info.rescaling.undo(observations)
        return super()._act_checked(agent_indices, observations, deterministic)

    def _act(self, agent_indices: Array, observations: Array, deterministic: bool) -> Array:
        actions, stream = np.empty(len(agent_indices), np.int64), self.prediction_stream[0]
        act_all(self.learners, self.neighbours, stream, agent_indices, observations, deterministic, actions)
        return actions

    def get_arrays(self, resumable: bool) -> Arrays:
        learned = ("tables", "reward_scale", "reports", "n_reports", "loads")
        return self._own | {name: getattr(self.learners, name) for name in learned}

    def set_arrays(self, saved: Arrays) -> None:
        if saved["reports"].shape[1:] == self.learners.reports.shape[1:]:
            super().set_arrays(saved)
        else:  # Loaded with another window: the one under way is dropped.
            super().set_arrays(saved | {"reports": self.learners.reports})
            self._open_window(saved["counts_before"])
        reports, counts, passed = self.learners.reports, self.learners.n_reports, self._own["window_steps"][0]
        bounded = (
            (reports["state"], N_STATES),
            (reports["action"], N_ACTIONS),
            (counts, passed + 1),
            (passed, self.settings.window),
            (self.learners.loads, np.inf),
            (self.learners.reward_scale, np.inf),
            (self.learners.tables["count"], MAX_COUNT + 1),
            (abs(reports["reward"]), 2 * MOST_VALUE),
            (abs(self.learners.tables["value"]), 2 * MOST_VALUE),
        )
        if not all(0 <= np.min(values) <= np.max(values) < limit for values, limit in bounded):
            raise CheckpointError("the checkpoint's tables, or its record of the window under way, are damaged")

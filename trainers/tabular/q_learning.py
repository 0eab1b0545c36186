"""`QLearning`."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.kernel import Array
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.common.compiled import KernelTrainer, run_stepwise
from pentathlon.trainers.common.masks import masks_for
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import SOLO, as_rows
from pentathlon.trainers.tabular.binning import binned_axes, bounds_of, key_of, make_binning
from pentathlon.trainers.tabular.masked import MASKED_AGENT, MaskedMemory, act_legally
from pentathlon.trainers.tabular.prover import Prover, prover_for
from pentathlon.trainers.tabular.rewind import Rewinder
from pentathlon.trainers.tabular.settings import QLearningSettings
from pentathlon.trainers.tabular.table import NEVER_LEGAL, contents, find, make_table, with_room
from pentathlon.trainers.tabular.units import check_units
from pentathlon.trainers.tabular.updates import (
    AGENT,
    EPISODES,
    MOVE,
    STEPS,
    TRAIL_HEAD,
    UPDATES,
    Memory,
    Rule,
    Schedule,
    baseline_of,
    level,
)

DECAY_SHARE = 0.9
HALFWAY_VISITS = {"alpha": 300, "epsilon": 100}
"""Visits to a state after which its rate has fallen halfway, when neither a span nor a horizon is given."""
MAX_TRAIL_MOVES = 2**28
_BOX_SETTINGS = ("bins", "bin_widths", "bin_low", "bin_high")


class QLearning(KernelTrainer[QLearningSettings]):
    """Tabular Q-learning (Watkins, 1989) on finite observations, or on a `Box` cut into bins.

    States are added to the table as they are met, and action masks are obeyed. The arguments are those of `Trainer`,
    with the settings of `QLearningSettings`.
    """

    Settings = QLearningSettings
    agent = AGENT
    learned = ("best_reward",)
    memory: Memory

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        # Format 1 ignored these settings on a Discrete observation, and bins beside bin_widths.
        if saved.settings["bin_low"] is None or saved.settings["bin_high"] is None:  # A Box has both.
            saved.settings |= {name: getattr(QLearningSettings, name) for name in _BOX_SETTINGS}
        if saved.settings["bin_widths"] is not None:
            saved.settings["bins"] = QLearningSettings.bins
        # Where no reward was positive, optimism changes nothing, and the presets now include it.
        saved.settings["optimistic"] = saved.settings["gate"] is not None and bool((saved.arrays["values"] <= 0).all())
        saved.arrays["best_reward"] = np.zeros(1)

    def setup(self) -> None:
        check_units(type(self), self.settings, self.env_info.recipe)
        if binned_axes(self.observation_space).any():
            # Keys depend on the bounds. Pinned, they mean the same in an environment with other options.
            low, high = bounds_of(self.observation_space, self.settings)
            self.settings = dataclasses.replace(self.settings, bin_low=tuple(low), bin_high=tuple(high))
        else:
            for name in _BOX_SETTINGS:
                if getattr(self.settings, name) != getattr(QLearningSettings, name):
                    raise ValueError(f"{name} has no effect on a Discrete observation, which is never binned")
        settings, num_envs = self.settings, self.env_info.num_envs
        length = max(2 * settings.rewind, 1) if settings.update == "step" else settings.sweep_length
        if num_envs * length > MAX_TRAIL_MOVES:
            raise ValueError(f"sweep_length={length:,} is too long for {num_envs:,} environments")
        self.memory = Memory(
            make_table(np.empty(0), np.empty((0, self.action_space.n)), np.empty(0), max(1000, 2 * num_envs)),
            make_binning(self.observation_space, settings),
            self._rule(),
            np.zeros(2, np.int64),
            np.zeros(1),
            np.zeros((num_envs, length), MOVE),
            np.zeros(num_envs, TRAIL_HEAD),
        )
        self._rewinder = Rewinder(self, self.make_room)
        self._prover: Prover | None = None
        self._checked_env: Any = None

    def _rule(self) -> Rule:
        settings = self.settings

        def schedule(name: str) -> Schedule:
            start, end, span = (getattr(settings, name + suffix) for suffix in ("", "_end", "_span"))
            if not settings.decays(name):
                return Schedule(start, start, 0)
            if span is None and settings.horizon is None:
                return Schedule(start, end, HALFWAY_VISITS[name], by_visits=True)
            return Schedule(start, end, span or int(DECAY_SHARE * (settings.horizon or 0)))

        return Rule(
            gamma=settings.gamma,
            alpha=schedule("alpha"),
            epsilon=schedule("epsilon"),
            clock=EPISODES if settings.clock == "episodes" else STEPS,
            random_ties=settings.ties == "random",
            optimistic=settings.optimistic and settings.gamma < 1,
            update=UPDATES.index(settings.update),
            blame_moves=settings.blame_moves,
            blame_action=-1 if settings.blame_action is None else settings.blame_action,
            restart_every=settings.restart_every or NO_LIMIT,
            pause_after=settings.resume_steps if settings.rewind else NO_LIMIT,
        )

    def fit_defaults(self, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        in_a_batch = {"rewind": 0, "restart_every": None} if isinstance(self.env_info.env, VectorEnv) else {}
        return {**super().fit_defaults(defaults, given), **in_a_batch}

    def _check_env(self) -> None:
        if isinstance(self.env_info.env, VectorEnv) and (self.settings.rewind or self.settings.restart_every):
            raise ValueError("rewind and restart_every need a single environment, not a batch")
        if self.settings.prove_after is not None:
            prover_for(self).check_env(self.env_info.env)
        self._checked_env = self.env_info.env

    def train(self, steps: int, episodes: int) -> int:
        if self._checked_env is not self.env_info.env:  # Not in `setup`, as a loaded model may never make one.
            self._check_env()
        if self.settings.prove_after is not None:
            if self.steps_trained >= self.settings.prove_after:
                self.rollout.ended[:] = False
                self._prover = self._prover or prover_for(self)(self)
                taken, self.finished = self._prover.advance(), self.proof is not None
                return taken
            steps = min(steps, self.settings.prove_after - self.steps_trained)
        self.make_room(2 * self.env_info.num_envs)
        if self.rollout.action_masks() is not None:
            if self.settings.rewind:
                raise ValueError("rewind cannot bring back an environment's action masks: set rewind=0")
            memory = MaskedMemory(self.memory, np.ones((2, self.env_info.num_envs, self.action_space.n), np.bool_))
            return run_stepwise(MASKED_AGENT, self.rollout, memory, self.stream, (steps, episodes), masks=memory.masks)
        if self.settings.rewind:
            return self._rewinder.train(steps, episodes)
        return super().train(steps, episodes)

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """As `Trainer.predict`. Only those actions are chosen that `action_masks`, or the observation's own, allow."""
        rows, batched = as_rows(self.env_info.raw(observation), self.observation_space)
        if (masks := masks_for(rows, self.env_info.role_spaces[SOLO], action_masks)) is None:
            return self._predicted(self._act(rows, deterministic), batched)
        actions = np.empty(len(rows), np.int64)
        act_legally(self.memory, self.prediction_stream[0], rows, masks, bool(deterministic), actions)
        return self._predicted(actions, batched)

    @property
    def proof(self) -> Any:
        """The prover's verdict once training with `prove_after` has proved the policy, which ends `learn`; or None."""
        return None if self._prover is None else self._prover.verdict

    def summary(self) -> str | None:
        return None if self.proof is None else str(self.proof)

    def make_room(self, states: int) -> None:
        """Grow the table, if need be, so that it can take `states` more states."""
        self.memory = self.memory._replace(table=with_room(self.memory.table, states))

    def abandon_episodes(self) -> None:
        self.memory.heads[:] = 0

    def statistics(self) -> dict[str, float]:
        rule, ticks = self.memory.rule, self.memory.counts[self.memory.rule.clock]
        visits = int(self.memory.counts[STEPS]) // max(self.n_states, 1)  # Of the average state.
        metrics = {} if self._prover is None else self._prover.statistics()
        metrics |= {"states": self.n_states, "alpha": level(rule.alpha, ticks, visits)}
        metrics["epsilon"] = level(rule.epsilon, ticks, visits)
        return metrics | ({"rewinds": int(self._rewinder.count[0])} if self.settings.rewind else {})

    @property
    def n_states(self) -> int:
        """How many states the table holds."""
        return int(self.memory.table.used[0]) - 1

    def rows(self, observation: Any) -> Any:
        """The table's row for an `observation`, or shape (n,) for a batch of n. An unseen state has row 0."""
        observations, batched = as_rows(self.env_info.raw(observation), self.observation_space)
        rows = np.array([find(self.memory.table, key_of(self.memory.binning, one)) for one in observations], np.int64)
        return rows if batched else rows[0]

    def q_values(self, observation: Any) -> Array:
        """The value of each action: shape (actions,) for one `observation`, or (n, actions) for a batch of n.

        An action that the masks never allowed in a state has the value minus infinity.
        """
        values = self.memory.table.rows["values"][self.rows(observation)]
        values = np.where(values == NEVER_LEGAL, -np.inf, values)
        baseline = baseline_of(self.memory)
        return baseline * (values + 1 / (1 - self.settings.gamma)) if baseline else values

    def visits(self, observation: Any) -> Any:
        """How often training has acted in the state of an `observation`, or shape (n,) for a batch of n."""
        return self.memory.table.rows["visits"][self.rows(observation)]

    def _binning_array(self) -> Array:
        axes, *gate = self.memory.binning
        return np.append(np.ravel(axes), gate)

    def get_arrays(self, resumable: bool) -> Arrays:
        keys, values, visits = contents(self.memory.table)
        arrays = super().get_arrays(resumable) | {
            "steps_and_episodes": self.memory.counts,
            "binning": self._binning_array(),
        }
        if not resumable:  # A state whose values are all 0 acts as an unseen one does. Sorted keys pack best.
            if self.memory.rule.epsilon.by_visits:
                return arrays | {"keys": keys, "values": values, "visits": visits}
            kept = np.flatnonzero(values.any(axis=1))
            kept = kept[np.argsort(keys[kept])]
            return arrays | {"keys": keys[kept], "values": values[kept]}
        arrays |= {"trails": self.memory.trails, "heads": self.memory.heads, **self._rewinder.arrays()}
        if self._prover is not None:
            arrays |= nest("hardening", self._prover.arrays())
        return arrays | {"keys": keys, "values": values, "visits": visits}

    def set_arrays(self, saved: Arrays) -> None:
        keys, values, memory = saved["keys"], saved["values"], self.memory
        if not np.array_equal(saved["binning"], self._binning_array()):
            raise ValueError("a table cannot be loaded with other bins than it was trained with")
        visits = saved.get("visits", np.zeros(len(keys)))
        fill(super().get_arrays(resumable=True) | {"steps_and_episodes": memory.counts}, saved)
        if (
            (keys.shape, values.shape) != (visits.shape, (len(keys), self.action_space.n))
            or keys.ndim != 1
            or any((counts.astype(np.int64) < 0).any() for counts in (keys, visits, memory.counts))
            or not all(np.isfinite(numbers).all() for numbers in (values, memory.best_reward))
        ):
            raise CheckpointError("the checkpoint's table is damaged")
        self.memory = memory._replace(table=make_table(keys, values, visits, 1000))
        if "trails" in saved and saved["trails"].shape == memory.trails.shape:
            fill({"trails": memory.trails, "heads": memory.heads}, saved)
            if (
                memory.heads.view(np.int64).min() < 0
                or memory.heads["slot"].max() >= memory.trails.shape[1]
                or memory.trails["row"].max() > len(keys)
                or memory.trails["action"].max() >= values.shape[1]
            ):
                raise CheckpointError("the checkpoint's record of the episode under way is damaged")
        self._rewinder.restore(saved)
        if self.settings.prove_after is not None and (progress := under("hardening", saved)):
            self._prover = prover_for(self)(self)
            self._prover.restore(progress)

"""The latest states of an episode, for trainers that go back in time."""

from typing import Any

import numpy as np

from pentathlon.envs.adapters.simulation import State
from pentathlon.envs.problem import capacity
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.rollout import Rollout


class History:
    """A ring of the states before the latest steps. The one before an episode's step n is in slot n % size."""

    def __init__(self, env_info: EnvInfo, reach: int) -> None:
        try:
            self.get_state = env_info.env.get_wrapper_attr("get_state")
            self.set_state = env_info.env.get_wrapper_attr("set_state")
        except AttributeError:
            raise ValueError("rewind needs an environment with get_state() and set_state(state)") from None
        self.reach, self.size, self._env_info = reach, capacity(reach, least=1), env_info
        self.records = np.zeros(self.size, env_info.env.states.dtype) if env_info.is_bare_problem else None
        """What a compiled loop, or `note`, fills on our own environments. On others `note` keeps snapshots."""
        self._noted: dict[int, tuple[Any, Any]] = {}

    def note(self, rollout: Rollout) -> None:
        slot = int(rollout.lengths[0]) % self.size
        if self.records is None:
            self._noted[slot] = self.get_state(), rollout.observations.copy()
        else:
            self.records[slot] = rollout.env.states[0]

    def rewind(self, rollout: Rollout, length: int) -> int:
        """Go back as far as is known from the end of an episode of `length`. Returns how many steps that is."""
        steps = min(length, self.reach)
        if self.records is None:
            steps = min(steps, len(self._noted))
            state, rollout.observations[...] = self._noted[(length - steps) % self.size]
            self.set_state(state)
        else:
            slot = (length - steps) % self.size
            while self.records[slot]["elapsed"] != length - steps:  # Rewinding was switched on in mid-episode.
                steps, slot = steps - 1, (slot + 1) % self.size
                if steps <= 0:
                    raise CheckpointError("the checkpoint's episode under way is damaged: its lengths disagree")
            self.set_state(State(self.records[slot : slot + 1], self._env_info.env.problem.layout))
            rollout.observations[...] = self._env_info.env.observe_all().reshape(rollout.observations.shape)
        return steps

    def arrays(self) -> Arrays:
        return {} if self.records is None else {"records": self.records}

    def restore(self, saved: Arrays) -> None:
        if self.records is not None:
            self.records["elapsed"] = -1
            if "records" in saved and saved["records"].shape == self.records.shape:
                fill(self.arrays(), saved)
                try:
                    self._env_info.env.problem.check_states(self.records[self.records["elapsed"] >= 0])
                except ValueError as error:
                    raise CheckpointError(f"the checkpoint's states to rewind to are damaged: {error}") from None

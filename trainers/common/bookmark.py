"""Remembers where training left one of our environments, so that using it in between changes nothing."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.adapters.simulation import State
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill
from pentathlon.trainers.common.rollout import Rollout


class Bookmark(NamedTuple):
    """The environment's state records, and the rollout's own `position`."""

    state: State
    position: Arrays
    from_file: bool = False

    @classmethod
    def of(cls, rollout: Rollout) -> "Bookmark | None":
        """Where `rollout` stands now; None unless its environment is ours, with no wrapper."""
        if (env := rollout.env_info.native) is None:
            return None
        return cls(env.get_state(), {name: array.copy() for name, array in rollout.position().items()})

    def restore(self, rollout: Rollout) -> None:
        """Put `rollout` and its environment back. What came from a file is checked first."""
        env = rollout.env
        records = np.zeros_like(env.states)
        # A field that `info` reports may be newer than the file. It then starts at zero.
        newer = set(env.problem.info.values()) - set(self.state.records.dtype.names or ())
        known = records[[name for name in records.dtype.names if name not in newer]] if newer else records
        fill({"state": known, **rollout.position()}, {"state": self.state.records, **self.position})
        if self.from_file:
            try:
                env.problem.check_states(records)
                rollout.check_position()
            except ValueError as error:
                raise CheckpointError(f"the checkpoint's environment state is damaged: {error}") from None
        env.set_state(State(records, env.problem.layout, self.state.memory))

    def to_arrays(self) -> Arrays:
        """As a checkpoint holds it. It cannot hold what a problem remembers in Python, and then holds nothing."""
        return {"state": self.state.records, **self.position} if self.state.memory is None else {}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Bookmark | None":
        """The inverse of `to_arrays`."""
        return cls(State(arrays["state"]), arrays, from_file=True) if arrays else None

"""What all adapters share: the problem, its state records, seeding, saving and restoring, and rendering."""

import copy
import functools
import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from gymnasium.error import ResetNeeded

from pentathlon.envs.adapters.actions import checked_actions
from pentathlon.envs.adapters.loops import game_episodes, loops, problem_episodes, seed_all
from pentathlon.envs.problem import Field, Game, Problem
from pentathlon.kernel import Array, bind
from pentathlon.options import unknown, whole_number
from pentathlon.registry import GAMES, PROBLEMS, resolve
from pentathlon.streams import checked_seed

if TYPE_CHECKING:
    from pentathlon.envs.adapters.display import Display

RENDER_MODES = ["human", "rgb_array"]
_CACHE_LINE = 64
MAX_BYTES = 8 * 2**30
"""The most that the states and observations of one batch may take."""


class State(NamedTuple):
    """A snapshot from `get_state`, the random streams included."""

    records: Array
    """The state record of each environment."""
    layout: Any = None
    """The problem's `layout`, which `set_state` checks."""
    memory: Any = None
    """The problem's `memory`."""
    origin: Mapping[str, str] | None = None
    """The id and the options of the environment that it came from. None in a state that was built by hand."""


@functools.cache
def _record_type(*fields: Field) -> np.dtype[np.void]:
    # With `rng` first, Numba would take this for a subtype of a bare stream's record, and warn.
    return np.dtype([("elapsed", np.int64), ("rng", np.uint64), ("ended", np.bool_), *fields], align=True)


def _blank_records(count: int, record: np.dtype[np.void]) -> Array:
    """They start on a cache line, so that a small state is one trip to memory and not two."""
    memory = np.zeros(count * record.itemsize + _CACHE_LINE, np.uint8)
    return np.frombuffer(memory.data, record, count, offset=-memory.ctypes.data % _CACHE_LINE)


class Simulation:
    """One or more environments of a problem, each with its own state record and random stream."""

    metadata: dict[str, Any] = {"render_modes": RENDER_MODES}
    _display: "Display | None" = None  # Gymnasium 1.2 closes even a batch whose options were refused.

    def __init__(self, problem: str | type, num_envs: int, render_mode: str | None, options: Mapping[str, Any]) -> None:
        if render_mode is not None and render_mode not in RENDER_MODES:
            raise unknown("render_mode", render_mode, RENDER_MODES)
        kind: type[Problem] = resolve(problem)
        config = kind.Config.from_mapping(options)
        self.problem = kind(config)
        self.env_id = next((name for name, entry in (PROBLEMS | GAMES).items() if entry == problem), None)
        plain, custom = config.to_json()  # Of a custom part, such as a DataFrame, `layout` covers what matters.
        self._origin = {"environment id": self.env_id or kind.__qualname__} | dict.fromkeys(custom, "custom")
        self._origin |= {name: repr(value) for name, value in plain.items()}
        self.render_mode = render_mode
        self.metadata = {"render_modes": RENDER_MODES, "render_fps": self.problem.render_fps}

        fields = list(self.problem.fields)
        self._agent_axis: tuple[int, ...] = ()
        if isinstance(self.problem, Game):
            fields += self.problem.seat_fields()
            self._agent_axis = (len(self.problem.agents),)
        record, space = _record_type(*fields), self.problem.observation_space
        self._dtype = np.dtype(space.dtype)
        row = (*self._agent_axis, math.prod(space.shape or ()))
        most = MAX_BYTES // (record.itemsize + math.prod(row) * self._dtype.itemsize)
        num_envs = whole_number("num_envs", num_envs, 1, most)
        self._flat_shape = (num_envs, *row)
        self._shape = (num_envs, *self._agent_axis, *(space.shape or ()))
        self._n_actions, self._first_action = int(self.problem.action_space.n), int(self.problem.action_space.start)
        self._last_action = self._first_action + self._n_actions - 1
        self.states = _blank_records(num_envs, record)
        self._started = False
        self._attach()

    def _attach(self) -> None:
        """Set up all that cannot be pickled: machine code, views into the states, and the window."""
        episodes = game_episodes if self._agent_axis else problem_episodes
        self.episodic = episodes(self.problem.rules)
        self._loops = loops(self.episodic, (), self._first_action)
        self._constants = self.problem.constants
        self._info_views = {key: self._field(name) for key, name in self.problem.info.items()}

    @property
    def feature_names(self) -> list[str]:
        """The name of each element of an observation. Empty if the problem does not name them."""
        return list(getattr(self.problem, "feature_names", ()))

    def _field(self, name: str) -> Array:
        """A live view of one field of all the records. In a game, one number for an environment is every agent's."""
        field = self.states[name]
        if not self._agent_axis:
            return field
        return (
            field[:, : self._agent_axis[0]] if field.ndim > 1 else np.broadcast_to(field[:, None], self._flat_shape[:2])
        )

    _attached: tuple[str, ...] = ("episodic", "_loops", "_constants", "_display", "_info_views")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in self._attached}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self.states = _blank_records(len(self.states), self.states.dtype)  # An unpickled array may be read-only.
        self.states[:] = attributes["states"]
        self._attach()

    def _restart(self, seed: Any, options: Mapping[str, Any] | None, chosen: Array | None = None) -> Array:
        """Reset the chosen environments (by default all), and return the observations of all."""
        arrange = self.problem.parse_reset_options(options) if options else None
        if chosen is None:
            chosen = np.ones(len(self.states), np.bool_)
        elif not self._started and not chosen.all():
            raise ResetNeeded("the first reset must reset every environment")
        self._seed(seed, chosen)
        out = np.empty(self._flat_shape, self._dtype)
        self._call(self._loops.reset_all, chosen, out)
        self._started = True
        if arrange is not None:
            for row in np.flatnonzero(chosen):
                arrange(self.states[row])
        return out.reshape(self._shape) if arrange is None and chosen.all() else self.observe_all()

    def _seed(self, seed: Any, chosen: Array) -> None:
        if seed is None and self._started:
            return
        if isinstance(seed, list | tuple):
            if len(seed) != len(self.states):
                raise ValueError(f"expected {len(self.states)} seeds, not {len(seed)}")
            chosen = chosen & np.array([one is not None or not self._started for one in seed])
            seeds = np.array([checked_seed(one) % 2**64 for one in seed], np.uint64)
        else:
            seeds = np.uint64(checked_seed(seed) % 2**64) + np.arange(len(self.states), dtype=np.uint64)
        if self._started:
            self.states.view(np.uint8).reshape(len(self.states), -1)[chosen] = 0
        seed_all(self.states, chosen, seeds)

    def _call(self, loop: Any, *arrays: Array) -> None:
        loop(self.states, self._constants, *arrays)

    def _bind(self, loop: Any, *example: object) -> Any:
        return bind(loop, self.states, self._constants, *example)

    def _checked(self, actions: Any, shape: tuple[int, ...] = ()) -> Array:
        return checked_actions(actions, shape, self._n_actions, self._first_action)

    def _require_reset(self) -> None:
        if not self._started:
            raise ResetNeeded("call reset() first")

    def observe_all(self) -> Array:
        """The current observations, of shape (num_envs, ...), or in a game (num_envs, agents, ...)."""
        self._require_reset()
        out = np.empty(self._flat_shape, self._dtype)
        self._call(self._loops.observe_all, out)
        return out.reshape(self._shape)

    def get_state(self) -> State:
        """A snapshot from which `set_state` continues identically, in any environment with the same id and options."""
        self._require_reset()
        return State(self.states.copy(), self.problem.layout, copy.deepcopy(self.problem.memory), self._origin)

    def set_state(self, state: State) -> None:
        """Restore a snapshot, the random streams included.

        Args:
            state: What `get_state` returned.

        Raises:
            ValueError: The snapshot is from another id, or from other options or data.
        """
        if (mismatch := self._mismatch(state)) is not None:
            raise ValueError(
                f"the state must come from get_state() of an environment with the same options: {mismatch}"
            )
        records = state.records
        if records.shape != self.states.shape:
            raise ValueError(f"the state holds {records.size} environments, not {len(self.states)}")
        self.states[:] = records
        self.problem.memory = copy.deepcopy(state.memory)
        self._started = True

    def _mismatch(self, state: object) -> str | None:
        """Why `state` cannot be one of this environment's, if it cannot."""
        if not isinstance(state, State):
            return f"this is a {type(state).__name__}"
        for name, value in (state.origin or {}).items():
            if value != self._origin.get(name, value):
                return f"its {name} is {value:.80}, not {self._origin[name]:.80}"
        if state.records.dtype != self.states.dtype or state.layout != self.problem.layout:
            return "its size or its data differs"
        return None

    def _render_env(self, row: int) -> Array | None:
        if self.render_mode is None:
            return None
        self._require_reset()
        if self._display is None:
            from pentathlon.envs.adapters.display import Display

            self._display = Display(self.env_id or type(self.problem).__name__, self.problem.render_fps)
        picture = self.problem.draw(self.states[row])
        if self.render_mode == "rgb_array":
            return self._display.pixels(picture)
        self._display.show(picture)
        return None

    def _close_window(self) -> None:
        if self._display is not None:
            self._display.close()

"""What a problem must provide. Every adapter, and every trainer's compiled loop, is derived from it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from gymnasium import spaces

from pentathlon.kernel import Array, Record
from pentathlon.options import Options

if TYPE_CHECKING:
    import pygame

Field = tuple[str, Any] | tuple[str, Any, int | tuple[int, ...]]
MAX_REWARD = 1e100
"""In size. Sums and squares of larger rewards would overflow."""
Space = spaces.Box | spaces.Discrete[Any]


class Rules(NamedTuple):
    """The kernels `reset`, `step` and `observe`. Each takes one state record and the problem's `constants` first."""

    reset: Callable[..., None]
    """``reset(state, constants)`` starts an episode."""

    step: Callable[..., Any]
    """In a `Problem`, ``step(state, constants, action)`` returns reward, terminated and truncated.
    In a `Game`, ``step(state, constants, actions, rewards)`` fills one reward for each living agent, clears
    ``state.alive[agent]`` for those that terminate, and returns truncated."""

    observe: Callable[..., None]
    """``observe(state, constants, out)`` writes the flattened observation; in a `Game`, a row an agent."""


class Encoder(NamedTuple):
    """Turns a problem's observations into inputs that suit a neural network."""

    size: int
    """Of one input."""
    encode: Callable[[Array, Array], Array]
    """``encode(observations, last_actions)`` on flat rows. At an episode's start the last action is -1."""


class Controls(NamedTuple):
    """How a person plays a problem in `pentathlon play`."""

    help: str
    """One line that names the keys."""
    action: Callable[[Any, Record, str, bool], int | None]
    """``action(problem, state, key, shift)``, with pygame's name of the key. None means that the key does nothing."""
    idle: int | None = None
    """The action when no key is pressed. With None the game waits."""


class Problem:
    """A single-agent problem. A subclass sets the attributes below, on the class or in its constructor.

    Args:
        config: The options, as an instance of `Config`.
    """

    Config: ClassVar[type[Options]]
    """The options that `gymnasium.make` takes: a frozen dataclass that subclasses `Options`."""
    rules: Rules
    """The three kernels."""
    constants: tuple[Any, ...]
    """Numbers and arrays that the kernels read and never change, usually in a NamedTuple."""
    fields: list[Field]
    """The state record. The adapters add `rng` (for `pentathlon.streams`), `elapsed` and `ended`."""
    observation_space: Space
    """A `Box` or a `Discrete`."""
    action_space: spaces.Discrete[Any]
    """Always a `Discrete`."""

    info: Mapping[str, str] = {}
    """Each key of the `info` dictionary, with the field of the state that it reports."""
    one_step = False
    """Every step ends an episode. Batches then reset in the same step."""
    needs_reset = True
    """Whether a step after the end of an episode is an error."""
    reward_range: tuple[float, float] | None = None
    """The least and the greatest reward of a step, if they are known."""
    render_fps = 30
    """Frames a second in a window or an animation."""
    controls: ClassVar[Controls | None] = None
    """The keys for `pentathlon play`."""
    observation_options: ClassVar[tuple[str, ...]] = ()
    """The options that change what the observed numbers mean. A model refuses to play under other values of them."""
    encoded_options: ClassVar[Mapping[str, Any]] = {}
    """The options under which the environment itself applies its `encoder`."""

    layout: Any = None
    """JSON for whatever a state's indexes depend on, such as a board's size. `set_state` refuses another."""
    encoding: dict[str, Any] | None = None
    """JSON for how observations were derived from data. A model hands it back as the option `encoding`."""

    sampling_unit: str | None = None
    """In a one-step problem that redraws a fixed sample, such as a table's rows: the field that numbers them."""

    before_step: Callable[[Array], None] | None = None
    """Python to run on all the state records before each step. It rules out the compiled loops."""
    memory: Any = None
    """Whatever `before_step` remembers. It is saved and restored with the state."""

    def __init__(self, config: Any) -> None:
        self.config = config

    @property
    def fitted_options(self) -> dict[str, Any]:
        """Options that were worked out from data. A model stores them, and hands them to each environment it meets."""
        return {} if self.encoding is None else {"encoding": self.encoding}

    def parse_reset_options(self, options: Mapping[str, Any]) -> Callable[[Record], None] | None:
        """Check the `options` of a reset, and return what they do to a state that was just reset."""
        return None

    def check_states(self, states: Array) -> None:
        """Raise ValueError if the kernels would index out of bounds on these `states`, which come from a file."""

    @classmethod
    def encoder(cls, observation_space: Space, action_space: spaces.Discrete[Any]) -> Encoder | None:
        """The encoder for an `observation_space` and `action_space` of this problem, if they have one."""
        return None

    @classmethod
    def training_options(cls, options: dict[str, Any], seed: int) -> dict[str, Any]:
        """The `options` with whatever `seed` draws for a whole run written in, so that judging uses the same."""
        return options

    @classmethod
    def evaluation_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """The options under which to judge a model that was trained with `options`, such as a table's test rows."""
        return options

    @classmethod
    def tuning_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        """The `options` changed for the trials of a search, so that these never see what is held out for judging."""
        return options

    @classmethod
    def upgrade(cls, stored_format: int, recipe: dict[str, Any]) -> None:
        """Migrate what an older checkpoint says about this problem, so that it keeps its meaning.

        Args:
            stored_format: The checkpoint's format.
            recipe: Its `options`, `encoding` and `layout`, to be changed in place.
        """

    def draw(self, state: Record) -> "pygame.Surface":
        """A picture of one `state`. Import pygame inside, so that only rendering pays for it."""
        raise NotImplementedError(f"{type(self).__name__} has no draw method, so it cannot be rendered")


class Game(Problem, ABC):
    """A multi-agent problem. All agents share the spaces, and an `info` field is one number or a row an agent."""

    agents: list[str]
    """Their names. Agents whose names differ only in a last number, as in ``seeker_0``, share a role."""
    seats: int
    """The length of the per-agent fields, at least the number of agents. Each new length is compiled anew."""
    state_space: spaces.Box
    """The space of `overview`."""

    def seat_fields(self) -> list[Field]:
        """What the adapters add to the state: who is still in the game, and who was before this step."""
        return [("alive", "u1", self.seats), ("acted", "u1", self.seats)]  # Numba nests no arrays of bool.

    @abstractmethod
    def overview(self, state: Record) -> Array:
        """The whole `state` of one copy, as an element of `state_space`."""


def capacity(needed: int, least: int) -> int:
    """A length of `needed` or more, and `least` or more, for an array in a state record.

    It is a power of two, as each new length is compiled anew.
    """
    return max(least, 1 << (needed - 1).bit_length())

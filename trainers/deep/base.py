"""What the neural trainers share: the number of environments, and the problem's own encoder."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from pentathlon.envs.adapters.simulation import Simulation
from pentathlon.envs.problem import Encoder
from pentathlon.options import Options
from pentathlon.registry import GAMES, PROBLEMS, problem_of
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.rescaling import layers
from pentathlon.trainers.common.saved_model import SavedModel

S = TypeVar("S", bound=Options)


class NeuralTrainer(Trainer[S]):
    """Base of the trainers that have the settings `n_envs` and `encode_radar`."""

    best_when_greedy = False
    _env_options: ClassVar[Mapping[str, Any]] = {}
    """Options that the trainer needs in any environment that it makes from an id."""

    def fit_defaults(self, defaults: Mapping[str, Any], given: Mapping[str, Any]) -> Mapping[str, Any]:
        self._check_num_envs(given.get("n_envs"))
        return super().fit_defaults(defaults, given)

    def _check_num_envs(self, n_envs: object) -> None:
        if n_envs not in (None, self.env_info.num_envs):
            raise ValueError(
                f"n_envs={n_envs!r}, but the environment is made with num_envs={self.env_info.num_envs}: "
                "leave n_envs out, or pass a vector environment of that size"
            )

    @classmethod
    def from_saved(cls, saved: SavedModel, env: Any, changes: dict[str, Any]) -> Self:
        n_envs, info = changes.get("n_envs"), saved.env_info
        if n_envs not in (None, info.num_envs) and (env is None or isinstance(env, str)):
            if env is None and not info.recipe.is_complete:
                raise ValueError(f"the checkpoint cannot make its environment with n_envs={n_envs!r}: pass env=")
            info.num_envs, saved.bookmark = vars(cls.Settings.from_mapping({"n_envs": n_envs}))["n_envs"], None
            env = env or info.recipe.id
        if isinstance(env, str):
            changes["env_kwargs"] = {**cls._env_options, **(changes.get("env_kwargs") or {})}
        model = super().from_saved(saved, env, changes)
        model._check_num_envs(n_envs)
        return model


def _problem(env_info: EnvInfo) -> Any:
    """The class of the environment's problem, or None. It never makes the environment."""
    core = [*layers(env_info.env)][-1] if env_info.is_made else None
    return type(core.problem) if isinstance(core, Simulation) else problem_of(env_info.recipe.id)


def is_encoded(env_info: EnvInfo) -> bool:
    """Whether the environment of `env_info` already applies its problem's encoder."""
    needed = getattr(_problem(env_info), "encoded_options", None)
    return bool(needed and needed.items() <= (env_info.recipe.options or {}).items())


def find_encoder(env_info: EnvInfo, role: str, from_checkpoint: bool) -> Encoder | None:
    """The encoder that the problem of `env_info` declares for the spaces of `role`, if any.

    With `from_checkpoint`, the problem may be unknown, as an unregistered subclass has no id to store. The first
    registered problem whose encoder fits the spaces then stands in.
    """
    if (problem := _problem(env_info)) is not None:
        return problem.encoder(*env_info.role_spaces[role])  # type: ignore[no-any-return]
    encoders = (problem_of(env_id).encoder(*env_info.role_spaces[role]) for env_id in GAMES | PROBLEMS)
    return next(filter(None, encoders), None) if from_checkpoint else None

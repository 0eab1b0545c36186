"""What the contextual trainers share: the log of decisions, and scoring the rows of a new file."""

import functools
from abc import abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from gymnasium import spaces

from pentathlon.files import PathLike, append_whole
from pentathlon.kernel import Array
from pentathlon.trainers.common.base import S, Trainer
from pentathlon.trainers.common.checkpoint import Arrays, nest, under
from pentathlon.trainers.common.saved_model import SavedModel, reporting_damage
from pentathlon.trainers.common.spaces import as_rows, flat_size
from pentathlon.trainers.contextual.balance import ClassDraws
from pentathlon.trainers.contextual.rewards import Tally

if TYPE_CHECKING:
    import pandas as pd

    from pentathlon.envs.tables.sheet import Source


class ContextualTrainer(Trainer[S]):
    """Base of the contextual bandit trainers.

    Args:
        env: An id or an environment, with `Box` observations and one-step episodes.
        decision_log: A CSV file to stream each step's context, action, propensity and reward to.
        **arguments: Those of `Trainer`, such as `seed`, and any field of `Settings`.
    """

    _tally: Tally

    def __init__(self, env: Any, *, decision_log: PathLike | None = None, **arguments: Any) -> None:
        self.decision_log = None if decision_log is None else Path(decision_log)
        self._draws = ClassDraws()
        super().__init__(env, **arguments)

    @functools.wraps(Trainer.learn)
    def learn(self, total_timesteps: int, *args: Any, **kwargs: Any) -> Self:
        if total_timesteps:
            self._draws.note(self.env_info)
        return super().learn(total_timesteps, *args, **kwargs)

    def _draw_arrays(self) -> Arrays:
        return nest("draws", self._draws.arrays())

    @classmethod
    def from_saved(cls, saved: SavedModel, env: Any, changes: dict[str, Any]) -> Self:
        model = super().from_saved(saved, env, changes)
        if model.steps_trained:
            with reporting_damage(ValueError):
                actions = int(model.action_space.n)
                model._draws = ClassDraws.restored(under("draws", saved.arrays), saved.env_info.recipe, actions)
        return model

    def _context_size(self) -> int:
        if not isinstance(self.observation_space, spaces.Box):
            raise ValueError(f"{type(self).__name__} needs a Box observation, not {self.observation_space}")
        return flat_size(self.observation_space)

    @property
    def encoding(self) -> dict[str, Any] | None:
        """How the table's rows became features, if the model was trained on one."""
        return self.env_info.recipe.fitted_options.get("encoding")

    @abstractmethod
    def _expected(self, contexts: Array) -> Array: ...

    def expected_rewards(self, observation: Any) -> Array:
        """The predicted rewards [action] for one `observation`, or [row, action] for a batch of them.

        Like `predict`, they hold for the environment that the model was trained on. After training with
        ``balanced=True`` they assume that every class is equally common; `score` corrects for that.
        """
        contexts, batched = as_rows(observation, self.observation_space)
        return self._expected(contexts) if batched else self._expected(contexts)[0]

    def score(self, data: "Source", **options: Any) -> "pd.DataFrame":
        """Predict for every row of a table.

        If the model was trained with ``balanced=True``, its predictions are corrected to the class shares of its
        training rows. The best action can then differ from that of `predict`.

        Args:
            data: A file or a DataFrame with the feature columns that the model was trained on.
            **options: Those of `ReadOptions`.

        Returns:
            Its rows, with the columns ``best_action``, ``expected_reward_<action>`` and ``why_not_scored`` added.

        Raises:
            ValueError: The table cannot be read, or the model needs a correction that cannot be made.
        """
        from pentathlon.envs.tables.scoring import score_table

        if self.encoding is None:
            raise ValueError("only a model that was trained on a table can score one: use predict")
        recipe = self.env_info.recipe
        return score_table(
            data,
            self.encoding,
            lambda rows: self._draws.corrected(self._expected(rows), self._tally, recipe),
            **options,
        )

    def log_files(self) -> list[Path]:
        return super().log_files() + ([] if self.decision_log is None else [self.decision_log])

    def _log_decisions(
        self, first_step: int, contexts: Array, actions: Array, propensities: Array, rewards: Array
    ) -> None:
        import pandas as pd

        from pentathlon.envs.tables.encoding import feature_names

        assert self.decision_log is not None
        names = feature_names(self.encoding["columns"]) if self.encoding else range(contexts.shape[1])
        decisions = {"action": actions + int(self.action_space.start), "propensity": propensities, "reward": rewards}
        steps = pd.RangeIndex(first_step + 1, first_step + 1 + len(actions), name="step")
        features = pd.DataFrame(contexts, steps, [f"context:{name}" for name in names])
        log = pd.concat([pd.DataFrame(decisions, steps), features], axis=1)
        is_begun = self.decision_log.exists() and self.decision_log.stat().st_size > 0
        append_whole(self.decision_log, log.to_csv(header=not is_begun))

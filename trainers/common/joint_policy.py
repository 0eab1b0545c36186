"""Whatever plays an environment, as one object that chooses the actions of all its agents."""

import contextlib
import inspect
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from pentathlon.envs.policy import GamePolicy, Policy, plays_deterministically, seeded
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.rollout import Rollout
from pentathlon.trainers.common.rows import from_rows
from pentathlon.trainers.common.spaces import role_of

Model = Policy | GamePolicy | Mapping[str, Policy]
"""One policy for every agent; a model of a whole game; or a policy for each role or agent."""


class JointPolicy:
    """Chooses a rollout's actions, and carries the recurrent states from step to step.

    Args:
        model: What plays.
        env_info: The environment that it plays.
        deterministic: By default each model plays as it prefers.
    """

    def __init__(self, model: Model, env_info: EnvInfo, deterministic: bool | None) -> None:
        if isinstance(model, Trainer):
            env_info.adapt_to(model.env_info)
        self._env_info, self._deterministic = env_info, deterministic
        given = model.values() if isinstance(model, Mapping) else [model]
        self._trainers = [one for one in given if isinstance(one, Trainer)]
        needs_raw = [one.env_info.rescaling is not None for one in self._trainers]
        needs_raw += [getattr(one, "takes_raw_observations", False) for one in given]
        if any(needs_raw) and not env_info.undo_rescaling():
            raise ValueError(f"a model needs the raw observations, which {env_info.recipe.changed_by} changes")
        self._all_at_once = model.joint_predictor() if isinstance(model, GamePolicy) else None
        self._policies = [self._policy_of(model, agent) for agent in env_info.agents]
        groups: dict[object, list[int]] = {}
        for index, (agent, policy) in enumerate(zip(env_info.agents, self._policies, strict=True)):
            key = (id(policy), role_of(agent)) if getattr(policy, "takes_any_agent", False) else index
            groups.setdefault(key, []).append(index)
        self._groups = list(groups.values())
        """The agents that each call of `predict` serves. A policy with `takes_any_agent` gets a whole role's rows."""
        self._states: list[Any] = [None] * len(self._groups)
        predictors = [self._all_at_once or self._policies[group[0]].predict for group in self._groups]
        self._take_masks = ["action_masks" in inspect.signature(one).parameters for one in predictors]
        self._acting: list[Any] = self._policies if self._all_at_once is None else [model]
        self.deterministic = all(plays_deterministically(one, deterministic) for one in self._acting)
        """Whether every model is asked for deterministic actions."""

    def _policy_of(self, model: Model, agent: str) -> Any:
        if not isinstance(model, Mapping):
            return model.policy(agent) if isinstance(model, GamePolicy) and self._env_info.is_game else model
        if agent not in model and role_of(agent) not in model:
            raise ValueError(f"no model is given for {agent}")
        return model.get(agent, model.get(role_of(agent)))

    @contextlib.contextmanager
    def seeded(self, seed: int) -> Iterator[None]:
        """Act inside this block. The models' random choices follow from `seed`, and the models are left unchanged."""
        with seeded(self._acting, seed), contextlib.ExitStack() as restore:
            for trainer in self._trainers:
                restore.enter_context(trainer.env_info.taking_raw_observations())
            yield

    def act(self, rollout: Rollout) -> None:
        """Write the next actions into `rollout`."""
        masks = rollout.action_masks() if any(self._take_masks) else None
        if self._all_at_once is not None:
            given = {} if masks is None else {"action_masks": masks}
            rollout.last.actions[:] = self._all_at_once(rollout.observations, self.deterministic, **given)
            return
        starts = rollout.lengths == 0
        for index, group in enumerate(self._groups):
            policy = self._policies[group[0]]
            space, actions = self._env_info.role_spaces[role_of(self._env_info.agents[group[0]])]
            given = {}
            if masks is not None and self._take_masks[index]:
                given["action_masks"] = masks[:, group, : actions.n].reshape(-1, actions.n)
            chosen, self._states[index] = policy.predict(
                from_rows(rollout.observations[:, group].reshape(len(starts) * len(group), -1), space),
                state=self._states[index],
                episode_start=starts.repeat(len(group)),
                deterministic=plays_deterministically(policy, self._deterministic),
                **given,
            )
            rollout.last.actions[:, group] = np.reshape(chosen, (-1, len(group))) - actions.start

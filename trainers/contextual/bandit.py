"""`ContextualBandit`: an oracle, a policy and a provider, after Michal Kubišta's contextual_MAB."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pentathlon.envs.churn.rules import RULES, answer_all
from pentathlon.kernel import Array, Record, kernel
from pentathlon.options import Options, option
from pentathlon.streams import derive, new_stream, weighted
from pentathlon.trainers.checkpoint import Arrays, fill, nest, under
from pentathlon.trainers.contextual import parts
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.contextual.experience import Experience
from pentathlon.trainers.contextual.oracles import ORACLES, Oracle, UsersOracle
from pentathlon.trainers.task import as_rows

_MOST_AT_ONCE = 4096


@dataclass(frozen=True)
class ContextualSettings(Options):
    oracle: Literal["linear", "online", "tree", "neural"] | Oracle = option("online", "Each action's reward model")
    policy: Literal["epsilon_greedy", "adaptive_greedy"] | parts.ActionPolicy = option(
        "adaptive_greedy", "From predictions to actions"
    )
    provider: Literal["batch", "sample"] | parts.Provider = option(
        "batch", "The latest steps, or a bootstrap of them all"
    )
    batch_size: int = option(100, "Steps that the provider hands over", 1, 10**8)
    update_freq: int = option(100, "Steps between fits", 1)
    replay_freq: int | None = option(None, "Steps between fits on the whole history instead", 1)
    epsilon: float = option(0.05, "epsilon_greedy's chance of a random action", 0, 1)
    threshold: float = option(0.9, "The confidence that adaptive_greedy needs at first", 0, 1)
    decay: float = option(0.999, "Multiplies that at each step", 0, 1)


@kernel
def _draw(stream: Record, probabilities: Array, actions: Array) -> None:
    for row in range(len(actions)):
        actions[row] = weighted(stream, probabilities[row])


class ContextualBandit(ContextualTrainer[ContextualSettings]):
    """Its defaults are the original's recipe. Each of the three parts is a name or an object of your own."""

    Settings = ContextualSettings

    def _setup(self) -> None:
        settings, size, count = self.settings, self._context_size(), int(self.action_space.n)
        named: dict[Any, Any] = {
            "epsilon_greedy": parts.EpsilonGreedyPolicy(settings.epsilon),
            "adaptive_greedy": parts.AdaptiveGreedyPolicy(settings.threshold, settings.decay),
            "batch": parts.LatestBatch(settings.batch_size),
            "sample": parts.BootstrapSample(settings.batch_size),
        }
        policy, provider = settings.policy, settings.provider
        self._policy: parts.ActionPolicy = named[policy] if isinstance(policy, str) else policy
        self._provider: parts.Provider = named[provider] if isinstance(provider, str) else provider
        oracle = settings.oracle
        self.oracles = [ORACLES[oracle](size) if isinstance(oracle, str) else UsersOracle(oracle) for _ in range(count)]
        keep = None if settings.replay_freq else getattr(self._provider, "looks_back", None)
        self._experience = Experience(size, np.dtype(self.observation_space.dtype), keep)
        declared = getattr(self.task.env.unwrapped, "reward_range", None) if self.task.is_made else None
        self._own = {
            "fitted": np.zeros(count, np.bool_),
            "lowest": np.array([declared[0] if declared is not None and np.isfinite(declared[0]) else np.inf]),
            "agent_stream": new_stream(derive(self.seed, "agent")),
            "prediction_stream": new_stream(derive(self.seed, "prediction")),
        }

    def _expected(self, contexts: Array) -> Array:
        """An oracle that has not been fitted predicts the lowest reward."""
        lowest, inputs = self._own["lowest"][0], contexts.astype(np.float64)
        expected = np.full((len(contexts), len(self.oracles)), lowest if np.isfinite(lowest) else 0.0)
        for action in np.flatnonzero(self._own["fitted"]):
            expected[:, action] = self.oracles[action].predict(inputs)
        if not np.isfinite(expected).all():
            raise ValueError("the oracle predicted a reward that is NaN or infinite")
        return expected

    def _decide(self, contexts: Array, steps: Array, stream: str) -> tuple[Array, Array]:
        """The actions, and the chance with which each was taken."""
        chances = np.asarray(self._policy.probabilities(self._expected(contexts), steps), np.float64)
        valid = chances.shape == (len(contexts), len(self.oracles)) and (chances >= 0).all()
        if not valid or not (np.abs(chances.sum(axis=1) - 1) < 1e-6).all():
            raise ValueError("the policy must give each row a probability for each action, summing to 1")
        actions = np.empty(len(contexts), np.int64)
        _draw(self._own[stream][0], chances, actions)
        return actions, chances[np.arange(len(actions)), actions]

    def _train(self, steps: int, episodes: int) -> int:
        settings, before = self.settings, self.steps_trained
        periods = settings.update_freq, settings.replay_freq or settings.update_freq
        if self.task.compiles and self.task.env.problem.rules is RULES:
            until_fit = (period - before % period for period in periods)
            contexts, actions, propensities, rewards = self._play_table(min(steps, episodes, _MOST_AT_ONCE, *until_fit))
        else:
            contexts, actions, propensities, rewards = self._play_step()
        if not len(actions):
            return 0
        self._experience.add(contexts, actions, rewards)
        self._own["lowest"][0] = min(self._own["lowest"][0], rewards.min())
        if self.decision_log is not None:
            self._log_decisions(before, contexts, actions, propensities, rewards)
        after = before + len(actions)
        update_due, replay_due = (after // period > before // period for period in periods)
        if update_due or replay_due:
            self._fit(after, everything=replay_due and settings.replay_freq is not None)
        return len(actions)

    def _play_table(self, count: int) -> tuple[Array, Array, Array, Array]:
        """No oracle changes between fits, and no row depends on an action, so rows are decided together."""
        env, rollout = self.task.env, self.rollout
        table, shown, (rewards, regrets) = env.problem.constants, np.empty(count, np.int64), np.empty((2, count))
        answer_all(env.states.copy()[0], table, np.zeros(count, np.int64), shown, np.empty(count), np.empty(count))
        contexts = table.features[shown]
        actions, propensities = self._decide(contexts, self.steps_trained + np.arange(count), "agent_stream")
        answer_all(env.states[0], table, actions, shown, rewards, regrets)
        for name, values in {
            **dict.fromkeys(env.problem.info, regrets),
            "return": rewards,
            "length": np.ones_like(shown),
        }.items():
            rollout.record(name, values)
        rollout.observations[0, 0], rollout.ended[0] = table.features[env.states[0]["row"]], True
        return contexts, actions, propensities, rewards

    def _play_step(self) -> tuple[Array, Array, Array, Array]:
        rollout = self.rollout
        playing = rollout.playing[:, 0].copy()
        contexts = rollout.observations[playing, 0]
        actions, propensities = np.empty(0, np.int64), np.empty(0)
        if len(contexts):
            actions, propensities = self._decide(
                contexts, self.steps_trained + np.arange(len(contexts)), "agent_stream"
            )
        rollout.last.actions[playing, 0] = actions
        rollout.step()
        return contexts, actions, propensities, rollout.last.rewards[playing, 0]

    def _fit(self, step: int, everything: bool) -> None:
        generator, seen = np.random.default_rng(derive(self.seed, "agent", step)), self._experience.seen
        chosen = self._experience.take(
            np.arange(seen) if everything else np.asarray(self._provider.select(seen, generator))
        )
        for action in np.unique(chosen["action"]):
            own = chosen[chosen["action"] == action]
            self.oracles[action].fit(own["context"].astype(np.float64), own["reward"].copy(), generator)
            self._own["fitted"][action] = True

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        contexts, batched = as_rows(observation, self.observation_space)
        if deterministic:
            actions = self._expected(contexts).argmax(axis=1)
        else:
            actions = self._decide(contexts, np.full(len(contexts), self.steps_trained), "prediction_stream")[0]
        actions += self.action_space.start
        return actions if batched else actions[0], None

    def _arrays(self, resumable: bool) -> Arrays:
        arrays = self._own | (nest("experience", self._experience.arrays()) if resumable else {})
        for action, oracle in enumerate(self.oracles):
            arrays |= nest(f"oracle_{action}", oracle.arrays)
        return arrays

    def _restore(self, saved: Arrays) -> None:
        fill(self._own, saved)
        if experience := under("experience", saved):
            self._experience.restore(experience)
        for action, oracle in enumerate(self.oracles):
            oracle.restore(under(f"oracle_{action}", saved))

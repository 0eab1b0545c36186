"""`ContextualBandit`: an oracle, a policy and a provider, after Michal Kubišta's contextual_MAB."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pentathlon.envs.churn.rules import RULES, answer_all
from pentathlon.kernel import Array, kernel
from pentathlon.options import Options, option
from pentathlon.streams import derive, new_stream, weighted
from pentathlon.trainers.checkpoint import Arrays, fill, nest, under
from pentathlon.trainers.contextual import parts
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.contextual.experience import Experience
from pentathlon.trainers.contextual.oracles import ORACLES, Oracle, UsersOracle
from pentathlon.trainers.rollout import all_finite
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
def _draw(streams: Array, chances: Array, actions: Array, propensities: Array) -> bool:
    """Returns whether every row of `chances` is a distribution."""
    for row in range(len(actions)):
        total = 0.0
        for chance in chances[row]:
            total += chance if chance >= 0 else np.nan
        if not abs(total - 1) < 1e-6:
            return False
        actions[row] = weighted(streams[0], chances[row])
        propensities[row] = chances[row, actions[row]]
    return True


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
        expected = np.empty((len(contexts), len(self.oracles)))
        for action, fitted in enumerate(self._own["fitted"].tolist()):
            expected[:, action] = self.oracles[action].predict(inputs) if fitted else 0 if lowest == np.inf else lowest
        if not all_finite(expected):
            raise ValueError("the oracle predicted a reward that is NaN or infinite")
        return expected

    def _decide(self, contexts: Array, steps: Array, stream: str) -> tuple[Array, Array]:
        """The actions, and the chance with which each was taken."""
        expected = self._expected(contexts)
        chances = np.asarray(self._policy.probabilities(expected, steps), np.float64)
        actions, propensities = np.empty(len(contexts), np.int64), np.empty(len(contexts))
        if chances.shape != expected.shape or not _draw(self._own[stream], chances, actions, propensities):
            raise ValueError("the policy must give each row a probability for each action, summing to 1")
        return actions, propensities

    def _train(self, steps: int, episodes: int) -> int:
        settings, before = self.settings, self.steps_trained
        periods = settings.update_freq, settings.replay_freq or settings.update_freq
        count = min(steps, episodes, _MOST_AT_ONCE, *(period - before % period for period in periods))
        is_table = self.task.compiles and self.task.env.problem.rules is RULES
        contexts, actions, propensities, rewards = self._play_table(count) if is_table else self._play_steps(count)
        self._experience.add(contexts, actions, rewards)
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
        self._note_lowest(rewards)
        rollout.observations[0, 0], rollout.ended[0] = table.features[env.states[0]["row"]], True
        return contexts, actions, propensities, rewards

    def _play_steps(self, count: int) -> tuple[Array, ...]:
        """The same on any environment, for at least `count` steps."""
        rollout, played, step = self.rollout, [], self.steps_trained
        seen, chosen, paid = rollout.observations[:, 0], rollout.last.actions[:, 0], rollout.last.rewards[:, 0]
        while step < self.steps_trained + count:
            playing = rollout.playing.nonzero()[0]
            if not len(playing):  # A batch in next-step mode takes a step to reset.
                rollout.step()
                continue
            contexts = seen.take(playing, 0)
            actions, propensities = self._decide(contexts, np.arange(step, step + len(playing)), "agent_stream")
            chosen[playing] = actions
            step += rollout.step()
            self._note_lowest(rewards := paid[playing])
            played.append((contexts, actions, propensities, rewards))
        return tuple(map(np.concatenate, zip(*played, strict=True)))

    def _note_lowest(self, rewards: Array) -> None:
        self._own["lowest"][0] = min(self._own["lowest"][0], *rewards.tolist())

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

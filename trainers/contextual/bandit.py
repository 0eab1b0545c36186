"""`ContextualBandit`: an oracle, a policy and a provider, after Michal Kubišta's contextual_MAB."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from pentathlon.kernel import Array, kernel
from pentathlon.options import LogRange, option
from pentathlon.streams import derive, new_stream, weighted
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest, under
from pentathlon.trainers.common.rollout import all_finite
from pentathlon.trainers.common.saved_model import SavedModel
from pentathlon.trainers.common.spaces import as_rows
from pentathlon.trainers.contextual import lookahead, parts
from pentathlon.trainers.contextual.base import ContextualTrainer
from pentathlon.trainers.contextual.experience import Experience
from pentathlon.trainers.contextual.exploration import MAX_IMPORTANCE, ExplorationSettings, lead, least_chances
from pentathlon.trainers.contextual.oracles import ORACLES, Oracle, UsersOracle
from pentathlon.trainers.contextual.rewards import deviation, new_tally, note_all

_MOST_AT_ONCE = 4096
_LEAD_CONTEXTS, _LEAD_RATE = 100, 0.2


@dataclass(frozen=True)
class ContextualSettings(ExplorationSettings):
    """The settings of `ContextualBandit`."""

    oracle: Literal["linear", "online", "logistic", "tree", "neural", "boosted", "auto"] | Oracle = option(
        "online",
        "The model of each action's reward: linear, online, logistic, tree, neural, boosted, auto, or your own",
        search=["linear", "online", "logistic", "tree", "neural", "auto"],
    )
    policy: Literal["epsilon_greedy", "adaptive_greedy", "inverse_gap"] | parts.ActionPolicy = option(
        "adaptive_greedy",
        "How predicted rewards become actions: epsilon_greedy, adaptive_greedy, inverse_gap, or your own",
    )
    provider: Literal["batch", "sample", "all"] | parts.Provider | None = option(
        None,
        "The steps to fit on: batch (the latest), sample (a bootstrap of all), all, or your own; by default all for "
        "boosted and auto, and else batch",
        search=[None, "batch", "sample"],
    )
    batch_size: int = option(100, "Steps that the oracles are fitted on each time", 1, 10**8)
    update_freq: int = option(100, "Steps between fits of the oracles", 1)
    update_growth: float = option(
        1.6, "boosted and auto are fitted again once the steps have grown by this factor", 1, 1e3
    )
    replay_freq: int | None = option(None, "Steps between fits on the whole history; None for never", 1)
    epsilon: float = option(0.05, "epsilon_greedy's chance of a random action", 0, 1)
    threshold: float = option(
        0.9, "Softmax probability above which adaptive_greedy takes the best action, at the start", 0, 1
    )
    decay: float = option(
        0.999, "Factor by which adaptive_greedy's threshold shrinks at each step", 0, 1, search=LogRange(0.99, 1)
    )
    gamma: float = option(1.0, "How greedy inverse_gap is; 0 acts at random", 0, 1e9)

    @property
    def is_boosted(self) -> bool:
        """Whether the oracle grows a forest anew at each fit, which calls for few fits on many steps."""
        return self.oracle in ("boosted", "auto")

    def unused(self) -> dict[str, str]:
        idle = {} if self.policy == "inverse_gap" else {"gamma": "policy='inverse_gap'"}
        if self.is_boosted:
            return idle | ({} if self.provider else {"batch_size": "provider='batch' or 'sample'"})
        return idle | {"update_growth": "oracle='boosted' or 'auto'"}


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


@kernel(allocates=True)
def _keep_exploring(
    chances: Array,
    expected: Array,
    steps: Array,
    tries: Array,
    scale: float,
    usual_lead: float,
    strengths: tuple[float, float],
) -> None:
    """Give each action its least chance, and scale the policy's `chances` down to what is left."""
    least = np.empty(len(tries))
    for row in range(len(chances)):
        left = least_chances(expected[row], tries, float(steps[row]), scale, usual_lead, strengths, least)
        for action in range(len(tries)):
            chances[row, action] = least[action] + left * chances[row, action]


@kernel
def _mean_lead(expected: Array) -> float:
    total = 0.0
    for means in expected:
        total += lead(means)
    return total / len(expected)


class ContextualBandit(ContextualTrainer[ContextualSettings]):
    """A contextual bandit of three parts, after Michal Kubišta's contextual_MAB.

    An `oracle` for each action predicts its reward, a `policy` turns the predictions into an action, and a `provider`
    chooses the steps that the oracles are fitted on. Each part is a name or an object of your own.
    ``preset="original"`` is contextual_MAB's recipe.

    Args:
        env: An id or an environment, with `Box` observations and one-step episodes.
        decision_log: A CSV file to stream each step's context, action, propensity and reward to.
        **arguments: Those of `Trainer`, such as `seed`, and any field of `ContextualSettings`.
    """

    Settings = ContextualSettings
    presets = {"original": {"min_exploration": 0.0}}

    def setup(self) -> None:
        settings, size, count = self.settings, self._context_size(), int(self.action_space.n)
        named: dict[Any, Any] = {
            "epsilon_greedy": parts.EpsilonGreedyPolicy(settings.epsilon),
            "adaptive_greedy": parts.AdaptiveGreedyPolicy(settings.threshold, settings.decay),
            "inverse_gap": parts.InverseGapPolicy(settings.gamma),
            "all": parts.WholeHistory(),
            "batch": parts.LatestBatch(settings.batch_size),
            "sample": parts.BootstrapSample(settings.batch_size),
        }
        policy, provider = settings.policy, settings.provider or ("all" if settings.is_boosted else "batch")
        self._policy: parts.ActionPolicy = named[policy] if isinstance(policy, str) else policy
        self._provider: parts.Provider = named[provider] if isinstance(provider, str) else provider
        oracle = settings.oracle
        self.oracles = [ORACLES[oracle](size) if isinstance(oracle, str) else UsersOracle(oracle) for _ in range(count)]
        keep = None if settings.replay_freq else getattr(self._provider, "looks_back", None)
        self._experience = Experience(size, np.dtype(self.observation_space.dtype), keep)
        self._tally = new_tally(count)
        self._own = _as_of_the_last_fit(count) | {
            "fitted": np.zeros(count, np.bool_),
            "lowest": np.array([np.inf]),
            "agent_stream": new_stream(derive(self.seed, "agent")),
            "prediction_stream": new_stream(derive(self.seed, "prediction")),
        }

    @property
    def prediction_stream(self) -> Array:
        """The random stream that `predict` draws from."""
        return self._own["prediction_stream"]

    def _expected(self, contexts: Array) -> Array:
        """An oracle that has not been fitted predicts the lowest reward seen."""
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
        if self.settings.policy == "adaptive_greedy":
            tries, scale, usual_lead = self._own["tries"], self._own["deviation"][0], self._own["usual_lead"][0]
            chances = self._policy.probabilities(expected / scale, steps)
            _keep_exploring(chances, expected, steps, tries, scale, usual_lead, self.settings.strengths())
        elif self.settings.policy == "inverse_gap":
            chances = self._policy.probabilities(expected / self._own["deviation"][0], steps)
        else:
            chances = np.asarray(self._policy.probabilities(expected, steps), np.float64)
        actions, propensities = np.empty(len(contexts), np.int64), np.empty(len(contexts))
        if chances.shape != expected.shape or not _draw(self._own[stream], chances, actions, propensities):
            raise ValueError("the policy must give each row a probability for each action, summing to 1")
        return actions, propensities

    def train(self, steps: int, episodes: int) -> int:
        settings, start = self.settings, self.steps_trained
        update = _next_update(start, settings.update_freq, settings.update_growth if settings.is_boosted else 1)
        replay = _next_update(start, settings.replay_freq, 1) if settings.replay_freq else math.inf
        count = int(min(steps, episodes, _MOST_AT_ONCE, update - start, replay - start))
        play = self._play_together if lookahead.can_look_ahead(self.env_info) else self._play_steps
        contexts, actions, propensities, rewards = play(count)
        self._experience.add(contexts, actions, rewards, propensities)
        note_all(self._tally, actions, rewards)
        if self.decision_log is not None:
            self._log_decisions(start, contexts, actions, propensities, rewards)
        if (end := start + len(actions)) >= min(update, replay):
            self._fit(end, everything=end >= replay)
        return len(actions)

    def _play_together(self, count: int) -> tuple[Array, ...]:
        """No oracle changes between fits, so the steps up to the next fit can be decided at once."""
        contexts = lookahead.preview(self.rollout, count)
        actions, propensities = self._decide(contexts, self.steps_trained + np.arange(count), "agent_stream")
        taken = len(rewards := lookahead.play(self.rollout, contexts, actions))
        return contexts[:taken], actions[:taken], propensities[:taken], rewards

    def _play_steps(self, count: int) -> tuple[Array, ...]:
        """Play any environment a step at a time, for at least `count` steps."""
        rollout, played, step = self.rollout, [], self.steps_trained
        obs, chosen, paid = rollout.observations[:, 0], rollout.last.actions[:, 0], rollout.last.rewards[:, 0]
        while step < self.steps_trained + count:
            playing = rollout.playing.nonzero()[0]
            if not len(playing):  # A batch in next-step mode takes a step to reset.
                rollout.step()
                continue
            contexts = obs.take(playing, 0)
            actions, propensities = self._decide(contexts, np.arange(step, step + len(playing)), "agent_stream")
            chosen[playing] = actions
            step += rollout.step()
            played.append((contexts, actions, propensities, paid[playing]))
        return tuple(map(np.concatenate, zip(*played, strict=True)))

    def _fit(self, step: int, everything: bool) -> None:
        generator, seen = np.random.default_rng(derive(self.seed, "agent", step)), self._experience.seen
        chosen = self._experience.take(
            np.arange(seen) if everything else np.asarray(self._provider.select(seen, generator))
        )
        paid, own = self._tally.seen[0], self._own
        rewards = chosen["reward"].clip(paid["low"], paid["high"])  # Only a start that the tally forgot lies outside.
        contexts, importances = (
            chosen["context"].astype(np.float64),
            np.minimum(1 / chosen["propensity"], MAX_IMPORTANCE),
        )
        for action in np.unique(chosen["action"]):
            took = chosen["action"] == action
            self.oracles[action].fit(contexts[took], rewards[took], importances[took], generator)
            own["fitted"][action] = True
        own["lowest"][0], own["deviation"][0], own["tries"][:] = paid["low"], deviation(self._tally), self._tally.tries
        if self.settings.policy == "adaptive_greedy" and self.settings.min_exploration and len(contexts):
            latest = _mean_lead(self._expected(contexts[-_LEAD_CONTEXTS:]))
            own["usual_lead"] += (_LEAD_RATE if own["usual_lead"][0] else 1) * (latest - own["usual_lead"])

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, None]:
        contexts, batched = as_rows(observation, self.observation_space)
        if deterministic:
            actions = self._expected(contexts).argmax(axis=1)
        else:
            actions = self._decide(contexts, np.full(len(contexts), self.steps_trained), "prediction_stream")[0]
        actions = (actions + int(self.action_space.start)).astype(self.action_space.dtype)
        return actions if batched else actions[0], None

    def get_arrays(self, resumable: bool) -> Arrays:
        arrays = self._own | nest("tally", self._tally._asdict()) | self._draw_arrays()
        arrays |= nest("experience", self._experience.arrays()) if resumable else {}
        for action, oracle in enumerate(self.oracles):
            arrays |= nest(f"oracle_{action}", oracle.arrays)
        return arrays

    def set_arrays(self, saved: Arrays) -> None:
        fill(self._own | nest("tally", self._tally._asdict()), saved)
        self._tally.check()
        if not (self._own["deviation"][0] > 0 and self._own["usual_lead"][0] > -np.inf):
            raise CheckpointError("the checkpoint's scale of rewards is damaged")
        if experience := under("experience", saved):
            self._experience.restore(experience, len(self.oracles))
        for action, oracle in enumerate(self.oracles):
            oracle.restore(under(f"oracle_{action}", saved))
            counts = (array for name, array in oracle.arrays.items() if name.endswith("count"))
            if self._own["fitted"][action] and not (oracle.arrays and all(counts)):
                raise CheckpointError(f"the checkpoint is damaged: the oracle of action {action} is missing")

    @classmethod
    def upgrade(cls, saved: SavedModel) -> None:
        """Format 1 took rewards in their own units, kept no propensities, and gave no action a least chance."""
        saved.settings["min_exploration"] = 0.0
        tally = new_tally(count := len(saved.arrays["fitted"]))
        if (steps := saved.arrays.get("experience/steps")) is not None:
            saved.arrays["experience/propensities"] = np.ones(len(steps))
            # The experience's own check refuses an action out of range, but only later.
            note_all(tally, steps["action"].astype(np.int64) % count, steps["reward"].astype(np.float64))
        saved.arrays |= _as_of_the_last_fit(count) | nest("tally", tally._asdict())
        for action in range(count if saved.settings.get("oracle") == "neural" else 0):
            fitted_on = saved.arrays[f"oracle_{action}/count"]
            in_own_units = {"reward_count": fitted_on, "reward_mean": np.zeros(1), "reward_squares": fitted_on}
            saved.arrays |= nest(f"oracle_{action}", in_own_units)


def _next_update(step: int, period: int, growth: float) -> int:
    """The first step after `step` in a series of multiples of `period`, each at least `growth` times the last."""
    periods = step // period + 1 if growth == 1 else 1
    while periods * period <= step:
        periods = math.ceil(periods * growth)
    return periods * period


def _as_of_the_last_fit(actions: int) -> Arrays:
    """What the policy knows of the rewards. It changes only with a fit, so that rows can be decided together."""
    return {"tries": np.zeros(actions), "deviation": np.ones(1), "usual_lead": np.zeros(1)}

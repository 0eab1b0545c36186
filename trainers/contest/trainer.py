"""`ThresholdRegression`."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pentathlon.envs.contest.config import ContestConfig
from pentathlon.envs.contest.env import CandyContest
from pentathlon.envs.policy import GamePolicy
from pentathlon.options import Options, option, unknown
from pentathlon.streams import derive, new_stream
from pentathlon.trainers.common.base import Trainer
from pentathlon.trainers.common.checkpoint import Arrays, CheckpointError, fill, nest
from pentathlon.trainers.common.foreign_batches import GameCopies
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.spaces import role_of
from pentathlon.trainers.contest.network import SAMPLE, adam_step, loss_and_gradient, new_network
from pentathlon.trainers.contest.player import RegressionPlayer, Strategy
from pentathlon.trainers.contest.sparring import SCRIPTED, SEAT, Sparring, draw_rows, spar

_PAST_SELVES = 8
_LOSS_UPDATES = 1000
"""The logged loss is a running mean over about so many."""


@dataclass(frozen=True)
class ThresholdRegressionSettings(Options):
    """Settings of `ThresholdRegression`. A step is one move of all the players of one game."""

    deviations: float = option(0.4, "Predicted standard deviations that are added to a predicted threshold", -10, 10)
    reticence: float = option(0.15, "Share by which the player marks down a machine that it has just pulled", 0, 1)
    n_envs: int = option(32, "Games that are played at once, when the trainer makes the environment", 1, 256)
    bayesian_share: float = option(0.5, "Share of the rivals that are Bayesian players, with 0 to 3 deviations", 0, 1)
    past_share: float = option(0.25, "Share of the rivals that are past selves; the rest are the learner itself", 0, 1)
    erratic_share: float = option(0.3, "Share of those two kinds that make some or all of their moves aimlessly", 0, 1)
    snapshot_every: int = option(500_000, "Steps between the copies that become past selves", 1, 10**15)
    learning_rate: float = option(0.003, "Adam's first learning rate", 0, 1)
    learning_rate_half_life: int = option(
        1_000_000, "Steps after which the learning rate has fallen to half", 1, 10**15
    )
    train_every: int = option(256, "Steps between updates", 1, 10**15)
    batch_size: int = option(256, "Examples in an update", 1, 10**5)
    buffer_size: int = option(250_000, "The latest examples that updates draw from", 1, 10**7)

    def check(self) -> None:
        if self.bayesian_share + self.past_share > 1:
            raise ValueError("bayesian_share and past_share must add up to 1 or less")


class ThresholdRegression(Trainer[ThresholdRegressionSettings], GamePolicy):
    """Learns by self-play to read the rivals' pulls in `CandyContest-v0`.

    A small network predicts quantiles of each machine's threshold from the player's exact posterior and the pattern of
    the rivals' pulls. It is fitted by quantile regression (Koenker and Bassett, 1978, "Regression Quantiles").

    Training reads the true thresholds from the game, and never the rewards, so a wrapper that changes rewards has no
    effect. Play uses only observations. The arguments are those of `Trainer`, with the settings of
    `ThresholdRegressionSettings`.
    """

    Settings = ThresholdRegressionSettings
    plays_games = True

    def make_env(self, env_id: str, options: dict[str, Any]) -> Any:
        return make_env(env_id, self.settings.n_envs, **options)

    def setup(self) -> None:
        info, settings = self.env_info, self.settings
        problems: list[Any] = [getattr(game, "problem", None) for game in self._games()] if info.is_made else []
        if not all(isinstance(one, CandyContest) and one.constants == problems[0].constants for one in problems):
            raise ValueError("ThresholdRegression trains only CandyContest-v0, with the same options in every copy")
        if not info.undo_rescaling():
            raise ValueError(f"ThresholdRegression needs the game's own counts, which {info.recipe.changed_by} changes")
        stream, seats = new_stream(derive(self.seed, "agent")), (info.num_envs, len(info.agents))
        networks = new_network(stream[0]).repeat(1 + _PAST_SELVES)
        decay = (info.recipe.options or {}).get("decay", ContestConfig.decay)
        strategy = Strategy(networks[:1], settings.deviations, settings.reticence)
        self._player = RegressionPlayer(strategy, decay=decay, seed=self.seed)
        self._sparring = Sparring(
            networks,
            strategy,
            settings.bayesian_share,
            settings.past_share,
            settings.erratic_share,
            seats=np.zeros(seats, SEAT),
            memories=self._player.new_records(seats[0] * seats[1], int(self.action_space.n)).reshape(seats),
            samples=np.zeros(settings.buffer_size, SAMPLE),
            n_samples=np.zeros(1, np.int64),
            stream=stream,
        )
        self._moments = np.zeros((2, networks[:1].view(np.float32).size), np.float32)
        self._n_updates, self._loss = np.zeros(1, np.int64), np.zeros(1)

    def _games(self) -> list[Any]:
        """What holds the thresholds: one batch or game, or each of the games that are stepped in turn."""
        env = self.env_info.env
        return [one.unwrapped for one in (env.copies if isinstance(env, GameCopies) else [env])]

    def train(self, steps: int, episodes: int) -> int:
        rollout, settings, games = self.rollout, self.settings, self._games()
        hall, views = games[0].problem.constants, [game.states["threshold"] for game in games]
        taken, last_episode, networks = 0, rollout.episodes.count + episodes, self._sparring.networks
        while taken < steps and rollout.episodes.count < last_episode:
            observations, before = rollout.observations.astype(np.float32, copy=False), self.steps_trained + taken
            if not spar(self._sparring, hall, np.concatenate(views), observations, rollout.last.actions):
                raise ValueError("an observation does not follow the last: the players must see every move")
            taken += rollout.step()
            now = self.steps_trained + taken
            for _ in range(before // settings.train_every, now // settings.train_every):
                self._update(now)
            if (snapshot := now // settings.snapshot_every) > before // settings.snapshot_every:
                networks[1 + snapshot % _PAST_SELVES] = networks[0]
        return taken

    def _update(self, step: int) -> None:
        sparring, settings = self._sparring, self.settings
        if not (count := min(sparring.n_samples[0], settings.buffer_size)):
            return
        draw_rows(sparring.stream[0], count, rows := np.empty(settings.batch_size, np.int64))
        loss, gradient = loss_and_gradient(sparring.networks[:1], sparring.samples.take(rows))
        self._n_updates += 1
        self._loss += (loss - self._loss) / min(self._n_updates[0], _LOSS_UPDATES)
        rate = settings.learning_rate / (1 + step / settings.learning_rate_half_life)
        adam_step(sparring.networks[:1], gradient, self._moments, int(self._n_updates[0]), rate)

    def statistics(self) -> dict[str, float]:
        return {"loss": float(self._loss[0])}

    def policy(self, agent: str = "player") -> RegressionPlayer:
        """The player, which is the same for every `agent`. It takes observations in the game's own units."""
        if role_of(agent) not in self.env_info.roles:
            raise unknown("agent", agent, self.env_info.agents)
        return self._player

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[Any, Any]:
        """As `Player.predict`, for one seat's `observation` and `state`, or for dictionaries of these by agent.

        `episode_start` and `deterministic` are ignored.
        """
        if not isinstance(observation, Mapping):
            return self._player.predict(self.env_info.raw(observation), state)
        actions, states = {}, {}
        for agent, obs in observation.items():
            actions[agent], states[agent] = self.policy(agent).predict(self.env_info.raw(obs), (state or {}).get(agent))
        return actions, states

    def _learning_arrays(self) -> Arrays:
        sparring = self._sparring
        own: Arrays = {"moments": self._moments, "n_updates": self._n_updates, "loss": self._loss}
        return own | {"past_selves": sparring.networks[1:], "n_samples": sparring.n_samples, "stream": sparring.stream}

    def _game_arrays(self) -> Arrays:
        memories: Any = self._sparring.memories
        return {"seats": self._sparring.seats} | nest("memory", {name: memories[name] for name in memories.dtype.names})

    def get_arrays(self, resumable: bool) -> Arrays:
        sparring = self._sparring
        arrays = {"network": sparring.networks[:1], "prediction_stream": self._player.prediction_stream}
        if not resumable:
            return arrays
        samples = sparring.samples[: sparring.n_samples[0]]
        return arrays | self._learning_arrays() | self._game_arrays() | {"samples": samples}

    def set_arrays(self, saved: Arrays) -> None:
        sparring = self._sparring
        fill(self.get_arrays(resumable=False), saved)
        if "samples" not in saved:
            sparring.networks[1:] = sparring.networks[0]
            return
        fill(self._learning_arrays(), saved)
        samples = saved["samples"][: len(sparring.samples)]
        fill({"samples": sparring.samples[: len(samples)]}, {"samples": samples})
        if saved["seats"].shape == sparring.seats.shape:  # In a batch of another size, new games start.
            fill(self._game_arrays(), saved)
        is_seated = (sparring.seats["network"] >= SCRIPTED) & (sparring.seats["network"] <= _PAST_SELVES)
        if not is_seated.all() or min(sparring.n_samples[0], self._n_updates[0]) < 0:
            raise CheckpointError("the checkpoint is damaged: a seat's network or a count is out of range")
        if len(samples) < len(sparring.samples):  # The buffer may have grown.
            sparring.n_samples[0] = len(samples)

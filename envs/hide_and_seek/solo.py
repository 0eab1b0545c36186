"""The `Seeker` and `Hider` ids: one agent of the game, with a fixed opponent playing all the others."""

import contextlib
import dataclasses
import inspect
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numpy as np
from gymnasium import spaces

from pentathlon.envs.adapters.actions import checked_actions
from pentathlon.envs.adapters.loops import game_episodes
from pentathlon.envs.hide_and_seek import rules as game_rules
from pentathlon.envs.hide_and_seek.config import OBS_SIZE, HiderConfig, SeekerConfig, SoloConfigV1
from pentathlon.envs.hide_and_seek.encoding import N_ACTIONS
from pentathlon.envs.hide_and_seek.env import HideAndSeek
from pentathlon.envs.hide_and_seek.radar import OPPONENT, kind_of
from pentathlon.envs.hide_and_seek.rules import Arena, observe_agent, role_of
from pentathlon.envs.hide_and_seek.script import ScriptedPolicy, scripted_action
from pentathlon.envs.policy import plays_deterministically, seeded
from pentathlon.envs.problem import Controls, Encoder, Problem, Rules, Space
from pentathlon.kernel import Array, Record, kernel
from pentathlon.streams import STREAM, below, scramble

if TYPE_CHECKING:
    import pygame

RANDOM, SCRIPTED, MODEL = range(3)
_reset_game = game_episodes(game_rules.RULES).reset


class Match(NamedTuple):
    arena: Arena
    player: int
    opponent: int


@kernel
def report(game: Record, match: Match) -> None:
    game.own_caught, game.own_wall_hits = game.caught[match.player], game.wall_hits[match.player]


@kernel
def reset(game: Record, match: Match) -> None:
    _reset_game(game, match.arena)
    report(game, match)


@kernel
def step(game: Record, match: Match, action: int) -> tuple[float, bool, bool]:
    arena = match.arena
    for agent in range(arena.n_agents):
        game.acted[agent] = game.alive[agent]
        if agent == match.player:
            game.actions[agent] = action
        elif match.opponent == RANDOM:
            game.actions[agent] = below(game, N_ACTIONS)
        elif match.opponent == SCRIPTED:
            sees = kind_of(game.sighting[agent]) == OPPONENT
            game.actions[agent] = scripted_action(game, game.echoes[agent], arena.radar, role_of(arena, agent), sees)
    out_of_time = game_rules.step(game, arena, game.actions, game.rewards)
    report(game, match)
    alive = bool(game.alive[match.player])
    return game.rewards[match.player], not alive, out_of_time and alive


@kernel
def observe(game: Record, match: Match, out: Array) -> None:
    observe_agent(game, match.arena, match.player, out)


@kernel
def observe_others(games: Array, arena: Arena, others: Array, out: Array) -> None:
    for env_index in range(len(games)):
        for index in range(len(others)):
            observe_agent(games[env_index], arena, others[index], out[env_index * len(others) + index])


@kernel
def seed_others(games: Array, n_others: int, streams: Array) -> None:
    """Give each opponent a stream for this step. It follows from the game's own, which it leaves as it is."""
    for env_index in range(len(games)):
        start = scramble(~games[env_index].rng)
        for other in range(n_others):
            streams[env_index * n_others + other].rng = scramble(
                start + np.uint64(games[env_index].elapsed * n_others + other)
            )


def _walk(problem: Any, game: Record, key: str, shift: bool) -> int | None:
    arrows = ("up", "right", "down", "left")  # In the order of the headings.
    if key not in arrows:
        return 0 if key == "space" else None
    turn = (arrows.index(key) - int(game["heading"][problem.constants.player])) % len(arrows)
    return 2 * turn + (not shift)


def _view_for_opponent(game: HideAndSeek) -> HideAndSeek:
    """`game` as its model opponent observes it. In a game of pixels, a model of the raw radar still gets that."""
    config, given = game.config, game.observation_space.shape or ()
    shape = getattr(config.opponent, "observation_space", game.observation_space).shape
    if config.obs_type == "pixels":
        with_radar = HideAndSeek(dataclasses.replace(config, obs_type="radar", obs_size=OBS_SIZE))
        if shape == with_radar.observation_space.shape or isinstance(config.opponent, ScriptedPolicy):
            return with_radar
        if shape == given[::-1]:  # Stable-Baselines3 declares an image with its channel first, and takes either.
            return game
    if shape != given:
        raise ValueError(
            f"opponent observes shape {shape}, but this game gives {given}: "
            "set encode, flatten, obs_type and obs_size as they were when it was trained"
        )
    return game


class _OneRole(Problem):
    player: ClassVar[str]
    constants: Match
    rules = Rules(reset, step, observe)
    controls = Controls("An arrow moves, Shift with an arrow only turns, and Space waits.", _walk)
    info = {"caught": "own_caught", "wall_hits": "own_wall_hits"}
    render_fps = HideAndSeek.render_fps
    encoded_options = HideAndSeek.encoded_options

    def __init__(self, config: SeekerConfig) -> None:
        super().__init__(config)
        self.game = game = HideAndSeek(config)
        self.observation_space, self.action_space = game.observation_space, game.action_space
        self.layout = game.layout
        self.fields = [
            ("own_caught", np.float64),
            ("own_wall_hits", np.int64),
            ("actions", np.int64, game.seats),
            ("rewards", np.float64, game.seats),
            *game.seat_fields(),
            *game.fields,
        ]
        agent_index = game.agents.index(self.player)
        self._others = np.delete(np.arange(len(game.agents)), agent_index)
        if isinstance(config.opponent, str):
            self.constants = Match(game.constants, agent_index, RANDOM if config.opponent == "random" else SCRIPTED)
            return
        self._opponent_view = _view_for_opponent(game)
        self.constants = Match(game.constants, agent_index, MODEL)
        self.before_step = self._ask_opponent
        self._takes_streams = "streams" in inspect.signature(config.opponent.predict).parameters

    def _ask_opponent(self, games: Array) -> None:
        view, rows = self._opponent_view, len(games) * len(self._others)
        obs = np.empty((rows, *(view.observation_space.shape or ())), view.observation_space.dtype)
        observe_others(games, view.constants, self._others, obs.reshape(rows, -1))
        streams, model = np.empty(rows, STREAM), self.config.opponent
        seed_others(games, len(self._others), streams)
        arguments = {
            "state": self.memory,
            "episode_start": (games["elapsed"] == 0).repeat(len(self._others)),
            "deterministic": plays_deterministically(model, self.config.opponent_deterministic),
        }
        # A trainer that learned behind a rescaling wrapper would otherwise convert these raw observations.
        with model.env_info.taking_raw_observations() if hasattr(model, "env_info") else contextlib.nullcontext():
            if self._takes_streams:
                actions, memory = model.predict(obs, **arguments, streams=streams)
            else:
                with seeded([model], int(streams["rng"].sum())):
                    actions, memory = model.predict(obs, **arguments)
        games["actions"][:, self._others] = checked_actions(actions, (rows,), N_ACTIONS).reshape(len(games), -1)
        self.memory = memory

    @classmethod
    def encoder(cls, observation_space: Space, action_space: spaces.Discrete[Any]) -> Encoder | None:
        return HideAndSeek.encoder(observation_space, action_space)

    @classmethod
    def evaluation_options(cls, options: dict[str, Any]) -> dict[str, Any]:
        return HideAndSeek.evaluation_options(options)

    def check_states(self, states: Array) -> None:
        self.game.check_states(states)

    def draw(self, state: Record) -> "pygame.Surface":
        return self.game.draw(state)


class Seeker(_OneRole):
    """Play one seeker, and catch the hiders. A fixed opponent plays every other agent."""

    Config: ClassVar[type[SeekerConfig]] = SeekerConfig
    player = "seeker_0"


class Hider(_OneRole):
    """Play one hider, and avoid the seekers. A fixed opponent plays every other agent."""

    Config: ClassVar[type[HiderConfig]] = HiderConfig
    player = "hider_0"


class SeekerV1(Seeker):
    """Play one seeker against the script. The return is higher the sooner the hiders are caught."""

    Config = SoloConfigV1


class HiderV1(Hider):
    """Play one hider against the script. The return is higher the longer that hider stays free."""

    Config = SoloConfigV1

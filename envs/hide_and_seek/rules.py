"""The rules of hide and seek. Seekers have the first agent indices, and hiders the rest."""

from typing import NamedTuple

import numpy as np

from pentathlon.envs.hide_and_seek.board import (
    FREE,
    HEADINGS,
    HIDER_HERE,
    SEEKER_HERE,
    WALL,
    Grid,
    Plan,
    follow_plan,
    lay_out,
)
from pentathlon.envs.hide_and_seek.config import EVENTS
from pentathlon.envs.hide_and_seek.encoding import NO_ACTION, encode_action, encode_ray
from pentathlon.envs.hide_and_seek.pixels import Camera, draw_echoes
from pentathlon.envs.hide_and_seek.radar import HIDER, LANES, OPPONENT, RAYS, SEEKER, Radar, kind_of, scan
from pentathlon.envs.problem import Field, Rules
from pentathlon.kernel import Array, Record, kernel

CAPTURE, MOVED, STAYED, HIT_WALL, LOST_SIGHT, CLOSED_IN, NEAR, IN_SIGHT = range(len(EVENTS))
CLOSED_IN_WITHIN, NEAR_WITHIN = 1, 2


def fields(max_agents: int, cells: int) -> list[Field]:
    return [
        ("cell", np.int32, max_agents),
        ("came_from", np.int32, max_agents),
        ("heading", np.uint8, max_agents),
        ("last_action", np.int8, max_agents),
        ("in_capture", np.uint8, max_agents),
        ("sighting", np.int16, max_agents),
        ("wall_hits", np.int64, max_agents),
        ("caught", np.float64, max_agents),  # The share of the hiders caught so far.
        ("echoes", np.int16, (max_agents, LANES)),
        ("board", np.uint8, cells),
    ]


class Arena(NamedTuple):
    grid: Grid
    radar: Radar
    n_seekers: int
    n_agents: int
    max_cycles: int
    pay: Array
    """[event, role]"""
    shared: bool
    timed: bool
    encode: bool
    plan: Plan | None
    """None lays out a new board for each episode."""
    camera: Camera | None
    """None observes the radar's numbers."""


@kernel
def role_of(arena: Arena, agent: int) -> int:
    return SEEKER if agent < arena.n_seekers else HIDER


@kernel
def mark_agents(game: Record, arena: Arena) -> None:
    for agent in range(arena.n_agents):
        if game.alive[agent]:
            game.board[game.cell[agent]] |= SEEKER_HERE if agent < arena.n_seekers else HIDER_HERE


@kernel
def _set_board(game: Record, arena: Arena, plan: Plan | None) -> None:
    """The plan is an argument because Numba drops a branch on None only for those."""
    if plan is None:
        lay_out(game, arena.grid, arena.n_agents)
    else:
        follow_plan(game, plan, arena.n_seekers, arena.n_agents)


@kernel
def reset(game: Record, arena: Arena) -> None:
    _set_board(game, arena, arena.plan)
    mark_agents(game, arena)
    for agent in range(arena.n_agents):
        game.last_action[agent], game.wall_hits[agent], game.caught[agent] = NO_ACTION, 0, 0.0
        scan(game, arena.radar, agent, role_of(arena, agent))


@kernel
def move(game: Record, arena: Arena, agent: int, action: int) -> float:
    """Turn, then perhaps step forward. Returns the reward for that."""
    here, role = game.cell[agent], role_of(arena, agent)
    game.board[here] = FREE
    game.came_from[agent], game.last_action[agent], game.in_capture[agent] = here, action, False
    right_turns, tries = action // 2, action % 2 == 1
    game.heading[agent] = (game.heading[agent] + right_turns) % HEADINGS
    ahead = here + arena.grid.ahead[game.heading[agent]]
    hits_wall = tries & (game.board[ahead] == WALL)
    moves = tries & (not hits_wall)
    game.cell[agent] = here + moves * (ahead - here)
    game.wall_hits[agent] += hits_wall
    return float(arena.pay[STAYED - moves, role] + hits_wall * arena.pay[HIT_WALL, role])


@kernel
def catch(game: Record, arena: Arena) -> int:
    """Take out the hiders that met or swapped cells with a seeker. Returns how many are left."""
    left = 0
    for hider in range(arena.n_seekers, arena.n_agents):
        if game.alive[hider]:
            for seeker in range(arena.n_seekers):
                met = game.cell[seeker] == game.cell[hider]
                swapped = game.cell[seeker] == game.came_from[hider] and game.came_from[seeker] == game.cell[hider]
                if met or swapped:
                    game.in_capture[seeker] = game.in_capture[hider] = True
                    game.alive[hider] = False
            left += game.alive[hider]
    return left


@kernel
def look(game: Record, arena: Arena, agent: int) -> float:
    """Scan, and return the reward for what the radar shows."""
    role = role_of(arena, agent)
    saw = kind_of(game.sighting[agent]) == OPPONENT
    scan(game, arena.radar, agent, role)
    distance = arena.radar.distances[game.sighting[agent]]
    if kind_of(game.sighting[agent]) != OPPONENT:
        return float(saw * arena.pay[LOST_SIGHT, role])
    event = CLOSED_IN if saw and distance < CLOSED_IN_WITHIN else NEAR if distance < NEAR_WITHIN else IN_SIGHT
    return float(arena.pay[event, role])


@kernel
def pay_for_time_left(game: Record, arena: Arena, rewards: Array) -> None:
    """Each hider that was just caught pays for the share of the game that was left, and the seekers split that."""
    captures = 0
    for hider in range(arena.n_seekers, arena.n_agents):
        if game.acted[hider] and game.in_capture[hider]:
            captures += 1
            worth = (1 - game.elapsed / arena.max_cycles) / (arena.n_agents - arena.n_seekers)
            rewards[hider] = worth * arena.pay[CAPTURE, HIDER]
            for seeker in range(arena.n_seekers):
                rewards[seeker] = captures * worth * arena.pay[CAPTURE, SEEKER] / arena.n_seekers


@kernel
def share(game: Record, rewards: Array, first: int, last: int) -> None:
    total, members = 0.0, 0
    for agent in range(first, last):
        if game.acted[agent]:
            total, members = total + rewards[agent], members + 1
    for agent in range(first, last):
        if game.acted[agent]:
            rewards[agent] = total / members


@kernel
def step(game: Record, arena: Arena, actions: Array, rewards: Array) -> bool:
    for agent in range(arena.n_agents):
        if game.acted[agent]:
            rewards[agent] = move(game, arena, agent, actions[agent])
    hiders_left = catch(game, arena)
    mark_agents(game, arena)
    for agent in range(arena.n_agents):
        game.caught[agent] = 1 - hiders_left / (arena.n_agents - arena.n_seekers)
        if game.acted[agent]:
            rewards[agent] += look(game, arena, agent)
            if game.in_capture[agent]:
                rewards[agent] = arena.pay[CAPTURE, role_of(arena, agent)]
    if arena.timed:
        pay_for_time_left(game, arena, rewards)
    if arena.shared:
        share(game, rewards, 0, arena.n_seekers)
        share(game, rewards, arena.n_seekers, arena.n_agents)
    if hiders_left == 0:
        for seeker in range(arena.n_seekers):
            game.alive[seeker] = False
    return bool(game.elapsed >= arena.max_cycles)


@kernel
def _write_radar(game: Record, arena: Arena, agent: int, out: Array) -> None:
    echoes, radar = game.echoes[agent], arena.radar
    if not arena.encode:
        for ray in range(RAYS):
            out[2 * ray] = radar.distances[np.uint16(echoes[ray])]
            out[2 * ray + 1] = kind_of(echoes[ray])
        return
    for ray in range(RAYS):
        encode_ray(out, ray, radar.distances[np.uint16(echoes[ray])], kind_of(echoes[ray]), radar.reach)
    encode_action(out, game.last_action[agent])


@kernel
def _write_view(game: Record, arena: Arena, camera: Camera | None, agent: int, out: Array) -> None:
    """The camera is an argument for the same reason as the plan of `_set_board`."""
    if camera is None:
        _write_radar(game, arena, agent, out)
    else:
        draw_echoes(camera, game.echoes[agent], out)


@kernel
def observe_agent(game: Record, arena: Arena, agent: int, out: Array) -> None:
    _write_view(game, arena, arena.camera, agent, out)


@kernel
def observe(game: Record, arena: Arena, out: Array) -> None:
    for agent in range(arena.n_agents):
        observe_agent(game, arena, agent, out[agent])


RULES = Rules(reset, step, observe)

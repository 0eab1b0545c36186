"""Lets a person play."""

import contextlib
from collections.abc import Callable
from typing import Any

import pygame

from pentathlon.registry import GAMES, PROBLEMS, resolve
from pentathlon.scripts.experiments.first_seat import FirstSeat
from pentathlon.scripts.experiments.watching import asks_to_quit
from pentathlon.trainers.common.recipe import make_env


def play(env_id: str, options: dict[str, Any], seed: int | None, report: Callable[[str], None]) -> None:
    """Open a window on `env_id` with its `options` and `seed`, until Esc. Messages go to `report`."""
    playable = {name: resolve(entry).controls for name, entry in (PROBLEMS | GAMES).items() if resolve(entry).controls}
    if env_id not in playable:
        raise ValueError(f"{env_id} has no controls for a person; play one of: {', '.join(playable)}")
    controls = playable[env_id]
    env: Any = (FirstSeat if env_id in GAMES else make_env)(env_id, render_mode="human", **options)
    with contextlib.closing(env):
        env.reset(seed=seed)
        report(f"{controls.help} Esc quits.")
        total, started, over = 0.0, False, False
        while True:
            events = pygame.event.get()
            if any(map(asks_to_quit, events)):
                return
            keys = [
                (pygame.key.name(one.key), bool(one.mod & pygame.KMOD_SHIFT))
                for one in events
                if one.type == pygame.KEYDOWN
            ]
            pressed = (controls.action(env.problem, env.states[0], *key) for key in keys)
            actions = [action for action in pressed if action is not None]
            action = actions[0] if actions else controls.idle if started else None
            if action is None:
                env.render()
            elif over:
                env.reset()
                total, over = 0.0, False
            else:
                _, reward, terminated, truncated, info = env.step(action)
                total, over = total + reward, (terminated or truncated) and env.problem.needs_reset
                started = not over
                if over:
                    metrics = ", ".join(f"{name} {value:,g}" for name, value in {**info, "return": total}.items())
                    report(f"Game over: {metrics}. A key starts the next.")

"""Lets a person play."""

import contextlib
from collections.abc import Callable
from typing import Any, NamedTuple

import gymnasium
import pygame

from pentathlon.scripts.experiments.watching import asks_to_quit

_HEADINGS = {pygame.K_UP: 0, pygame.K_RIGHT: 1, pygame.K_DOWN: 2, pygame.K_LEFT: 3}


class Controls(NamedTuple):
    help: str
    action: Callable[[Any, Any], int | None]
    """From the environment and a key's event, to an action; None for a key that does nothing."""
    idle: int | None = None
    """The action when no key is pressed. None makes the game wait."""


def _flap(env: Any, event: Any) -> int | None:
    return 1 if event.key in (pygame.K_SPACE, pygame.K_UP) else None


def _pull(env: Any, event: Any) -> int | None:
    machine = int(event.key - pygame.K_0)
    return machine if 0 <= machine < min(env.action_space.n, 10) else None


def _walk(env: Any, event: Any) -> int | None:
    if event.key not in _HEADINGS:
        return 0 if event.key == pygame.K_SPACE else None
    turn = (_HEADINGS[event.key] - int(env.states[0]["heading"][env.problem.constants.player])) % 4
    return 2 * turn + (not event.mod & pygame.KMOD_SHIFT)


_WALKING = Controls("An arrow moves, Shift with an arrow only turns, and Space waits.", _walk)
CONTROLS = {
    "CandyBandit-v0": Controls("A digit pulls that machine.", _pull),
    "FlapPyBird-v0": Controls("Space or Up flaps.", _flap, idle=0),
    "Seeker-v0": _WALKING,
    "Hider-v0": _WALKING,
}


def play(env_id: str, options: dict[str, Any], seed: int | None, report: Callable[[str], None]) -> None:
    if env_id not in CONTROLS:
        raise ValueError(f"{env_id} has no controls for a person; play one of: {', '.join(CONTROLS)}")
    controls = CONTROLS[env_id]
    env: Any = gymnasium.make(env_id, render_mode="human", **options)
    with contextlib.closing(env):
        env.reset(seed=seed)
        report(f"{controls.help} Esc quits.")
        total, started, over = 0.0, False, False
        while True:
            events = pygame.event.get()
            if any(map(asks_to_quit, events)):
                return
            pressed = (controls.action(env, event) for event in events if event.type == pygame.KEYDOWN)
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
                    figures = ", ".join(f"{name} {value:,g}" for name, value in {**info, "return": total}.items())
                    report(f"Game over: {figures}. A key starts the next.")

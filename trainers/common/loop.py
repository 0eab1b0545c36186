"""The loop inside `learn`. It trains in chunks of about 50 ms, and between them runs callbacks and hears Ctrl-C."""

import contextlib
import time
from collections.abc import Callable, Sequence

from pentathlon.envs.adapters.loops import NO_LIMIT
from pentathlon.interrupts import deferred_interrupt
from pentathlon.trainers.common.callbacks import Callback
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.progress import Progress

_CHUNK_SECONDS, _MOST_GROWTH = 0.05, 32
Chunk = Callable[[int, int], tuple[int, Episodes]]
"""Trains for at most so many steps and episodes. Returns the steps taken, and the episodes that ended."""


def run(model: Progress, train: Chunk, total_timesteps: int, callbacks: Sequence[Callback]) -> None:
    """Call `train` until `model` has taken `total_timesteps` more steps, or one of the `callbacks` stops it."""
    # A batch overshoots its goal. Counting on from the goal keeps N + N steps equal to 2N.
    model.step_goal = min(model.step_goal, model.steps_trained) + total_timesteps
    model.episode_limit, model.logger.step = NO_LIMIT, model.steps_trained
    with deferred_interrupt() as interrupt, contextlib.ExitStack() as cleanup:
        for callback in callbacks:
            callback.on_start(model, total_timesteps)
            cleanup.callback(callback.on_end, model)
        size, carry_on = 1, True
        while carry_on and not (interrupt.is_set() or _is_over(model)):
            start, began = model.steps_trained, time.perf_counter()
            due = (callback.every - start % callback.every for callback in callbacks if callback.every)
            played = model.episodes_trained
            episodes_due = (each - played % each for callback in callbacks if (each := callback.every_episodes))
            steps, episodes = train(
                min(size, model.step_goal - start, *due), min([model.episode_limit - played, *episodes_due])
            )
            seconds = time.perf_counter() - began
            model.num_timesteps += steps
            model.steps_trained += steps
            model.logger.step = model.steps_trained
            model.seconds_trained += seconds
            model.episodes_trained += len(episodes.get("length", ()))
            carry_on = _call_back(model, callbacks, start, episodes)
            size = max(1, min(_MOST_GROWTH * size, int(steps * _CHUNK_SECONDS / (seconds + 1e-9))))


def _is_over(model: Progress) -> bool:
    return model.finished or model.steps_trained >= model.step_goal or model.episodes_trained >= model.episode_limit


def _call_back(model: Progress, callbacks: Sequence[Callback], start: int, episodes: Episodes) -> bool:
    carry_on = True
    for callback in callbacks:
        if episodes:
            callback.on_episodes(episodes)
        if callback.every is None or model.steps_trained // callback.every > start // callback.every:
            carry_on &= callback.on_step(model) not in (False,)
    return carry_on

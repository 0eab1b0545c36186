"""Shows a model at play, in a window or as a GIF."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium
from PIL import Image

from pentathlon.envs import make_batch
from pentathlon.files import replacing
from pentathlon.kernel import Array
from pentathlon.registry import GAMES, PROBLEMS
from pentathlon.scripts.experiments.loading import LoadedModel
from pentathlon.streams import derive
from pentathlon.trainers.common.env_info import EnvInfo
from pentathlon.trainers.common.id_defaults import defaults_for
from pentathlon.trainers.common.joint_policy import JointPolicy
from pentathlon.trainers.common.recipe import make_env
from pentathlon.trainers.common.rollout import rollout_for

MAX_GIF_STEPS = 3000
_FRAMES_A_SECOND = 10
"""For an environment that states no rate of its own."""


def _make_env(loaded: LoadedModel, mode: str) -> Any:
    """A batch of one in next-step mode, which shows an episode's end before the reset; or someone else's game."""
    if loaded.env_id in PROBLEMS | GAMES:
        return make_batch(loaded.env_id, render_mode=mode, autoreset_mode="NextStep", **loaded.options)
    if loaded.env_id in gymnasium.registry:
        return gymnasium.make_vec(loaded.env_id, 1, "sync", render_mode=mode, **loaded.options)
    return make_env(loaded.env_id, render_mode=mode, **loaded.options)


def _frames(
    loaded: LoadedModel, mode: str, seed: int, steps: int, start: dict[str, Any] | None, deterministic: bool | None
) -> Iterator[tuple[Any, float]]:
    """Each frame with its seconds. With the reset options `start`, even empty ones, it plays one episode."""
    with contextlib.closing(_make_env(loaded, mode)) as env:
        env_info = EnvInfo.of(env)
        player = JointPolicy(loaded.model, env_info, deterministic)
        rollout, problem = rollout_for(env_info), env_info.native.problem if env_info.native is not None else None
        rollout.start(seed := derive(seed, "evaluation"), start or None)
        with player.seeded(seed):
            for step in range(steps + 1):
                lingers = rollout.ended[0] and not (problem and problem.one_step)
                frame = env.render() if mode == "rgb_array" else None
                seconds = 1 if lingers else 1 / env.metadata.get("render_fps", _FRAMES_A_SECOND)
                yield frame[0] if isinstance(frame, tuple | list) else frame, seconds
                if step == steps or (start is not None and lingers):
                    return
                for _ in range(2 if rollout.ended[0] and problem and not problem.needs_reset else 1):  # No new frame.
                    player.act(rollout)
                    rollout.step()


def write_gif(
    loaded: LoadedModel,
    path: Path,
    seed: int,
    steps: int,
    start: dict[str, Any] | None = None,
    deterministic: bool | None = None,
) -> bool:
    """Returns whether the cap on steps was reached."""
    if steps > MAX_GIF_STEPS:
        raise ValueError(f"a GIF holds at most {MAX_GIF_STEPS:,} steps, not {steps:,}")
    pictures, durations = [], []
    for frame, seconds in _frames(loaded, "rgb_array", seed, steps, start, deterministic):
        if frame is None:
            raise ValueError(f"{loaded.env_id} draws no pictures")
        pictures.append(_indexed(frame))
        durations.append(max(20, round(1000 * seconds)))
    with replacing(path) as file:
        pictures[0].save(file, "GIF", save_all=True, append_images=pictures[1:], duration=durations, loop=0)
    return len(pictures) > steps


def write_clip(loaded: LoadedModel, path: Path) -> Path:
    """A GIF that is short enough for a report."""
    write_gif(loaded, path, seed=0, steps=defaults_for(loaded.env_id).clip_steps)
    return path


def _indexed(frame: Array) -> Image.Image:
    return Image.fromarray(frame).quantize(255, Image.Quantize.MAXCOVERAGE)


def show(
    loaded: LoadedModel, seed: int, steps: int, start: dict[str, Any] | None = None, deterministic: bool | None = None
) -> bool:
    """Returns whether the cap on steps was reached."""
    import pygame

    shown = 0
    for _, seconds in _frames(loaded, "human", seed, steps, start, deterministic):
        shown += 1
        if any(map(asks_to_quit, pygame.event.get())):
            return False
        pygame.time.wait(1000 if seconds == 1 else 0)
    return shown > steps


def asks_to_quit(event: Any) -> bool:
    import pygame

    closes = event.type in (pygame.QUIT, pygame.WINDOWCLOSE)
    return bool(closes or (event.type == pygame.KEYDOWN and event.key == pygame.K_ESCAPE))

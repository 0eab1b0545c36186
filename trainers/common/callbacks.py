"""Code to run during `learn`. Ours take `every=`, so that compiled loops run at full speed in between."""

import sys
import time
from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

from pentathlon.files import PathLike
from pentathlon.options import whole_number
from pentathlon.trainers.common.episodes import Episodes
from pentathlon.trainers.common.progress import Progress


class Callback:
    """Base of the callbacks for `learn`. Subclass it, and override any of the four hooks.

    Args:
        every: Call `on_step` whenever `steps_trained` reaches a multiple of this. With None it is called
            whenever the trainer pauses anyway, which is several times a second.
    """

    every_episodes: int | None = None
    """If it is set, the trainer also pauses whenever `episodes_trained` reaches a multiple of this."""

    def __init__(self, every: int | None = None) -> None:
        self.every = None if every is None else whole_number("every", every, 1)

    def on_start(self, model: Any, total_timesteps: int) -> None:
        """Called as `learn` starts to train `model` for `total_timesteps`."""

    def on_episodes(self, episodes: Episodes) -> None:
        """Receives each finished episode exactly once. `episodes` maps each metric to an array of its values."""

    def on_step(self, model: Any) -> bool | None:
        """Called with the `model` between steps. Return False to stop training."""
        return None

    def on_end(self, model: Any) -> None:
        """Called with the `model` when `learn` ends, even by an error or by Ctrl-C."""


class Totals(Callback):
    """Sums each metric of the finished episodes in `sums`, and counts them in `counts`.

    Args:
        every: As in `Callback`.
    """

    def __init__(self, every: int | None = None) -> None:
        super().__init__(every)
        self.clear()

    def clear(self) -> None:
        """Start again from no episodes."""
        self.sums: defaultdict[str, float] = defaultdict(float)
        self.counts: defaultdict[str, int] = defaultdict(int)

    def on_episodes(self, episodes: Episodes) -> None:
        for name, values in episodes.items():
            self.sums[name] += float(values.sum())
            self.counts[name] += len(values)

    def means(self) -> dict[str, float]:
        """Each metric's mean over the episodes so far."""
        return {name: total / self.counts[name] for name, total in self.sums.items()}


class SaveEvery(Callback):
    """Saves the model at intervals.

    Args:
        path: The checkpoint. ``{step}`` in it is replaced by the steps trained, which keeps every checkpoint.
        every: Steps between saves.
    """

    def __init__(self, path: PathLike, every: int) -> None:
        super().__init__(every)
        self.path = path

    def on_step(self, model: Progress) -> None:
        model.save(str(self.path).replace("{step}", str(model.steps_trained)))


class StopAfter(Callback):
    """Stops training at a number of episodes, or after some time.

    Args:
        episodes: Stop when the model has played this many, counting all its calls of `learn`.
        seconds: Stop this long after the start of this call.
        clock: Returns the time in seconds.
    """

    def __init__(
        self, episodes: int | None = None, seconds: float | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        super().__init__()
        self.episodes, self.seconds, self.clock = episodes, seconds, clock

    def on_start(self, model: Progress, total_timesteps: int) -> None:
        self._began = self.clock()
        if self.episodes is not None:
            model.episode_limit = min(model.episode_limit, self.episodes)

    def on_step(self, model: Progress) -> bool:
        return self.seconds is None or self.clock() - self._began < self.seconds


class LogProgress(Totals):
    """Sends the means over the latest episodes to the model's logger, at the `log_interval` of `learn`."""

    def __init__(self, log_interval: int | Literal["auto"] | None) -> None:
        super().__init__()
        self._is_auto = log_interval == "auto"
        self._interval = None if log_interval in (None, "auto") else whole_number("log_interval", log_interval, 1)

    def on_start(self, model: Progress, total_timesteps: int) -> None:
        self._logged, self._episodes = model.steps_trained, model.episodes_trained
        self._is_auto &= model.logger.writes
        if self._is_auto:
            self.every = model.logger.log_every or 10
        elif self._interval and model.rollout_steps:
            self.every = self._interval * model.rollout_steps
        elif model.logger.writes:
            self.every_episodes = self._interval

    def on_step(self, model: Progress) -> None:
        before, self._episodes, each = self._episodes, model.episodes_trained, self.every_episodes
        if self.every or (each and self._episodes // each > before // each):
            self.log(model, show=not self._is_auto)
        if self._is_auto:  # Rows thin out as a run grows, so that it needs no known length and a long one stays small.
            self.every = model.logger.log_every or max(10, 1 << (model.steps_trained // 100).bit_length())

    def log(self, model: Progress, show: bool) -> None:
        """Write a row, unless there has been no step since the last. With `show`, a verbose model prints it now."""
        if model.steps_trained > self._logged:
            row = {"seconds": round(model.seconds_trained, 4), "episodes": model.episodes_trained}
            own = model.statistics() | row
            means = {f"info/{name}" if name in own else name: value for name, value in self.means().items()}
            for name, value in (means | own).items():
                model.logger.record(name, value)
            model.logger.write(model.steps_trained)
            self._logged = model.steps_trained
            self.clear()
        if show:
            model.logger.show()

    def on_end(self, model: Progress) -> None:
        if self._is_auto:
            self.log(model, show=True)


class ProgressBar(Totals):
    """Shows the steps and the latest metrics on standard error, or in a notebook below the cell."""

    def on_start(self, model: Progress, total_timesteps: int) -> None:
        from rich import console, progress, table

        self._bar = progress.Progress(
            progress.TextColumn(type(model).__name__),
            progress.BarColumn(12),
            progress.TextColumn("{task.completed:,} steps"),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False, table_column=table.Column(ratio=1, no_wrap=True)),
            expand=True,
            console=console.Console(stderr=True),
        )
        self._first, self._shown = model.steps_trained, 0.0
        self._task = self._bar.add_task("", total=total_timesteps if total_timesteps < 10**14 else None)
        self._cell: Any = None
        if self._bar.console.is_jupyter:  # Rich's own live display would need ipywidgets.
            self._cell = sys.modules["IPython"].display.display(self._picture(), display_id=True)
        else:
            self._bar.start()

    def _picture(self) -> object:
        return self._bar.make_tasks_table(self._bar.tasks)

    def on_step(self, model: Progress) -> None:
        self._bar.update(self._task, completed=model.steps_trained - self._first)
        if time.monotonic() - self._shown > 0.5:
            if metrics := self.means() | model.statistics():
                self._bar.update(self._task, description="  ".join(map(_brief, metrics.keys(), metrics.values())))
            if self._cell is not None:
                self._cell.update(self._picture())
            self._shown = time.monotonic()
            self.clear()

    def on_end(self, model: Progress) -> None:
        self._shown = 0.0
        self.on_step(model)
        if self._cell is None:
            self._bar.stop()


def _brief(name: str, value: float) -> str:
    return f"{name} {value:,.0f}" if abs(value) >= 100 else f"{name} {value:.3g}"

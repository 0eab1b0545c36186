"""Writes a run's metrics to ``progress.csv``, to TensorBoard and to the screen, as asked."""

import csv
import functools
import glob
import io
import math
import numbers
import time
from pathlib import Path
from typing import Any

from pentathlon.exports import as_text
from pentathlon.extras import needs_extra
from pentathlon.files import PathLike, append_whole, replacing
from pentathlon.options import whole_number


class Logger:
    """Has the `record` and `dump` of Stable-Baselines3's logger, which its callbacks use."""

    def __init__(
        self, log_dir: PathLike | None, tensorboard_log: PathLike | None, log_every: int | None, verbose: int
    ) -> None:
        self.log_every = None if log_every is None else whole_number("log_every", log_every, 1)
        self.verbose = whole_number("verbose", int(verbose) if isinstance(verbose, bool) else verbose, 0)
        self.path = None if log_dir is None else Path(log_dir) / "progress.csv"
        self.name_to_value: dict[str, float] = {}
        self.step = 0
        """The model's `steps_trained`."""
        self._board_root = self._board_folder = None if tensorboard_log is None else Path(tensorboard_log)
        self._shown_at = -math.inf
        self._unshown: dict[str, float] = {}
        if tensorboard_log is not None:
            with needs_extra("deep"):
                from torch.utils.tensorboard import SummaryWriter
            self._new_writer: Any = SummaryWriter

    @functools.cached_property
    def _tensorboard(self) -> Any:
        """Made on first use, as it writes a file at once."""
        return self._new_writer(str(self._board_folder))

    def name_run(self, name: str, is_new: bool) -> None:
        """Write for TensorBoard to the folder ``name_N``: the next N if the run `is_new`, or else the latest."""
        if self._board_root is not None:
            stem = self._board_root / f"{name}_"
            endings = [path.name.removeprefix(stem.name) for path in stem.parent.glob(f"{glob.escape(stem.name)}*")]
            latest = max((int(ending) for ending in endings if ending.isdecimal()), default=0)
            self._board_folder = Path(f"{stem}{latest + is_new}")
            if writer := vars(self).pop("_tensorboard", None):
                writer.close()

    @property
    def writes(self) -> bool:
        return self.path is not None or self._board_root is not None or self.verbose > 0

    def record(self, key: str, value: Any, exclude: object = None) -> None:
        """Keep a number for the next `dump`. Other values are left out."""
        if isinstance(value, numbers.Real):
            key = "info/step" if key == "step" else key  # The log's first column has that name.
            self.name_to_value[key] = int(value) if isinstance(value, numbers.Integral) else float(value)

    def dump(self, step: int = 0) -> None:
        """Write what was recorded. A `step` that restarted with `learn` gives way to the steps trained in all."""
        self.write(max(step, self.step))
        self.show()

    def write(self, step: int) -> None:
        """Write what was recorded as the row of `step`. If `verbose`, the latest values are shown once a second."""
        row, self.name_to_value = self.name_to_value, {}
        if self.path is not None:
            self._append(self.path, {"step": step, **{str(as_text(key)): value for key, value in row.items()}})
        if self._board_root is not None:
            for key, value in row.items():
                self._tensorboard.add_scalar(key, value, step)
            self._tensorboard.flush()
        if self.verbose:
            self._unshown |= {"step": step, **row}
            if time.monotonic() - self._shown_at >= 1:
                self.show()

    def show(self) -> None:
        """Print the latest values that have not been printed yet."""
        if self._unshown:
            width = max(map(len, self._unshown))
            for name, value in self._unshown.items():
                print(f"{name:<{width}}  {value:{',' if isinstance(value, int) else '.4g'}}")
            print(flush=True)
            self._unshown, self._shown_at = {}, time.monotonic()

    @staticmethod
    def _append(path: Path, row: dict[str, float]) -> None:
        columns = columns_of(path)
        if new := [key for key in row if key not in columns]:
            earlier = path.read_bytes().splitlines()[1:] if columns else []
            with replacing(path) as widened:
                widened.write(_line(columns + new).encode())
                widened.writelines(line + b"," * len(new) + b"\r\n" for line in earlier)
        append_whole(path, _line([row.get(key, "") for key in columns + new]))


def columns_of(path: Path) -> list[str]:
    """Of a log that rows are about to be added to. One that a spreadsheet has reshaped is refused."""
    if not path.exists():
        return []
    with path.open(newline="", encoding="utf-8-sig") as file:
        columns = next(csv.reader(file), [])
    if columns[:1] not in ([], ["step"]) or any(name != name.strip() for name in columns):
        raise ValueError(f"{path} no longer starts with its header, as in step,...: restore it, or move it away")
    return columns


def _line(cells: list[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(cells)
    return line.getvalue()

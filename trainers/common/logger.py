"""Writes a run's metrics to ``progress.csv`` and, if asked, to TensorBoard."""

import csv
import functools
import io
import numbers
from pathlib import Path
from typing import Any

from pentathlon.exports import as_text
from pentathlon.extras import needs_extra
from pentathlon.files import PathLike, append_whole, replacing
from pentathlon.options import whole_number


class Logger:
    """Has the `record` and `dump` of Stable-Baselines3's logger, which its callbacks use."""

    def __init__(self, log_dir: PathLike | None, tensorboard_log: PathLike | None, log_every: int | None) -> None:
        self.log_every = None if log_every is None else whole_number("log_every", log_every, 1)
        self.path = None if log_dir is None else Path(log_dir) / "progress.csv"
        self.name_to_value: dict[str, float] = {}
        self._new_writer: Any = None
        if tensorboard_log is not None:
            with needs_extra("deep"):
                from torch.utils.tensorboard import SummaryWriter
            self._new_writer = functools.partial(SummaryWriter, str(tensorboard_log))

    @functools.cached_property
    def _tensorboard(self) -> Any:
        """Made on first use, as it writes a file at once."""
        return self._new_writer()

    @property
    def writes(self) -> bool:
        return self.path is not None or self._new_writer is not None

    def record(self, key: str, value: Any, exclude: object = None) -> None:
        """Keep a number for the next `dump`. Other values are left out."""
        if isinstance(value, numbers.Real):
            key = "info/step" if key == "step" else key  # The log's first column has that name.
            self.name_to_value[key] = int(value) if isinstance(value, numbers.Integral) else float(value)

    def dump(self, step: int = 0) -> None:
        row, self.name_to_value = self.name_to_value, {}
        if self.path is not None:
            self._append(self.path, {"step": step, **{str(as_text(key)): value for key, value in row.items()}})
        if self._new_writer is not None:
            for key, value in row.items():
                self._tensorboard.add_scalar(key, value, step)
            self._tensorboard.flush()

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

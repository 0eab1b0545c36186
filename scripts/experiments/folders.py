"""The folders that commands write to. Each is claimed by one command at a time, and never taken from another."""

import contextlib
import itertools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from pentathlon.files import LOCK_FILE, locked

RUNS = Path("runs")


def default_folder(name: str) -> Path:
    """``runs/<name>``, with a dash for each character that a file system might refuse."""
    return RUNS / re.sub(r"[^\w.-]", "-", name)


def is_empty(folder: Path) -> bool:
    """Whether a folder is missing, or holds nothing but its lock."""
    return not folder.exists() or all(path.name == LOCK_FILE for path in folder.iterdir())


@contextlib.contextmanager
def new_folder(out: Path | None, name: str) -> Iterator[Path]:
    """Claim `out` if it holds nothing yet, or by default a new ``runs/<name>-<n>``. If it stays empty, it goes."""
    made = [
        folder for folder in [*([] if out is None else [out]), *(out or RUNS / name).parents] if not folder.exists()
    ]
    if out is None:
        made.insert(0, out := _make_numbered(default_folder(name)))
    try:
        with locked(out):
            if not is_empty(out):
                raise FileExistsError(f"{out} is not empty: choose another --out, or add --resume to continue a run")
            yield out
    finally:
        for folder in made:
            with contextlib.suppress(OSError):
                folder.rmdir()


def _make_numbered(first: Path) -> Path:
    """Making a folder is atomic, so of two commands that start together only one gets each name."""
    for number in itertools.count(1):
        folder = first.with_name(f"{first.name}-{number}") if number > 1 else first
        folder.parent.mkdir(exist_ok=True)
        with contextlib.suppress(FileExistsError):
            folder.mkdir()
            break
    return folder


def require_new(file: Path, flag: str) -> None:
    """Refuse to write over a file."""
    if file.exists():
        raise FileExistsError(f"{file} exists: choose another {flag}")


def quoted(word: str | Path) -> str:
    """A path or a name as one word of a command for this system's shell."""
    text = os.path.join(os.curdir, word) if str(word).startswith("-") else str(word)
    if os.name != "nt":
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:/\\-]+", text) else f'"{text}"'  # No Windows path holds a quote.

"""Where caches live, and how a file is written without ever being half written."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

PathLike = str | os.PathLike[str]
LOCK_FILE = ".pentathlon.lock"


def cache_folder() -> Path:
    """The folder named by ``PENTATHLON_CACHE``, or else the user's cache. It is safe to delete."""
    return Path(os.environ.get("PENTATHLON_CACHE") or platformdirs.user_cache_path("pentathlon"))


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a file that takes the place of `path` only once it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make `folder` if need be, and keep other commands out of it. The lock dies with its process.

    Raises:
        BlockingIOError: Another command holds the folder.
    """
    import filelock

    folder.mkdir(parents=True, exist_ok=True)
    try:
        held = filelock.FileLock(folder / LOCK_FILE).acquire(blocking=False)
    except filelock.Timeout:
        raise BlockingIOError(f"{folder} is in use by another command: wait for that to end") from None
    with held:
        try:
            yield
        finally:
            with suppress(OSError):  # Windows refuses, and there filelock removes the file itself.
                (folder / LOCK_FILE).unlink()


def write_whole(path: Path, content: str | bytes) -> None:
    """Write `content` to `path`, so that a crash leaves either the old file or the new one."""
    with replacing(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def append_whole(path: Path, text: str) -> None:
    """Add all of `text` to the file at `path` or, if the disk fills up, none of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("ab", buffering=0) as file:
        length, rest = file.tell(), memoryview(text.encode())
        try:
            while rest:
                rest = rest[file.write(rest) :]
        except OSError:
            file.truncate(length)
            raise

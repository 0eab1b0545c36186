"""The checkpoint file: a zip of ``model.json`` and ``.npy`` arrays. Nothing in it is code or a pickle."""

import contextlib
import json
import math
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from pentathlon.files import PathLike, replacing
from pentathlon.kernel import Array

FORMAT = 2
MAX_BYTES = 16 * 2**30
_MANIFEST = "model.json"
_DEFLATE_RATIO = 1032  # The most that DEFLATE can compress.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, LookupError, TypeError)

Arrays = dict[str, Array]


class CheckpointError(ValueError):
    """A file is not a checkpoint that this release can open."""


def zip_path(path: PathLike) -> Path:
    """`path` with ``.zip`` added if it lacks it. A run folder stands for its ``model.zip``."""
    path = Path(path)
    if path.suffix == ".zip":
        return path
    return path / "model.zip" if path.is_dir() else path.with_name(f"{path.name}.zip")


def write(path: PathLike, manifest: Mapping[str, Any], arrays: Arrays) -> None:
    with (
        replacing(zip_path(path)) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, **manifest, "arrays": list(arrays)}, indent=2))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, np.asarray(array, order="C"), (2, 0), allow_pickle=False)


def read(path: PathLike) -> tuple[dict[str, Any], Arrays]:
    with _opened(path) as (archive, manifest):
        names = dict.fromkeys(manifest["arrays"])
        return manifest, {name: _read_array(archive, archive.getinfo(f"{name}.npy")) for name in names}


def read_manifest(path: PathLike) -> dict[str, Any]:
    with _opened(path) as (_, manifest):
        return manifest


@contextlib.contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    path = Path(path) if Path(path).is_file() else zip_path(path)
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive, _checked_manifest(archive, min(MAX_BYTES, path.stat().st_size * _DEFLATE_RATIO))
        except CheckpointError as error:
            raise CheckpointError(f"{path} {error}") from None
        except _DAMAGE as error:
            raise CheckpointError(f"{path} is damaged or is not a checkpoint: {error}") from error


def _checked_manifest(archive: zipfile.ZipFile, most_bytes: int) -> dict[str, Any]:
    if sum(entry.file_size for entry in archive.infolist()) > most_bytes:
        raise CheckpointError(f"claims to hold more than {most_bytes:,} bytes")
    manifest = json.loads(archive.read(_MANIFEST)) if _MANIFEST in archive.namelist() else None
    if not isinstance(manifest, dict) or not isinstance(manifest.get("format"), int):
        raise CheckpointError(f"is not a Pentathlon checkpoint: it has no {_MANIFEST} with a format")
    if manifest["format"] > FORMAT:
        raise CheckpointError(f"has the newer format {manifest['format']}: upgrade Pentathlon to open it")
    return manifest


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    with archive.open(entry) as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_2_0(member)
        if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
            raise CheckpointError(f"is damaged: {entry.filename} claims the wrong shape {shape}")
        if dtype.hasobject:
            raise CheckpointError(f"is damaged: {entry.filename} holds a pickle")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)


def nest(prefix: str, arrays: Mapping[str, Array]) -> Arrays:
    return {f"{prefix}/{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Arrays) -> Arrays:
    """The inverse of `nest`."""
    start = f"{prefix}/"
    return {name.removeprefix(start): array for name, array in arrays.items() if name.startswith(start)}


def _shaped(name: str, saved: Arrays, shape: tuple[int, ...]) -> Array:
    if saved[name].shape != shape:
        raise CheckpointError(f"{name} has shape {saved[name].shape}, where {shape} is needed")
    return saved[name]


def fill(targets: Mapping[str, Array], saved: Arrays) -> None:
    """Copy saved arrays into a model's own, so that kernels only ever meet the shapes that they expect."""
    for name, target in targets.items():
        source = _shaped(name, saved, target.shape)
        for field in target.dtype.names or (...,):
            target[field] = source[field]


def fitted(name: str, saved: Arrays, like: Array) -> Array:
    """A saved array of plain numbers that can take the place of `like`."""
    return np.asarray(_shaped(name, saved, like.shape), like.dtype, order="C")

"""Writing outputs so that a failure leaves nothing half-written, and no one else's file is lost."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

import filelock

PathLike: TypeAlias = str | os.PathLike[str]

_SCRATCH_PREFIX = ".partial-"
_LOCK_FILE = ".keras-spatial.lock"


@contextmanager
def claimed(path: PathLike, wait: bool = False) -> Iterator[Path]:
    """Yield a folder that nothing else can claim until the block ends, or the process dies."""
    folder = Path(path).expanduser().resolve()
    created = folder.relative_to(existing := _nearest_folder(folder))
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK_FILE).acquire(blocking=wait)
    except filelock.Timeout:
        raise FileExistsError(
            f"{path} is already in use: another run is writing there. Choose another folder."
        ) from None
    try:
        with lock:
            yield folder
            for scratch in unfinished(folder):
                shutil.rmtree(scratch)
    finally:
        with suppress(OSError):  # a folder that has something in it stays
            (folder / _LOCK_FILE).unlink(missing_ok=True)
            for empty in [created, *created.parents][:-1]:
                (existing / empty).rmdir()


@contextmanager
def staged_folder(folder: Path, ours: Collection[Path], first: str = "") -> Iterator[Path]:
    """Yield a temporary folder, whose files move into `folder` if the block succeeds.

    Args:
        ours: The files of an earlier output, which are replaced or removed. No other is touched.
        first: The file to move first. Until the rest have followed they are in `unfinished`.
    """
    scratch = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=_nearest_folder(folder)))
    try:
        yield scratch
        files = (file for file in scratch.rglob("*") if file.is_file())
        moves = {folder / file.relative_to(scratch): file for file in files}
        if taken := [str(target) for target in moves if target.exists() and target not in ours]:
            raise FileExistsError(
                f"{', '.join(taken)} would be replaced, and came from no earlier save. Move that "
                "away, or write somewhere else."
            )
        for source in moves.values():
            with source.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name with no content
    except BaseException:
        shutil.rmtree(scratch)
        raise
    for target in sorted(moves, key=lambda target: target.name != first):
        target.parent.mkdir(parents=True, exist_ok=True)
        moves[target].replace(target)
    for stale in set(ours) - set(moves):
        stale.unlink(missing_ok=True)
    shutil.rmtree(scratch)


@contextmanager
def staged_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds."""
    target = as_file(path)
    with staged_folder(target.parent, ours=[target]) as scratch:
        yield scratch / target.name


def as_file(path: PathLike) -> Path:
    """Return the full path of a file to write, or refuse a folder."""
    if (target := Path(path).expanduser().resolve()).is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    return target


def unfinished(folder: Path) -> list[Path]:
    """Return the temporary folders that killed processes left behind."""
    return list(folder.glob(f"{_SCRATCH_PREFIX}*"))


def _nearest_folder(path: Path) -> Path:
    """It is on the file system of `path`, so that moving from one to the other is atomic."""
    existing = next(folder for folder in (path, *path.parents) if folder.exists())
    if not existing.is_dir():
        raise NotADirectoryError(f"{existing} is a file, so nothing can be written inside it.")
    return existing

"""Writing outputs so that a failure leaves nothing half-written."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

_SCRATCH_PREFIX = ".partial-"


@contextmanager
def staged_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path, which becomes `path` if the block succeeds."""
    target = Path(path).expanduser().resolve()
    if target.is_dir():
        raise IsADirectoryError(f"{path} is a folder. Give the name of a file.")
    with _scratch(target.parent) as scratch:
        yield scratch / target.name
        with (scratch / target.name).open("r+b") as file:
            os.fsync(file.fileno())  # or a power cut could leave the new name with no content
        target.parent.mkdir(parents=True, exist_ok=True)
        (scratch / target.name).replace(target)


@contextmanager
def staged_folder(path: PathLike, marker: str) -> Iterator[Path]:
    """Yield a temporary folder, whose contents move to `path` if the block succeeds.

    Other files in `path` stay. A file is overwritten only if `path` has the file `marker`, which
    shows that it holds an earlier output of the same kind.
    """
    target = Path(path).expanduser().resolve()
    if target.is_file():
        raise NotADirectoryError(f"{path} is a file. Give the name of a folder.")
    with _scratch(target) as scratch:
        new = scratch / "new"
        new.mkdir()
        yield new
        if not target.exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            new.rename(target)
            return
        names = sorted((entry.name for entry in new.iterdir()), key=lambda name: name == marker)
        taken = [name for name in names if (target / name).exists()]
        if taken and marker not in taken:
            raise FileExistsError(
                f"{path} already has {', '.join(taken)}, and they are not from an earlier save. "
                "Choose another folder."
            )
        for name in names:
            if (target / name).is_dir():
                (target / name).rename(scratch / f"old-{name}")
            (new / name).replace(target / name)


def remove_unfinished(folder: Path) -> None:
    """Remove what a process that was killed left half-written in a folder."""
    for scratch in folder.glob(f"{_SCRATCH_PREFIX}*"):
        shutil.rmtree(scratch)


@contextmanager
def _scratch(near: Path) -> Iterator[Path]:
    """A temporary folder on the file system of `near`, so that moving out of it is atomic."""
    existing = next(folder for folder in (near, *near.parents) if folder.exists())
    if not existing.is_dir():
        raise NotADirectoryError(f"{existing} is a file, so nothing can be written inside it.")
    with tempfile.TemporaryDirectory(prefix=_SCRATCH_PREFIX, dir=existing) as scratch:
        yield Path(scratch)

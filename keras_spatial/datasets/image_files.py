"""Image files as a model's input."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets.files import find_images, read_each
from keras_spatial.datasets.reader import Reader


class ImageFiles(Reader):
    """Decodes each batch when it is asked for, so that memory stays flat."""

    def __init__(
        self, files: Sequence[Any], prepare: Callable[[Any], np.ndarray], batch_size: int
    ) -> None:
        super().__init__(len(files), batch_size, shuffle=False, seed=0)
        self.files, self.prepare = list(files), prepare

    def inputs_of(self, rows: np.ndarray) -> np.ndarray:
        return np.array([*read_each(self.prepare, [self.files[row] for row in rows], iter)])


def files_in(inputs: Any) -> list[Path] | None:
    """Return a path or a list of them as files, with each folder's images in its place."""
    names = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    if not isinstance(names, list | tuple) or not all(
        isinstance(x, str | os.PathLike) for x in names
    ):
        return None
    if not names:
        raise ValueError("`predict` needs at least one image. Received: an empty list")
    paths = [Path(name).expanduser() for name in names]
    return [file for path in paths for file in (find_images(path) if path.is_dir() else [path])]

"""A folder of pictures as batches for `fit`."""

import math
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial.common import ImageSize, Seed, check_count, check_image_size
from keras_spatial.datasets.images import SUFFIXES, read_image
from keras_spatial.files import PathLike

MAX_FILES = 2_000_000
_UNREADABLE_SUFFIXES = (".heic", ".heif", ".jxl")
_CHUNK = 256


class ImageBatches(keras.utils.PyDataset):
    """Yields uint8 `images`, or `(images, classes)` if there are `labels`.

    Attributes:
        files: The pictures' paths, sorted.
        labels: The names of the class folders, sorted. Empty if there are none.
        images: `(N, H, W, 3)` in the order of `files`, mapped from a temporary file.
        classes: `(N,)` indices into `labels`, or None.
    """

    def __init__(
        self,
        files: list[Path],
        images: np.ndarray,
        class_names: list[str] | None,
        batch_size: int,
        rng: np.random.Generator | None,
    ) -> None:
        super().__init__()
        self.files, self.images, self.batch_size = files, images, batch_size
        self.labels: list[str] = []
        self.classes = None
        if class_names:
            names, self.classes = np.unique(class_names, return_inverse=True)
            self.labels = names.tolist()
        self._rng = rng
        self._order = np.arange(len(files))
        self.on_epoch_end()

    def __len__(self) -> int:
        return math.ceil(len(self.files) / self.batch_size)

    def __getitem__(self, index: int) -> Any:
        start = range(0, len(self.files), self.batch_size)[index]
        rows = self._order[start : start + self.batch_size]
        images = np.asarray(self.images[rows])
        return images if self.classes is None else (images, self.classes[rows].astype("int32"))

    def on_epoch_end(self) -> None:
        if self._rng is not None:
            self._rng.shuffle(self._order)


def read_images(
    path: PathLike,
    image_size: ImageSize = 64,
    *,
    batch_size: int = 32,
    shuffle: bool = True,
    seed: Seed = 0,
    background: str = "white",
    progress: Callable[[range], Iterable[int]] = iter,
) -> ImageBatches:
    """Read every picture in a folder and below it, scaled and cropped to `image_size`.

    All are decoded now, so a broken file is named before training starts. The small copies go to
    a temporary file, so that memory stays flat and epochs decode nothing. If every picture is in a
    subfolder, the subfolders' names are the classes. Hidden files and folders are passed over.

    Args:
        path: The folder.
        image_size: One number, or `(height, width)`.
        batch_size: Pictures per batch. The last batch may be shorter.
        shuffle: Whether each epoch has a new order. If False it is that of `.files`.
        seed: Of the order.
        background: The colour behind transparent parts.
        progress: Wraps the loop over the files, as `rich.progress.track` or `tqdm` would.
    """
    folder = Path(path).expanduser()
    size, batch_size = check_image_size(image_size), check_count("batch_size", batch_size)
    files = _find_pictures(folder)
    images = _decode_all(files, size, background, progress)
    parts = [file.relative_to(folder).parts for file in files]
    class_names = [part[0] for part in parts] if min(map(len, parts)) > 1 else None
    rng = np.random.default_rng(seed) if shuffle else None
    return ImageBatches(files, images, class_names, batch_size, rng)


def _find_pictures(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise NotADirectoryError(f"{folder} is not a folder. Give a folder of pictures.")
    files = []
    for file in _visible_files(folder, ancestors=set()):
        if file.suffix.lower() in _UNREADABLE_SUFFIXES:
            raise ValueError(f"{file} is in a format that cannot be read. Save it as JPEG or PNG.")
        if file.suffix.lower() in SUFFIXES:
            files.append(file)
        if len(files) > MAX_FILES:
            raise ValueError(f"{folder} has more than the limit of {MAX_FILES:,} pictures.")
    if not files:
        raise ValueError(f"{folder} has no pictures. Their names end in {', '.join(SUFFIXES)}.")
    return files


def _visible_files(folder: Path, ancestors: set[Path]) -> Iterator[Path]:
    """Follows links, as long as they do not lead in a circle."""
    real = folder.resolve()
    if real in ancestors:
        return
    for entry in sorted(folder.iterdir()):
        if not entry.name.startswith("."):
            yield from _visible_files(entry, ancestors | {real}) if entry.is_dir() else [entry]


def _decode_all(
    files: list[Path],
    size: tuple[int, int],
    background: str,
    progress: Callable[[range], Iterable[int]],
) -> np.ndarray:
    shape = (len(files), *size, 3)
    if math.prod(shape) > shutil.disk_usage(tempfile.gettempdir()).free:
        raise OSError(
            f"{len(files):,} pictures of {size} need {math.prod(shape):,} bytes in "
            f"{tempfile.gettempdir()}, which has less. Set TMPDIR, or use a smaller `image_size`."
        )

    def decode(file: Path) -> np.ndarray | str:
        try:
            return read_image(file, size, crop=True, background=background)
        except (OSError, ValueError) as error:
            return str(error)

    problems = []
    with tempfile.TemporaryFile() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        for start in progress(range(0, len(files), _CHUNK)):
            for result in pool.map(decode, files[start : start + _CHUNK]):
                if isinstance(result, str):
                    problems.append(result)
                else:
                    cache.write(result.tobytes())
        if problems:
            listed = "".join(f"\n  {problem}" for problem in problems[:10])
            raise ValueError(f"Mend or remove {len(problems)} of {len(files)} pictures:{listed}")
        cache.flush()
        return np.memmap(cache, "uint8", "r", shape=shape)

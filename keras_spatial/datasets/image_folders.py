"""A folder of pictures as batches for `fit`."""

import functools
import json
import math
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.common import ImageSize, Seed, check_count, check_image_size
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.files import Progress, find_pictures, read_each
from keras_spatial.datasets.images import read_image
from keras_spatial.files import PathLike

CLASSES_FILE = ".classes.json"
"""Names, in order, for class folders that are numbered: not every name suits a folder."""


class ImageBatches(ArrayBatches):
    """Yields uint8 `images`, or `(images, classes)` if there are `labels`.

    Attributes:
        files: The pictures' paths, sorted.
        labels: The names of the class folders, sorted. Empty if there are none.
    """

    def __init__(
        self, files: list[Path], images: np.ndarray, class_names: list[str], **order: Any
    ) -> None:
        names, classes = np.unique(class_names, return_inverse=True)
        targets = classes.astype("int32") if class_names else None
        super().__init__(images, targets, names.tolist(), **order)
        self.files = files

    @property
    def images(self) -> np.ndarray:
        """`(N, H, W, 3)` in the order of `files`, mapped from a temporary file."""
        return self.inputs

    @property
    def classes(self) -> Any:
        """`(N,)` indices into `labels`, or None."""
        return self.targets

    @property
    def image_size(self) -> tuple[int, ...]:
        return self.images.shape[1:3]


def read_images(
    path: PathLike,
    image_size: ImageSize = 64,
    *,
    batch_size: int = 32,
    shuffle: bool = True,
    seed: Seed = 0,
    background: str = "white",
    progress: Progress = iter,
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
    files = find_pictures(folder)
    images = decode_all(files, size, progress, crop=True, background=background)
    parts = [file.relative_to(folder).parts for file in files]
    class_names = [part[0] for part in parts] if min(map(len, parts)) > 1 else []
    order = {"batch_size": batch_size, "shuffle": shuffle, "seed": seed}
    if not (class_names and (folder / CLASSES_FILE).exists()):
        return ImageBatches(files, images, class_names, **order)
    labels = json.loads((folder / CLASSES_FILE).read_bytes())
    class_names = [labels[int(number)] for number in class_names]
    return ImageBatches(files, images, class_names, **order).relabelled(labels)


def decode_all(
    files: list[Path], size: tuple[int, int], progress: Progress, **options: Any
) -> np.ndarray:
    """Return the pictures, mapped from a temporary file. `options` are those of `read_image`."""
    shape = (len(files), *size, 3)
    if math.prod(shape) > shutil.disk_usage(tempfile.gettempdir()).free:
        raise OSError(
            f"{len(files):,} pictures of {size} need {math.prod(shape):,} bytes in "
            f"{tempfile.gettempdir()}, which has less. Set TMPDIR, or use a smaller `image_size`."
        )

    decode = functools.partial(read_image, image_size=size, **options)
    with tempfile.TemporaryFile() as cache:
        for image in read_each(decode, files, progress):
            cache.write(image.tobytes())
        cache.flush()
        return np.memmap(cache, "uint8", "r", shape=shape)

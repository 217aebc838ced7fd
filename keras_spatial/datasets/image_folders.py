"""A folder of images as batches for `fit`."""

import functools
import math
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.common import ImageSize, Seed, check_count, check_image_size
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.augmentation import Augmentation
from keras_spatial.datasets.files import Progress, read_each
from keras_spatial.datasets.image_sets import ImageSet
from keras_spatial.datasets.images import read_image
from keras_spatial.files import PathLike

_NONE = Augmentation()


class ImageBatches(ArrayBatches):
    """Yields uint8 `images`, or `(images, classes)` if there are `labels`.

    Attributes:
        files: The images' paths, sorted.
        labels: The class folders of all splits, sorted. Empty if these images have no classes.
        notes: What the reader left out.
    """

    def __init__(
        self,
        files: list[Path],
        images: np.ndarray,
        classes: np.ndarray | None,
        labels: Sequence[str],
        notes: Sequence[str] = (),
        augmentation: Augmentation = _NONE,
        **order: Any,
    ) -> None:
        super().__init__(images, classes, [] if classes is None else labels, **order)
        self.files, self.notes, self.augmentation = files, list(notes), augmentation

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        images = self.augmentation.apply(self.inputs_of(rows), rng)
        return images if self.classes is None else (images, self.classes[rows])

    def view(self, row: int, view: int) -> Any:
        return super().view(row, view) if view else self.examples(np.array([row]))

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
    split: str | None = None,
    images_only: bool = False,
    batch_size: int = 32,
    shuffle: bool = True,
    flip: bool | str = False,
    scale: Sequence[float] | None = None,
    seed: Seed = 0,
    background: str = "white",
    progress: Progress = iter,
) -> ImageBatches:
    """Read the images in a folder and below it, scaled and cropped to `image_size`.

    Subfolders are splits or classes. All images are decoded now, so a broken file is named before
    training starts. The small copies go to a temporary file, so that memory stays flat and epochs
    decode nothing. What was left out is a warning, and stays in `.notes`.

    Args:
        path: The folder.
        image_size: One number, or `(height, width)`.
        split: `"train"`, `"val"`, `"trainval"`, `"test"` or `"all"`. Defaults to `"train"`, which
            in a folder with no splits is everything.
        images_only: Give no classes, and so keep the images that are in no class folder.
        batch_size: Images per batch. The last batch may be shorter.
        shuffle: Whether each epoch has a new order. If False it is that of `.files`.
        flip: True mirrors half of the images in `fit`. `"both"` also turns half upside down.
        scale: `(least, most)`, such as `(0.8, 1.25)`: zooms each image and moves it at random.
        seed: Of the order and the augmentation.
        background: The colour behind transparent parts.
        progress: Wraps the loop over the files, as `rich.progress.track` or `tqdm` would.

    Returns:
        Batches for `fit`, with `.labels`, `.files`, `.images`, `.classes` and `.notes`.

    >>> from PIL import Image
    >>> for folder in ("train/cat", "train/dog", "val/dog"):
    ...     Path("pets", folder).mkdir(parents=True, exist_ok=True)
    ...     Image.effect_noise((40, 30), 50).save(f"pets/{folder}/1.png")
    >>> data = read_images("pets", 16, split="val")
    >>> data.labels, data.classes.tolist(), data.images.shape
    (['cat', 'dog'], [1], (1, 16, 16, 3))
    """
    size, batch_size = check_image_size(image_size), check_count("batch_size", batch_size)
    varied, data = Augmentation(flip, scale), ImageSet(path, images_only)
    files = data.files(split)
    images = decode_all(files, size, progress, crop=True, background=background)
    data.notes.warn()
    order = {"batch_size": batch_size, "shuffle": shuffle, "seed": seed}
    classes = data.classes(files)
    return ImageBatches(files, images, classes, data.labels, data.notes.lines(), varied, **order)


def decode_all(
    files: list[Path], size: tuple[int, int], progress: Progress, **options: Any
) -> np.ndarray:
    """Return the images, mapped from a temporary file. `options` are those of `read_image`."""
    shape = (len(files), *size, 3)
    if math.prod(shape) > shutil.disk_usage(tempfile.gettempdir()).free:
        raise OSError(
            f"{len(files):,} images of {size} need {math.prod(shape):,} bytes in "
            f"{tempfile.gettempdir()}, which has less. Set TMPDIR, or use a smaller `image_size`."
        )

    decode = functools.partial(read_image, image_size=size, **options)
    with tempfile.TemporaryFile() as cache:
        for image in read_each(decode, files, progress):
            cache.write(image.tobytes())
        cache.flush()
        return np.memmap(cache, "uint8", "r", shape=shape)

"""What the tasks of whole images share: folders and files, cropped to the model's size."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich import filesize

from keras_spatial.common import check_image_size
from keras_spatial.datasets.augmentation import Augmentation
from keras_spatial.datasets.image_files import ImageFiles, files_in
from keras_spatial.datasets.image_folders import ImageBatches, decode_all
from keras_spatial.datasets.image_sets import ImageSet
from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.reader import Reader
from keras_spatial.plots.figures import MAX_PANELS
from keras_spatial.tasks.checks import check_batch, photos_in
from keras_spatial.tasks.results import Scores
from keras_spatial.tasks.splitting import print_notes, split_for_training, split_to_score
from keras_spatial.tasks.task import Task, TrainingData
from keras_spatial.training import Settings
from keras_spatial.training.feature_cache import CachedBatches
from keras_spatial.training.progress import ProgressBar, console, track

_MOST_VIEWS = 8


class ImageTask(Task):
    """Learns from images alone, unless a subclass opens folders with their classes.

    Attributes:
        scale: How far training zooms its images, as in `read_images`.
    """

    scale: tuple[float, float] | None = None
    fitting: str | None = "crop"

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        size = check_image_size(image_size or model.image_size)
        if images := files_in(x) or ((image_size or model.fits_images) and photos_in(x, size)):
            return self.reader(images, size, batch_size)
        return super().prepare(model, x, batch_size)

    def reader(self, files: list[Any], size: tuple[int, int], batch_size: int) -> Reader:
        return ImageFiles(files, partial(read_image, image_size=size, crop=True), batch_size)

    def check_inputs(self, inputs: Any) -> None:
        check_batch(inputs)

    def open(self, path: Path) -> ImageSet:
        return ImageSet(path, images_only=True)

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        data, size = self.open(path), settings.image_size or model.image_size
        parts = split_for_training(data, data.files, Path)
        training, validation = (_decoded(data, files, size) for files in parts)
        training.augmentation = Augmentation(settings.flip or False, self.scale)
        return TrainingData(training, validation, {"image_size": list(size)})

    def read_split(self, model: Any, path: Path, split: str | None) -> ImageBatches:
        data = self.open(path)
        files = data.files(split_to_score(data, split))
        print_notes(data.notes.lines())
        return _decoded(data, files, model.image_size)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        return evaluated(model, self.read_split(model, path, split))


def evaluated(model: Any, data: Reader) -> Scores:
    with ProgressBar("Scoring") as bar:
        return Scores(
            model.evaluate(data, verbose=0, return_dict=True, callbacks=[bar]), data.count
        )


def with_cache(model: Any, data: TrainingData, images: int) -> TrainingData:
    """Return the data as a frozen backbone's features, or as it is for any other model.

    Args:
        images: A smaller set gets augmented views, until the cache has about this many.
    """
    if not hasattr(model, "cached") or model.backbone.trainable_weights:
        return data
    views = int(np.clip(round(images / data.training.count), 1, _MOST_VIEWS))
    training, validation = (
        x if isinstance(x, CachedBatches) else model.cached(x, count, track)
        for x, count in [(data.training, views), (data.validation, 1)]
    )
    size = filesize.decimal(training.nbytes + validation.nbytes)
    console.print(f"The backbone's features take {size} in {training.cache.folder}.")
    return replace(data, training=training, validation=validation)


def names_of(images: Any) -> list[str]:
    """Return a reader's files, or numbers for a batch of arrays."""
    items = enumerate(getattr(images, "files", images), 1)
    return [str(x) if isinstance(x, Path) else f"image {number}" for number, x in items]


def pixels_of(images: Any) -> np.ndarray:
    """Return a reader's images, or arrays as they are, to be drawn."""
    if not isinstance(images, Reader):
        return np.asarray(images)
    return images.inputs_of(images.rows[: MAX_PANELS + 1])  # enough for a figure to refuse


def _decoded(data: ImageSet, files: list[Path], size: tuple[int, int]) -> ImageBatches:
    images = decode_all(files, size, track, crop=True)
    return ImageBatches(files, images, data.classes(files), data.labels, shuffle=False)

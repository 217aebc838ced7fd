"""Callbacks for `fit`."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import plots
from keras_spatial.common import check_count
from keras_spatial.datasets.boxes.batches import BoxBatches
from keras_spatial.datasets.boxes.scores import score_detections
from keras_spatial.datasets.boxes.targets import check_boxes, with_labels
from keras_spatial.files import PathLike

__all__ = ["MeanAveragePrecision", "SampleGrid", "score_detector"]


class SampleGrid(keras.callbacks.Callback):
    """Saves a generative model's samples as `folder/epoch_0001.png` and so on.

    The latents are the same each time, so the images show what training changed.

    Args:
        folder: Where to write.
        count: Samples per image.
        every: Epochs between images.
        seed: Of the latents.
    """

    def __init__(self, folder: PathLike, count: int = 32, every: int = 1, seed: int = 0) -> None:
        super().__init__()
        self.folder = Path(folder)
        self.count = check_count("count", count)
        self.every = check_count("every", every)
        self.seed = seed

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        if (epoch + 1) % self.every == 0:
            grid = plots.image_grid(self.model.sample(self.count, self.seed))
            plots.save(grid, self.folder / f"epoch_{epoch + 1:04d}.png")


class MeanAveragePrecision(keras.callbacks.Callback):
    """Adds a detector's `val_map`, `val_map50`, `val_map75` and `val_mean_iou` to the logs.

    Put it before any callback that monitors one of them.

    Args:
        data: What `read_boxes` returns, or `(images, targets)`.
        every: Epochs between scores. The last epoch is always scored.
    """

    def __init__(self, data: Any, every: int = 1) -> None:
        super().__init__()
        if not isinstance(_uncached(data), BoxBatches | tuple):
            raise TypeError(
                f"`data` must be from `read_boxes`, or (images, targets). Received: {data!r}"
            )
        self.data = data
        self.every = check_count("every", every)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if (epoch + 1) % self.every == 0 or epoch + 1 == self.params["epochs"]:
            scores = score_detector(self.model, self.data)
            logs.update({f"val_{name}": value for name, value in scores.items()})


def score_detector(model: keras.Model, data: Any) -> dict[str, float]:
    """Return `datasets.score_detections` for a reader's images, or for `(images, targets)`.

    A reader's images are scored in their own pixels, with no augmentation.
    """
    if not isinstance(reader := _uncached(data), BoxBatches):
        images, targets = data
        check_boxes(targets, len(images), len(model.labels), np.shape(images)[1:3])
        return score_detections(with_labels(targets), model.predict(images, verbose=0))
    found = model.predict(data, verbose=0)
    return score_detections(reader.relabelled(model.labels).targets(), found)


def _uncached(data: Any) -> Any:
    return getattr(data, "reader", data)

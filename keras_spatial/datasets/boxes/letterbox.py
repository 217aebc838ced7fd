"""Fitting images into one size, and taking their boxes there and back."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from keras_spatial.datasets.files import read_each
from keras_spatial.datasets.images import open_image
from keras_spatial.datasets.reader import Reader
from keras_spatial.files import PathLike


def letterbox(
    file: PathLike, size: tuple[int, int], zoom: float = 1.0, position: Sequence[float] = (0, 0)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scale an image to fit `size`, and fill what is left with its median colour.

    Args:
        zoom: Scales it further. What then leaves the frame is cut off.
        position: `(x, y)`, from 0 for the top left of the frame to 1 for the bottom right.

    Returns:
        The pixels; a `(2, 4)` scale and shift, which take a box from the image into them; and
        the image's own `(width, height)`.
    """
    image, original = open_image(file, math.ceil(min(size) * zoom))
    frame = np.array(size[::-1])
    scaled = np.maximum(np.rint(np.multiply(original, zoom * min(frame / original))), 1).astype(int)
    corner = np.rint((frame - scaled) * position).astype(int)
    image = image.resize(scaled.tolist(), Image.Resampling.BILINEAR)
    if (scaled != frame).any():
        fill = np.median(np.asarray(image.resize((8, 8), Image.Resampling.NEAREST)), axis=(0, 1))
        canvas = Image.new("RGB", size[::-1], tuple(fill.astype(int).tolist()))
        canvas.paste(image, tuple(corner.tolist()))
        image = canvas
    return np.asarray(image), np.tile([scaled / original, corner], 2), np.array(original)


class Letterboxed(Reader):
    """Image files for a detector, whose boxes come back in each image's own pixels."""

    def __init__(
        self,
        files: Sequence[Path],
        image_size: tuple[int, int],
        batch_size: int,
        shuffle: bool = False,
        seed: int = 0,
    ) -> None:
        super().__init__(len(files), batch_size, shuffle, seed)
        self.files, self.image_size = list(files), image_size
        self._transforms, self._sizes = np.ones((len(files), 2, 4)), np.ones((len(files), 2))

    def inputs_of(self, rows: np.ndarray) -> np.ndarray:
        read = read_each(lambda row: letterbox(self.files[row], self.image_size), [*rows], iter)
        images, self._transforms[rows], self._sizes[rows] = map(np.stack, zip(*read, strict=True))
        return images

    def in_order(self, outputs: dict[str, np.ndarray], rows: np.ndarray) -> dict[str, np.ndarray]:
        found, rows = super().in_order(outputs, rows), np.unique(rows)
        scale, shift = self._transforms[rows].swapaxes(0, 1)[:, :, None]
        boxes = ((found["boxes"] - shift) / scale).clip(0, np.tile(self._sizes[rows, None], 2))
        return _without_flat_boxes({**found, "boxes": boxes.astype("float32")})


def _without_flat_boxes(found: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A box that lay wholly on the filling has no area left."""
    real = (found["labels"] >= 0) & (found["boxes"][..., 2:] > found["boxes"][..., :2]).all(-1)
    order = np.arange(len(real))[:, None], np.argsort(~real, axis=1, kind="stable")
    kept = {key: found[key][order] for key in ("boxes", "labels", "confidence")}
    for values in kept.values():
        values[~real[order]] = -1
    return {**kept, "num_detections": real.sum(axis=1, dtype="int32")}

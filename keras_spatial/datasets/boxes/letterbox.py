"""Fitting pictures into one size, and taking their boxes there and back."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from PIL import Image

from keras_spatial.datasets.images import open_picture
from keras_spatial.files import PathLike

_FILES_PER_CALL = 256


def letterbox(
    file: PathLike, size: tuple[int, int], zoom: float = 1.0, place: Sequence[float] = (0, 0)
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scale a picture to fit `size`, and fill what is left with its median colour.

    Args:
        zoom: Scales it further. What then leaves the frame is cut off.
        place: `(x, y)`, from 0 for the top left of the frame to 1 for the bottom right.

    Returns:
        The pixels; a `(2, 4)` scale and shift, which take a box from the picture into them; and
        the picture's own frame as a box.
    """
    picture, original = open_picture(file, math.ceil(min(size) * zoom))
    frame = np.array(size[::-1])
    scaled = np.maximum(np.rint(np.multiply(original, zoom * min(frame / original))), 1).astype(int)
    corner = np.rint((frame - scaled) * place).astype(int)
    picture = picture.resize(scaled.tolist(), Image.Resampling.BILINEAR)
    if (scaled != frame).any():
        fill = np.median(np.asarray(picture.resize((8, 8), Image.Resampling.NEAREST)), axis=(0, 1))
        canvas = Image.new("RGB", size[::-1], tuple(fill.astype(int).tolist()))
        canvas.paste(picture, tuple(corner.tolist()))
        picture = canvas
    return np.asarray(picture), np.tile([scaled / original, corner], 2), np.array([0, 0, *original])


def predict_files(
    model: keras.Model, files: Sequence[PathLike], size: tuple[int, int], *args: Any, **kwargs: Any
) -> dict[str, np.ndarray]:
    """Return a detector's predictions in each picture's own pixels."""
    if not files:
        raise ValueError("`predict` needs at least one picture. Received: an empty list")
    parts = []
    for start in range(0, len(files), _FILES_PER_CALL):
        read = [letterbox(file, size) for file in files[start : start + _FILES_PER_CALL]]
        images, transforms, frames = map(np.stack, zip(*read, strict=True))
        found = model.predict(images, *args, **kwargs)
        boxes = ((found["boxes"] - transforms[:, 1:]) / transforms[:, :1]).astype("float32")
        found["boxes"] = boxes.clip(0, np.tile(frames[:, None, 2:], 2), dtype="float32")
        parts.append(_without_flat_boxes(found))
    return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}


def _without_flat_boxes(found: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A box that lay wholly on the filling has no area left."""
    real = (found["labels"] >= 0) & (found["boxes"][..., 2:] > found["boxes"][..., :2]).all(-1)
    order = np.arange(len(real))[:, None], np.argsort(~real, axis=1, kind="stable")
    kept = {key: found[key][order] for key in ("boxes", "labels", "confidence")}
    for values in kept.values():
        values[~real[order]] = -1
    return {**kept, "num_detections": real.sum(axis=1, dtype="int32")}

"""MNIST digits scattered on a canvas, with their boxes (Liu et al., arXiv:1807.03247)."""

from collections.abc import Callable

import numpy as np
from PIL import Image

from keras_spatial.common import (
    ImageSize,
    Seed,
    check_choice,
    check_count,
    check_image_count,
    check_image_size,
)
from keras_spatial.datasets.public import MNIST
from keras_spatial.files import PathLike

INK = 64
"""A box is the tight one around the pixels that are at least this bright."""

SIDES = (15, 25)
_SPLITS = {"train": slice(0, 55_000), "validation": slice(55_000, None), "test": slice(None)}
_TRIES = 40

Resize = Callable[[np.ndarray, int, np.random.Generator], np.ndarray]
Scattered = tuple[np.ndarray, dict[str, np.ndarray]]


def bilinear(digit: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    return np.asarray(Image.fromarray(digit).resize((side, side), Image.Resampling.BILINEAR))


def scattered_mnist(
    count: int = 10_000,
    split: str = "train",
    *,
    seed: Seed = 0,
    image_size: ImageSize = 64,
    min_digits: int = 1,
    max_digits: int = 5,
    resize: Resize = bilinear,
    path: PathLike | None = None,
) -> Scattered:
    """Return uint8 RGB images, and `{"boxes", "labels"}` padded with -1, ready for `fit`.

    Each 28×28 digit is resized to 15-25 pixels. Boxes lie within the canvas and do not touch. A
    digit for which no room is found is left out.

    Args:
        count: How many images.
        split: Whose digits: `"train"` (MNIST's first 55,000), `"validation"` (its other 5,000) or
            `"test"` (its 10,000 test digits).
        seed: The same one gives the same images.
        image_size: One number, or `(height, width)`.
        min_digits, max_digits: Each image tries a number of digits from this range.
        resize: Takes a digit, a side and a generator, and returns the digit at that side.
        path: An `mnist.npz` as Keras downloads it. Defaults to the one in `$KERAS_SPATIAL_DATA`,
            or else to the download.
    """
    rows = _SPLITS[check_choice("split", split, _SPLITS)]
    digits, classes = MNIST.load(path)[split == "test"]
    per_image = check_count("min_digits", min_digits, 0), check_count("max_digits", max_digits)
    if min_digits > max_digits:
        raise ValueError(f"`min_digits` must not be above `max_digits`. Received: {per_image}")
    rng = np.random.default_rng(seed)
    return scatter(digits[rows], classes[rows], count, rng, image_size, per_image, resize)


def scatter(
    digits: np.ndarray,
    classes: np.ndarray,
    count: int,
    rng: np.random.Generator,
    image_size: ImageSize = 64,
    per_image: tuple[int, int] = (1, 5),
    resize: Resize = bilinear,
) -> Scattered:
    """Do what `scattered_mnist` does with any `(N, 28, 28)` uint8 images."""
    height, width = check_image_size(image_size)
    if min(height, width) < SIDES[1]:
        raise ValueError(f"`image_size` must be at least {SIDES[1]}. Received: {image_size}")
    margin = SIDES[1]  # a digit's faint edge may hang over the frame
    images = np.empty((check_image_count("count", count), height, width, 3), "uint8")
    boxes = np.full((count, per_image[1], 4), -1, "float32")
    labels = np.full((count, per_image[1]), -1, "int32")
    for row in range(count):
        canvas = np.zeros((height + 2 * margin, width + 2 * margin), "uint8")
        placed: list[tuple[int, int, int, int]] = []
        for index in rng.integers(len(digits), size=rng.integers(per_image[0], per_image[1] + 1)):
            digit = resize(digits[index], int(rng.integers(SIDES[0], SIDES[1] + 1)), rng)
            ys, xs = (np.flatnonzero(digit.max(axis=axis) >= INK).tolist() for axis in (1, 0))
            size = (xs[-1] + 1 - xs[0], ys[-1] + 1 - ys[0]) if xs else None
            if box := size and _find_room(size, (width, height), placed, rng):
                top, left = margin + box[1] - ys[0], margin + box[0] - xs[0]
                patch = canvas[top : top + len(digit), left : left + len(digit)]
                np.maximum(patch, digit, out=patch)
                boxes[row, len(placed)], labels[row, len(placed)] = box, classes[index]
                placed.append(box)
        for channel in range(3):  # several times faster than broadcasting
            images[row, ..., channel] = canvas[margin:-margin, margin:-margin]
    return images, {"boxes": boxes, "labels": labels}


def _find_room(
    size: tuple[int, int],
    frame: tuple[int, int],
    placed: list[tuple[int, int, int, int]],
    rng: np.random.Generator,
) -> tuple[int, int, int, int] | None:
    for _ in range(_TRIES):
        x, y = (
            int(rng.random() * (whole - part + 1)) for whole, part in zip(frame, size, strict=True)
        )
        right, bottom = x + size[0], y + size[1]
        if all(right < a or c < x or bottom < b or d < y for a, b, c, d in placed):
            return x, y, right, bottom
    return None

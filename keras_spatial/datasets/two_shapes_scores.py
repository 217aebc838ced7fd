"""How closely generated images follow `two_shapes`."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, stats

from keras_spatial.datasets.two_shapes_scenes import CHANNELS, SIZE, WIDTH, two_shapes

_SIDES = range(7, 14)
_GRID = 7


@dataclass(frozen=True)
class Shapes:
    """What is in the valid images, with the red shape before the blue one.

    Attributes:
        valid: `(N,)`, whether an image has no green, and one blob of each colour that is 7-13
            pixels on each side.
        centres: `(valid, 2, 2)` as `(x, y)`.
        corners: `(valid, 2)`, how many of the four corners of its box a blob fills.
    """

    valid: np.ndarray
    centres: np.ndarray
    corners: np.ndarray

    def distances(self) -> np.ndarray:
        return np.linalg.norm(self.centres[:, 0] - self.centres[:, 1], axis=-1)


def find_shapes(images: np.ndarray) -> Shapes:
    """Measure images like those of `two_shapes`. A pixel has a colour if that channel is above 127.

    Returns:
        Which images are `valid`, and for those the red and the blue shape's `centres` as `(x, y)`.
    """
    valid, found = np.zeros(len(images), bool), []
    for index, lit in enumerate(np.asarray(images) > 127):
        blobs = [_only_blob(lit[..., channel]) for channel in CHANNELS.values()]
        if all(blobs) and not lit[..., 1].any():
            valid[index] = True
            found.append(blobs)
    table = np.array(found).reshape(-1, 2, 3)
    return Shapes(valid, table[..., :2], table[..., 2])


def score_shapes(images: np.ndarray) -> dict[str, float]:
    """Score generated images. Real ones get 1, 49, 49, about 0, 0.5 and 0.5.

    `distance_ks` is the Kolmogorov-Smirnov statistic of the distance between the two shapes,
    against real images. Squares fill all four corners of their box and circles none.
    """
    shapes = find_shapes(images)
    real = find_shapes(two_shapes(10_000, seed=[2, 0, 2]))
    # The grid covers the positions that a centre can have.
    cells = (shapes.centres - (WIDTH / 2 - 1)) // ((SIZE - WIDTH + 1) / _GRID)
    cells = cells.clip(0, _GRID - 1)
    gap = stats.ks_2samp(shapes.distances(), real.distances()).statistic if cells.size else 1
    return {
        "valid": float(shapes.valid.mean()),
        **{f"{name}_cells": len(np.unique(cells[:, i], axis=0)) for i, name in enumerate(CHANNELS)},
        "distance_ks": float(gap),
        "squares": float((shapes.corners == 4).sum() / (2 * len(images))),
        "circles": float((shapes.corners == 0).sum() / (2 * len(images))),
    }


def _only_blob(lit: np.ndarray) -> tuple[float, float, int] | None:
    numbered, count = ndimage.label(lit)
    if count != 1:
        return None
    rows, columns = ndimage.find_objects(numbered)[0]
    box = lit[rows, columns]
    if any(side not in _SIDES for side in box.shape):
        return None
    x, y = ((span.start + span.stop - 1) / 2 for span in (columns, rows))
    return x, y, box[[0, 0, -1, -1], [0, -1, 0, -1]].sum()

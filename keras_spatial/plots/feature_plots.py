"""Puzzles, and what a backbone's features respond to."""

import math
from collections.abc import Sequence

import numpy as np

from keras_spatial.plots.figures import Figure
from keras_spatial.plots.image_plots import image_grid


def patches(groups: np.ndarray, titles: Sequence[str] = (), columns: int = 4) -> Figure:
    """Show each of `(N, count, h, w, 3)` groups as a square, such as tiles or `top_patches`."""
    count = np.shape(groups)[1]
    side = math.ceil(math.sqrt(count))
    margins = [(0, 0), (0, side * side - count), (1, 1), (1, 1), (0, 0)]
    framed = np.pad(groups, margins, constant_values=255)
    rows = framed.reshape(-1, side, side, *framed.shape[2:]).swapaxes(2, 3)
    squares = rows.reshape(len(framed), side * framed.shape[2], -1, 3)
    return image_grid(squares, columns, titles=titles, inches=2.2)


def neighbours(
    images: np.ndarray,
    found: np.ndarray,
    queries: Sequence[int],
    classes: Sequence[int] | None = None,
) -> Figure:
    """Show a row for each query: the image, and then its neighbours.

    Args:
        images: `(N, H, W, 3)` in 0-255.
        found: From `models.nearest_neighbours`, on these images' features.
        queries: The indices of the images to show.
        classes: If given, each neighbour says whether it has its query's class.
    """
    rows = np.column_stack([queries, found[list(queries)]])
    titles = np.full(rows.shape, "", object)
    if classes is not None:
        kinds = np.asarray(classes)[rows]
        titles[:] = np.where(kinds == kinds[:, :1], "same class", "")
    titles[:, 0] = "query"
    return image_grid(images[rows.ravel()], rows.shape[1], titles=titles.ravel().tolist())

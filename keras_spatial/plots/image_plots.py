"""Images and maps, side by side."""

from collections.abc import Mapping, Sequence

import numpy as np

from keras_spatial.plots.figures import Figure, panels


def image_grid(
    images: np.ndarray,
    columns: int = 8,
    row_titles: Sequence[str] = (),
    titles: Sequence[str] = (),
    inches: float = 1.3,
) -> Figure:
    """Show `(N, H, W, 3)` images in 0-255, each `inches` wide, in rows of `columns`."""
    height, width = np.shape(images)[1:3]
    figure, axes = panels(len(images), columns, size=(inches, inches * min(height / width, 4)))
    for image, ax in zip(images, axes, strict=True):
        ax.imshow(np.asarray(image).clip(0, 255).astype("uint8"), interpolation="nearest")
    for title, ax in zip(row_titles, axes[::columns], strict=False):
        ax.set_ylabel(title, parse_math=False)
    for title, ax in zip(titles, axes, strict=False):
        ax.set_title(title, fontsize=8, parse_math=False)
    return figure


def pairs(before: np.ndarray, after: np.ndarray, titles: Sequence[str] = ()) -> Figure:
    """Show each image beside what a model made of it, under two `titles`."""
    both = np.array([image for pair in zip(before, after, strict=False) for image in pair])
    return image_grid(both, 4, titles=[*titles] * len(before), inches=2)


def maps(
    values: Sequence[np.ndarray], titles: Sequence[str], columns: int = 4, largest: float = 1.0
) -> Figure:
    """Show `(H, W)` maps on one scale, from 0 (dark) to `largest` (bright). NaN is blank."""
    figure, axes = panels(len(values), columns, size=(2.7, 3.1), ticks=True)
    for value, title, ax in zip(values, titles, axes, strict=True):
        ax.imshow(value, vmin=0, vmax=largest, interpolation="nearest")
        ax.set_title(title, fontsize=10, parse_math=False)
    return figure


def centres(groups: Mapping[str, np.ndarray], size: int = 64) -> Figure:
    """For each group of two-shape images, plot where the shapes are and how far apart.

    Args:
        groups: By title, `(N, 2, 2)` centres as `(x, y)`: red, then blue.
        size: The images' side.
    """
    figure, axes = panels(2 * len(groups), len(groups), size=(3.0, 2.9), ticks=True)
    for (title, positions), top, bottom in zip(
        groups.items(), axes, axes[len(groups) :], strict=False
    ):
        for index, colour in enumerate(("red", "blue")):
            x, y = positions[:, index].T
            top.scatter(x, y, s=3, color=colour, alpha=0.4, linewidths=0)
        top.set(xlim=(0, size), ylim=(size, 0), aspect="equal")
        top.set_title(title, fontsize=10, parse_math=False)
        distances = np.linalg.norm(positions[:, 0] - positions[:, 1], axis=-1)
        bottom.hist(distances, bins=25, range=(0, 1.2 * size), color="gray")
        bottom.set_xlabel("distance between the shapes")
    return figure

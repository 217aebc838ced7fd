"""Images with boxes."""

import itertools
import os
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from keras_spatial.datasets.images import open_image
from keras_spatial.files import PathLike
from keras_spatial.plots.figures import Axes, Figure, panels

_FIGURE_INCHES, _PANEL_INCHES, _TINY_PANEL_INCHES = 12, 4.5, 2.6
_PIXELS_PER_INCH = 120
_DARK_SHADES = (0, 4, 8, 12, 16, 2, 5, 9, 14, 18)  # which white text stands out from
_MOST_CAPTIONS = 25  # more would hide the objects


class _Box(NamedTuple):
    corners: np.ndarray
    label: int
    caption: str


def boxes(
    images: Sequence[np.ndarray | PathLike],
    found: Mapping[str, np.ndarray],
    labels: Sequence[str],
    *,
    min_confidence: float = 0.5,
    titles: Sequence[str] = (),
    columns: int = 4,
) -> Figure:
    """Draw a detector's predictions, or its targets.

    The most confident boxes get a caption, where there is room. The legend names the others.

    Args:
        images: Files, or `(H, W, 3)` arrays in 0-255. Only a thumbnail of each is kept.
        found: A row for each image of `boxes` in its own pixels, `labels`, and any `confidence`.
        labels: The names of the classes.
    """
    if isinstance(images, str | os.PathLike):
        raise ValueError(f"`images` must be a list of files or arrays. Received: {images!r}")
    if len(images) > len(found["labels"]):
        raise ValueError(
            f"Each image needs a row of boxes. Received: {len(images)} images and "
            f"{len(found['labels'])} rows"
        )
    figure, axes = panels(len(images), columns, size=(1, 1))
    columns, rows = figure.get_size_inches()
    widest = max(_PANEL_INCHES, _FIGURE_INCHES / columns)
    sizes = [_show(ax, image, widest) for ax, image in zip(axes, images, strict=True)]
    for ax, title in zip(axes, titles, strict=False):
        ax.set_title(title, fontsize=9, parse_math=False)
    pixels, aspect = np.max(sizes), min(max(height / width for width, height in sizes), 2)
    inches = max(_PANEL_INCHES, min(pixels / _PIXELS_PER_INCH, widest) / max(aspect, 1))
    inches = _TINY_PANEL_INCHES if pixels <= 128 else inches
    figure.set_size_inches(columns * inches, rows * (inches * aspect + 0.2))

    shown = [_confident(found, row, labels, min_confidence) for row in range(len(images))]
    if classes := {box.label: labels[box.label] for row in shown for box in row}:
        _add_legend(figure, classes)
    figure.draw_without_rendering()  # captions need the panels' final sizes
    for ax, row in zip(axes, shown, strict=True):
        _draw_boxes(ax, row)
    return figure


def _show(ax: Axes, image: np.ndarray | PathLike, inches: float) -> tuple[int, int]:
    """Draw a thumbnail over the image's own coordinates, and return its `(width, height)`."""
    side = round(inches * _PIXELS_PER_INCH)
    if isinstance(image, str | os.PathLike):
        thumbnail, (width, height) = open_image(image, side)
    elif (pixels := np.asarray(image)).ndim == 3 and pixels.shape[-1] in (1, 3, 4):
        pixels = pixels.clip(0, 255).astype("uint8", copy=False)
        thumbnail = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
        width, height = thumbnail.size
    else:
        raise ValueError(f"Each image must be a file or (H, W, 3). Received: {pixels.shape}")
    thumbnail.thumbnail((side, side))
    # Pixel i covers i to i + 1, as in the boxes.
    ax.imshow(np.asarray(thumbnail.convert("RGB")), extent=(0, width, height, 0))
    return width, height


def _confident(
    found: Mapping[str, np.ndarray], row: int, labels: Sequence[str], least: float
) -> list[_Box]:
    """Return one image's boxes, the most confident first."""
    classes, is_scored = np.asarray(found["labels"][row], "int64"), "confidence" in found
    scores = np.asarray(found["confidence"][row]) if is_scored else np.ones(len(classes))
    return [
        _Box(found["boxes"][row][i], label, labels[label] + f" ({scores[i]:.0%})" * is_scored)
        for i in np.argsort(-scores, kind="stable")
        if (label := int(classes[i])) >= 0 and scores[i] >= least
    ]


def _add_legend(figure: Figure, classes: dict[int, str]) -> None:
    """Add it below the panels, which keep their size."""
    from matplotlib.patches import Patch

    keys = [Patch(color=_colour(label), label=name) for label, name in sorted(classes.items())]
    key_inches = 0.6 + 0.07 * max(map(len, classes.values()))
    per_line = max(1, int(figure.get_figwidth() / key_inches))
    figure.set_figheight(figure.get_figheight() + 0.18 * (len(keys) / per_line + 1))
    legend = figure.legend(handles=keys, loc="outside lower center", ncols=per_line, fontsize=8)
    for text in legend.get_texts():
        text.set_parse_math(False)


def _draw_boxes(ax: Axes, row: list[_Box]) -> None:
    from matplotlib.patches import Rectangle

    points = 72 * max(ax.bbox.size) / ax.figure.dpi  # the panel's longer side
    is_crowded = len(row) > 4 * _MOST_CAPTIONS
    outline = {"fill": False, "linewidth": np.clip(points / 200, 1.5, 3) / (1 + is_crowded)}
    for (x1, y1, x2, y2), label, _ in row:
        ax.add_artist(Rectangle((x1, y1), x2 - x1, y2 - y1, color=_colour(label), **outline))
    _add_captions(ax, row[:_MOST_CAPTIONS], points)


def _add_captions(ax: Axes, row: list[_Box], points: float) -> None:
    """Put each at the first corner of its box where it covers no earlier one."""
    from matplotlib import font_manager, patches, textpath, transforms

    frame = np.array([ax.get_xlim()[1], ax.get_ylim()[0]])
    font = font_manager.FontProperties(size=np.clip(points / 70, 7, 11))
    style: dict[str, Any] = {"ha": "center", "va": "center", "color": "white", "font": font}
    taken: list[transforms.Bbox] = []
    for (x1, y1, x2, y2), label, caption in row:
        length = textpath.text_to_path.get_text_width_height_descent(caption, font, False)[0]
        size = np.array([1.1 * length + 4, font.get_size() + 5]) * frame.max() / points
        width, height = size
        for corner in itertools.product((x1, x2 - width), (y1 - height, y1, y2, y2 - height)):
            x, y = np.clip(corner, 0, frame - size)
            if not (tag := transforms.Bbox.from_bounds(x, y, width, height)).count_overlaps(taken):
                taken.append(tag)
                ax.add_artist(patches.Rectangle((x, y), width, height, color=_colour(label), lw=0))
                text = ax.text(x + width / 2, y + height / 2, caption, parse_math=False, **style)
                text.set_in_layout(False)
                break


def _colour(label: int) -> Any:
    from matplotlib import colormaps

    palette = [*map(colormaps["tab10"], range(10)), *map(colormaps["tab20b"], _DARK_SHADES)]
    return palette[label % len(palette)]

"""Making and saving figures."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

from keras_spatial.files import PathLike, staged_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
else:  # so that programs that draw nothing do not wait for Matplotlib
    Axes = Figure = Any

MAX_PANELS = 400


def panels(
    count: int, columns: int, size: tuple[float, float], ticks: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure and its `count` panels, each of `size` inches, in rows of `columns`."""
    from matplotlib.figure import Figure

    if not 1 <= count <= MAX_PANELS:
        raise ValueError(f"A figure has 1 to {MAX_PANELS} panels. Received: {count}")
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
    options: dict[str, Any] = {} if ticks else {"xticks": [], "yticks": []}
    return figure, [figure.add_subplot(rows, columns, i + 1, **options) for i in range(count)]


def save(figure: Figure, path: PathLike) -> None:
    """Write a figure in the format that its file name ends in, such as `.png` or `.svg`."""
    with staged_file(path) as staged:
        figure.savefig(staged, format=Path(path).suffix.lstrip(".") or "png", dpi=110)

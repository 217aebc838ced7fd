"""Pictures with boxes."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from keras_spatial.plots.figures import panels

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def boxes(
    images: Sequence[np.ndarray],
    found: Mapping[str, np.ndarray],
    labels: Sequence[str],
    *,
    min_confidence: float = 0.5,
    titles: Sequence[str] = (),
    columns: int = 4,
) -> "Figure":
    """Draw a detector's predictions, or its targets, on `(H, W, 3)` pictures in 0-255."""
    from matplotlib import colormaps, patches

    if len(images) and (np.ndim(images[0]) != 3 or len(images) > len(found["labels"])):
        raise ValueError("`images` must be a list of (H, W, 3) pictures, each with a row of boxes.")
    height, width = np.shape(images[0])[:2] if len(images) else (1, 1)
    side = 2.6 if width <= 128 else 4.5
    figure, axes = panels(len(images), columns, size=(side, side * min(height / width, 2) + 0.2))
    for row, (image, ax) in enumerate(zip(images, axes, strict=True)):
        # Pixel i covers i to i + 1, as in the boxes.
        frame = 0, image.shape[1], image.shape[0], 0
        ax.imshow(np.asarray(image).clip(0, 255).astype("uint8"), extent=frame)
        if row < len(titles):
            ax.set_title(titles[row], fontsize=9, parse_math=False)
        for index in np.flatnonzero(found["labels"][row] >= 0):
            label, (x1, y1, x2, y2) = found["labels"][row][index], found["boxes"][row][index]
            text = labels[label]
            if "confidence" in found:
                if (confidence := found["confidence"][row][index]) < min_confidence:
                    continue
                text += f" ({confidence:.0%})"
            colour = colormaps["tab10"](label % 10)
            ax.add_patch(patches.Rectangle((x1, y1), x2 - x1, y2 - y1, fill=False, color=colour))
            tag = {"facecolor": colour, "linewidth": 0, "pad": 1}
            is_high, is_right = y1 < 0.06 * frame[2], x1 > 0.75 * frame[1]
            place = {"va": "top" if is_high else "bottom", "ha": "right" if is_right else "left"}
            style: dict[str, Any] = {
                "color": "white",
                "fontsize": 7,
                "bbox": tag,
                "parse_math": False,
                **place,
            }
            tagged = ax.text(x2 if is_right else x1, y2 if is_high else y1, text, **style)
            tagged.set_in_layout(False)
    return figure

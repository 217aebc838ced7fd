"""Varying whole images at random."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image


def shifted(images: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Move each image of a batch by up to `most` random pixels, mirroring its edge into the gap."""
    height, width = images.shape[1:3]
    padded = np.pad(images, [(0, 0), (most, most), (most, most), (0, 0)], "reflect")
    corners = rng.integers(2 * most + 1, size=(len(images), 2))
    return np.stack([padded[i, y : y + height, x : x + width] for i, (y, x) in enumerate(corners)])


@dataclass(frozen=True)
class Augmentation:
    """How a reader varies its images. `read_images` describes the fields."""

    flip: bool | str = False
    scale: Sequence[float] | None = None

    def __post_init__(self) -> None:
        flip, scale = self.flip, self.scale
        if flip not in (False, True, "both"):
            raise ValueError(f"`flip` must be True, False or 'both'. Received: flip={flip!r}")
        if scale is not None and (np.shape(scale) != (2,) or not 0.1 <= scale[0] <= scale[1] <= 10):
            raise ValueError(f"`scale` must be (least, most), within 0.1-10. Received: {scale=}")

    def apply(self, images: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if self.scale:
            least, most = np.log(self.scale)
            zooms = np.exp(rng.uniform(least, most, len(images)))
            images = np.stack([*map(_zoomed, images, zooms, rng.random((len(images), 2)))])
        for axis in {False: [], True: [2], "both": [2, 1]}[self.flip]:
            images = np.where(
                rng.random((len(images), 1, 1, 1)) < 0.5, np.flip(images, axis), images
            )
        return images


def _zoomed(image: np.ndarray, zoom: float, position: np.ndarray) -> np.ndarray:
    """Scale a window to the image's size. One that is larger sees the edge mirrored."""
    size = np.array(image.shape[1::-1])
    x, y = margin = np.ceil((size / zoom - size).clip(0)).astype(int) + 1
    padded = Image.fromarray(np.pad(image, [(y, y), (x, x), (0, 0)], "symmetric"))
    start = margin + position * (size - size / zoom)
    window = (*start, *(start + size / zoom))
    return np.asarray(padded.resize(size.tolist(), Image.Resampling.BILINEAR, window))

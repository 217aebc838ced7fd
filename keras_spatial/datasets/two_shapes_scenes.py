"""The CoordConv paper's data for generative models: one red and one blue shape on black."""

import numpy as np

from keras_spatial.common import Seed, check_image_count

SIZE = 64
WIDTH = 10
CHANNELS = {"red": 0, "blue": 2}


def two_shapes(num_images: int = 10_000, *, seed: Seed = 0) -> np.ndarray:
    """Return `(N, 64, 64, 3)` uint8 images, ready for `fit`.

    Each shape is a square or a circle 10 pixels wide, placed uniformly and wholly inside,
    independently of the other. Where they overlap the colours add, so both are always whole.

    >>> two_shapes(3).shape
    (3, 64, 64, 3)
    """
    count = check_image_count("num_images", num_images)
    rng = np.random.default_rng(seed)
    steps = np.arange(WIDTH) - (WIDTH - 1) / 2
    circle = np.hypot(steps[:, None], steps) <= WIDTH / 2
    sprites = 255 * np.array([np.ones_like(circle), circle], "uint8")
    images = np.zeros((count, SIZE, SIZE, 3), "uint8")
    windows = np.lib.stride_tricks.sliding_window_view(
        images, (WIDTH, WIDTH), axis=(1, 2), writeable=True
    )
    for channel in CHANNELS.values():
        top, left = rng.integers(SIZE - WIDTH + 1, size=(2, count))
        windows[np.arange(count), top, left, channel] = sprites[rng.integers(2, size=count)]
    return images

"""Not-so-Clevr (Liu et al., arXiv:1807.03247): every 9×9 square that fits on a 64×64 canvas."""

from typing import TypeAlias

import numpy as np

from keras_spatial.common import Seed, check_choice

SIZE = 64
HALF_WIDTH = 4
SPLITS = ("uniform", "quadrant")

Squares: TypeAlias = dict[str, np.ndarray]


def not_so_clevr(split: str = "quadrant", *, seed: Seed = 0) -> tuple[Squares, Squares]:
    """Return the 3,136 squares as `(train, test)`.

    Each part has `"centre"`, `(N, 2)` as `(x, y)`; `"pixel"`, `(N,)`, the centre's index
    `64 * y + x`; and two `(N, 64, 64, 1)` maps of 0 and 1, `"onehot"` and `"image"`.

    Args:
        split: `"uniform"` tests on a random fifth. `"quadrant"` tests on the bottom right.
        seed: Of the uniform split.

    >>> train, test = not_so_clevr("quadrant")
    >>> len(train["centre"]), test["image"].shape
    (2352, (784, 64, 64, 1))
    """
    centres, tested = all_centres(), is_test(split, seed)
    return draw_squares(centres[~tested]), draw_squares(centres[tested])


def all_centres() -> np.ndarray:
    steps = np.arange(HALF_WIDTH, SIZE - HALF_WIDTH)
    return np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)


def is_test(split: str, seed: Seed = 0) -> np.ndarray:
    """Return which of `all_centres()` a split tests on."""
    centres = all_centres()
    if check_choice("split", split, SPLITS) == "quadrant":
        return centres.min(axis=1) >= SIZE // 2
    return np.random.default_rng(seed).permutation(len(centres)) < len(centres) // 5


def draw_squares(centres: np.ndarray) -> Squares:
    """Return whole-pixel centres in each of the data set's four forms."""
    x, y = np.abs(np.arange(SIZE, dtype="int16") - centres.T[..., None].astype("int16"))
    reach = np.maximum(y[:, :, None], x[:, None, :])[..., None]
    return {
        "centre": centres.astype("float32"),
        "pixel": (SIZE * centres[:, 1] + centres[:, 0]).astype("int32"),
        "onehot": (reach == 0).astype("float32"),
        "image": (reach <= HALF_WIDTH).astype("float32"),
    }

"""Digits that vary as other programs and hands would make them, and ten that need no download."""

import math

import numpy as np
from PIL import Image, ImageDraw

_FILTERS = (Image.Resampling.BILINEAR, *Image.Resampling)

# Each digit's stroke, as x and y on a grid of 0-9.
_STROKES = (
    "50 21 14 17 39 59 77 83 71 50",
    "60 54 49",
    "22 30 60 72 65 19 48 89",
    "21 50 71 63 44 65 77 59 28",
    "30 15 85 65 70 59",
    "80 30 24 54 76 68 49 18",
    "60 33 26 28 49 77 75 55 27",
    "11 40 80 64 39",
    "71 50 21 33 66 68 49 28 26 63 71",
    "72 50 21 23 45 73 72 65 59",
)


def varied(digit: np.ndarray, side: int, rng: np.random.Generator) -> np.ndarray:
    """Resize with any of Pillow's filters, or turn and shear unsmoothed, as OpenCV would."""
    image = Image.fromarray(digit)
    if rng.random() < 0.4:
        return np.asarray(image.resize((side, side), _FILTERS[rng.integers(len(_FILTERS))]))
    turn, shear, stretch = rng.normal(0, (0.13, 0.1, 0.08))
    a, b = math.cos(turn) * 28 / side, math.sin(turn) * 28 / side
    a, b, c, d = a * math.exp(stretch), b + shear, -b, a
    matrix = a, b, 14 - (a + b) * side / 2, c, d, 14 - (c + d) * side / 2
    affine = Image.Transform.AFFINE
    return np.asarray(image.transform((side, side), affine, matrix, Image.Resampling.BILINEAR))


def drawn_digits() -> np.ndarray:
    """Return the digits 0 to 9 as `(10, 28, 28)`, in MNIST's style."""
    digits = []
    for stroke in _STROKES:
        image = Image.new("L", (112, 112))
        points = [(20 + 8 * int(x), 20 + 8 * int(y)) for x, y in map(tuple, stroke.split())]
        ImageDraw.Draw(image).line(points, fill=255, width=10, joint="curve")
        digits.append(image.reduce(4))
    return np.array(digits)

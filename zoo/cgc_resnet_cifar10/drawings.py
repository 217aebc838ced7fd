"""Drawings of CIFAR-10's vehicles, so that the demo needs no download."""

import numpy as np
from PIL import Image, ImageDraw

# On a canvas of 100×100: the sky, the ground and its height, then coloured polygons and wheels.
_SCENES = {
    "airplane": ("#6f9fd8", "#b9d2ee", 90, [
        ("#39414d", [44, 50, 24, 76, 34, 76, 62, 52]),
        ("#f0f0f0", [8, 32, 15, 32, 25, 45, 80, 42, 95, 49, 80, 54, 14, 54]),
        ("#39414d", [46, 44, 36, 24, 43, 24, 62, 43]),
    ], []),
    "automobile": ("#c9ccc4", "#77756f", 62, [
        ("#b01818", [5, 66, 6, 50, 24, 45, 36, 29, 66, 29, 80, 45, 95, 51, 95, 66]),
        ("#23303a", [30, 45, 39, 33, 64, 33, 74, 45]),
    ], [25, 76]),
    "ship": ("#c4d8ea", "#1f5585", 64, [
        ("#1c1f26", [6, 50, 90, 55, 87, 69, 18, 69]),
        ("#f4f4f4", [28, 52, 32, 39, 74, 39, 80, 55]),
        ("#b03020", [52, 39, 53, 26, 61, 26, 61, 39]),
    ], []),
    "truck": ("#a9c4de", "#8a867c", 68, [
        ("#ececec", [6, 18, 66, 18, 66, 60, 6, 60]),
        ("#1f4fa0", [6, 60, 68, 60, 68, 32, 86, 32, 94, 50, 94, 68, 6, 68]),
        ("#1a2026", [74, 36, 85, 36, 90, 49, 74, 49]),
    ], [18, 36, 80]),
}  # fmt: skip


def drawings(size: tuple[int, int], seed: int) -> tuple[list[str], np.ndarray]:
    """Return the vehicles' names and uint8 images. The seed sets their grain."""
    images = []
    for sky, ground, horizon, shapes, wheels in _SCENES.values():
        image = Image.new("RGB", (100, 100), sky)
        draw = ImageDraw.Draw(image)
        draw.rectangle((0, horizon, 100, 100), ground)
        for colour, points in shapes:
            draw.polygon(points, colour)
        for x in wheels:
            draw.circle((x, horizon + 3), 9, "#aaaaaa", "#111111", width=5)
        images.append(image.resize(size[::-1], Image.Resampling.BOX))
    grain = np.random.default_rng(seed).normal(0, 3, (len(images), *size, 1))
    return list(_SCENES), (np.array(images) + grain).clip(0, 255).astype("uint8")

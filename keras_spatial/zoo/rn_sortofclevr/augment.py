"""Varying the training scenes, and how they are drawn."""

import io

import numpy as np
from PIL import Image

from keras_spatial.datasets.sort_of_clevr_scenes import HALF_WIDTH, SIZE, Scenes


def rearranged(scenes: Scenes, count: int, rng: np.random.Generator) -> Scenes:
    """Pick scenes, mirror and transpose them at random, and deal their colours again."""
    rows = rng.integers(len(scenes), size=(count, 1))
    order = rng.random((count, scenes.centres.shape[1])).argsort()
    centres = scenes.centres[rows, order]
    centres = np.where(rng.random((count, 1, 2)) < 0.5, SIZE - 1 - centres, centres)
    centres = np.where(rng.random((count, 1, 1)) < 0.5, centres[..., ::-1], centres)
    return Scenes(centres, scenes.is_circle[rows, order])


def restyled(scenes: Scenes, rng: np.random.Generator) -> np.ndarray:
    """Draw scenes as other programs might: a little larger or smaller, soft, or as JPEG."""

    def sometimes(share: float, low: float, high: float, usual: float) -> np.ndarray:
        shape = (len(scenes), 1, 1, 1)
        return np.where(rng.random(shape) < share, rng.uniform(low, high, shape), usual)

    steps = np.abs(np.arange(-HALF_WIDTH - 2, HALF_WIDTH + 3))
    distance = np.where(
        scenes.is_circle[..., None, None],
        np.hypot(steps[:, None], steps),
        np.maximum(steps[:, None], steps),
    )
    edge = HALF_WIDTH + sometimes(0.75, -0.4, 0.9, usual=0.01)
    softness = sometimes(0.5, 0.5, 2.5, usual=1e-3)
    images = scenes.render(np.clip(0.5 + (edge - distance) / softness, 0, 1).astype("float32"))
    for index in np.flatnonzero(rng.random(len(images)) < 0.2):
        file = io.BytesIO()
        Image.fromarray(images[index]).save(file, "JPEG", quality=int(rng.integers(40, 96)))
        images[index] = Image.open(file)
    return images

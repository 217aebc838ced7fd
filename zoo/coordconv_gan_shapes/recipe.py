"""`keras-spatial train coordconv_gan_shapes`. README.md has the hardware, time and scores."""

from typing import Any

import numpy as np

from keras_spatial.recipes import Recipe
from keras_spatial.training import Settings
from keras_spatial_zoo.data.two_shapes import demo, score_samples, stages

SETTINGS = Settings(steps=8000, batch_size=16, learning_rate=2e-3)


def golden_inputs(_: Any) -> np.ndarray:
    """Latents of two parts."""
    return np.array([[-0.7, 0.2, 1, 0.4, 0.9, -1], [0.1, -0.6, -1, -0.3, 0.3, 1]], "float32")


RECIPE = Recipe(SETTINGS, stages, score_samples, demo, golden_inputs, fine_tunes=False)

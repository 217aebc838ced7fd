"""`keras-spatial train coordconv_vae_shapes`. README.md has the hardware, time and scores."""

from pathlib import Path
from typing import Any

from keras_spatial.datasets import two_shapes
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.positions import mask_iou
from keras_spatial.tasks.results import Scores
from keras_spatial.training import Settings
from keras_spatial.training.progress import predict_with_bar
from keras_spatial_zoo.data.two_shapes import TEST_SAMPLES, TEST_SEED, demo, score_samples, stages

SETTINGS = Settings(steps=8000, batch_size=16, learning_rate=3e-3, warmup_steps=200)


def score(model: Any, copy: Path | None) -> Scores:
    images = two_shapes(TEST_SAMPLES, seed=[TEST_SEED, 0, 1])  # no step's seed
    iou = mask_iou(predict_with_bar(model, images) > 127, images > 127).mean()
    return Scores({"reconstruction_iou": float(iou), **score_samples(model, copy)}, TEST_SAMPLES)


RECIPE = Recipe(SETTINGS, stages, score, demo, lambda _: two_shapes(2, seed=3), fine_tunes=False)

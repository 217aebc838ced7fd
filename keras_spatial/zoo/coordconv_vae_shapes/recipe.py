"""`keras-spatial train coordconv_vae_shapes`. README.md has the hardware, time and scores."""

from typing import Any, ClassVar

import numpy as np

from keras_spatial import datasets, plots
from keras_spatial.models.vae import VAE
from keras_spatial.recipes import Query, Report, warmup_cosine
from keras_spatial.recipes.generative import TEST_SAMPLES, TEST_SEED, GenerativeRecipe
from keras_spatial.recipes.progress import predict_with_bar
from keras_spatial.recipes.scores import mask_iou

LEARNING_RATE = 3e-3


class ShapesVAE(GenerativeRecipe):
    steps = 8000
    for_photos: ClassVar[dict[str, Any]] = {"latent_dim": 48}

    def compile(self, model: VAE, steps: int) -> None:
        model.compile_default(warmup_cosine(LEARNING_RATE, steps, warmup_steps=200))

    def usual_scores(self, model: VAE) -> dict[str, float]:
        images = datasets.two_shapes(TEST_SAMPLES, seed=[TEST_SEED, 0, 1])  # no step's seed
        iou = mask_iou(predict_with_bar(model, images) > 127, images > 127).mean()
        return {"reconstruction_iou": float(iou), **super().usual_scores(model)}

    def predict(self, model: VAE, query: Query) -> Report:
        query.refuse_questions()
        images = np.array(
            [datasets.read_image(x, model.image_size, crop=True) for x in query.inputs]
        )
        pairs = np.stack([images, predict_with_bar(model, images)], axis=1)
        return Report([], lambda: plots.image_grid(np.concatenate(pairs)))

    def golden_inputs(self) -> np.ndarray:
        return datasets.two_shapes(2, seed=3)


RECIPE = ShapesVAE()

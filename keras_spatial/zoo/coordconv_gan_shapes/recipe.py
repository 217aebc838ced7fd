"""`keras-spatial train coordconv_gan_shapes`. README.md has the hardware, time and scores."""

from typing import Any, ClassVar

import keras
import numpy as np

from keras_spatial import plots
from keras_spatial.models.gan import GAN
from keras_spatial.recipes import Query, Report
from keras_spatial.recipes.generative import GenerativeRecipe

DISCRIMINATOR_RATE = 2e-3
GENERATOR_RATE = 3e-4


class ShapesGAN(GenerativeRecipe):
    steps = 8000
    for_photos: ClassVar[dict[str, Any]] = {"parts": 0, "latent_dim": 48}

    def compile(self, model: GAN, steps: int) -> None:
        def hold_then_decay(rate: float) -> Any:
            return keras.optimizers.schedules.CosineDecay(
                rate, steps - steps // 2, warmup_target=rate, warmup_steps=steps // 2
            )

        model.compile_default(hold_then_decay(DISCRIMINATOR_RATE), hold_then_decay(GENERATOR_RATE))

    def predict(self, model: GAN, query: Query) -> Report:
        query.refuse_questions()
        if wrong := [text for text in query.inputs if not text.isdecimal()]:
            raise ValueError(f"Give a seed for each sample, such as 1 2 3. Received: {wrong[0]!r}")
        images = model.decode(np.concatenate([model.latents(1, int(x)) for x in query.inputs]))
        return Report([], lambda: plots.image_grid(images))

    def golden_inputs(self) -> np.ndarray:
        return np.array([[-0.7, 0.2, 1, 0.4, 0.9, -1], [0.1, -0.6, -1, -0.3, 0.3, 1]], "float32")


RECIPE = ShapesGAN()

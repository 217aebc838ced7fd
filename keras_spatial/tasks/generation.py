"""Image generation, by a GAN or by an autoencoder, from a folder of images."""

from dataclasses import replace
from numbers import Integral
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import plots
from keras_spatial.callbacks import SampleGrid
from keras_spatial.tasks.images import ImageTask, evaluated, names_of, pixels_of
from keras_spatial.tasks.results import Predictions, Scores, worst_rows
from keras_spatial.tasks.task import TrainingData
from keras_spatial.training import Settings, Stage
from keras_spatial.training.progress import predict_with_bar

GENERATOR_RATE = 0.15
"""Of the discriminator's learning rate, since that must see a flaw before it is gone."""


class _Generative(ImageTask):
    hub_tag = "unconditional-image-generation"

    def stage(self, model: Any, data: TrainingData, settings: Settings) -> Stage:
        grids = [SampleGrid(settings.out / "samples")]
        return replace(super().stage(model, data, settings), callbacks=grids)


class Adversarial(_Generative):
    """Its inputs are images in training, and latents or their seeds in prediction."""

    settings = Settings(steps=8000, batch_size=16, learning_rate=2e-3)
    fitting = None
    monitor = None  # neither network's loss tells how good the samples are

    def check_inputs(self, inputs: Any) -> None:
        if np.ndim(inputs) != 2:
            super().check_inputs(inputs)

    def compile(self, model: Any, settings: Settings) -> None:
        def hold_then_decay(rate: float) -> Any:
            half = settings.steps // 2
            return keras.optimizers.schedules.CosineDecay(
                rate, settings.steps - half, warmup_target=rate, warmup_steps=half
            )

        rate = settings.learning_rate
        model.compile_default(hold_then_decay(rate), hold_then_decay(rate * GENERATOR_RATE))

    def predict(self, model: Any, inputs: Any) -> Predictions:
        seeds = [inputs] if isinstance(inputs, str | Integral) else list(inputs)
        if wrong := [seed for seed in seeds if not str(seed).isdecimal()]:
            raise ValueError(f"Give a seed for each sample, such as 1 2 3. Received: {wrong[0]!r}")
        images = model.decode(np.concatenate([model.latents(1, int(seed)) for seed in seeds]))
        results = ({"seed": int(seed), "image": x} for seed, x in zip(seeds, images, strict=True))
        return Predictions(results, [], lambda: plots.image_grid(images))


class Autoencoding(_Generative):
    settings = Settings(steps=8000, batch_size=16, learning_rate=3e-3, warmup_steps=200)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        data = self.read_split(model, path, split)
        scores = evaluated(model, data)

        def plot_mistakes() -> Any:
            copies = (model.predict_on_batch(x) - x for x in map(data.inputs_of, data.batches))
            errors = np.concatenate([np.abs(x).mean(axis=(1, 2, 3)) for x in copies])
            return self.predict(model, data.images[worst_rows(errors)]).plot()

        scores.plot_mistakes = plot_mistakes
        return scores

    def predict(self, model: Any, inputs: Any) -> Predictions:
        images = self.prepare(model, inputs, 32)
        copies = predict_with_bar(model, images).round().astype("uint8")
        results = ({"file": n, "image": x} for n, x in zip(names_of(images), copies, strict=True))
        return Predictions(results, [], lambda: plots.pairs(pixels_of(images), copies))

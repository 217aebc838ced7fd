"""New images of two shapes at every step."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import datasets, plots
from keras_spatial.callbacks import SampleGrid
from keras_spatial.datasets.two_shapes_scores import score_shapes
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.training import Settings, Stage

TEST_SAMPLES, TEST_SEED = 2000, 2


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    def batch(rng: np.random.Generator, _: int) -> tuple[np.ndarray]:
        return (datasets.two_shapes(settings.batch_size, seed=rng),)

    model.task.compile(model, settings)
    yield Stage(model, batch, settings.steps, callbacks=[SampleGrid(settings.out / "samples")])


def score_samples(model: Any, _: Path | None) -> Scores:
    return Scores(score_shapes(model.sample(TEST_SAMPLES, TEST_SEED)), TEST_SAMPLES)


def demo(model: Any, seed: int) -> Predictions:
    latents = model.latents(16, seed)
    images = np.array([*model.decode(latents), *model.interpolate(latents[0], latents[7], 8)])
    return Predictions(
        ({"image": image} for image in images),
        ["Two rows of samples, then a walk from the first sample to the eighth."],
        lambda: plots.image_grid(images, 8, ["samples", "samples", "a walk"]),
    )

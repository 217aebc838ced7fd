"""`keras-spatial train faster_rcnn_mnist`. README.md has the hardware, the time and the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.callbacks import MeanAveragePrecision
from keras_spatial.datasets.mnist_scenes import scatter, scattered_mnist
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.detection import score_boxes
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.training import Settings, Stage
from keras_spatial.zoo.loading import check_like
from keras_spatial_zoo.faster_rcnn_mnist.digits import drawn_digits, varied

SETTINGS = Settings(steps=6000, batch_size=16, learning_rate=3e-3, warmup_steps=100)


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    def batch(rng: np.random.Generator, _: int) -> Any:
        options: dict[str, Any] = {"min_digits": 3, "resize": varied, "path": settings.data}
        return scattered_mnist(settings.batch_size, seed=rng, **options)

    model.task.compile(model, settings)
    validation = scattered_mnist(300, "validation", seed=1, path=settings.data)
    yield Stage(model, batch, settings.steps, callbacks=[MeanAveragePrecision(validation)])


def score(model: Any, copy: Path | None) -> Scores:
    return score_boxes(model, *scattered_mnist(3000, "test", seed=2, path=copy))


def demo(model: Any, seed: int) -> Predictions:
    check_like(model, "faster_rcnn_mnist")
    return model.task.predict(model, _drawn_scenes(8, seed))


def _drawn_scenes(count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return scatter(drawn_digits(), np.arange(10), count, rng, per_image=(3, 5))[0]


RECIPE = Recipe(SETTINGS, stages, score, demo, lambda _: _drawn_scenes(4, seed=3), ".npz")

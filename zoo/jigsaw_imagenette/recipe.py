"""`keras-spatial train jigsaw_imagenette`. README.md has the hardware, the time and the scores."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.cbook import get_sample_data

from keras_spatial import datasets
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.tasks.splitting import digests_of, hold_out
from keras_spatial.tasks.task import TrainingData
from keras_spatial.training import Settings, Stage
from keras_spatial.training.progress import track

SETTINGS = Settings(steps=6000, batch_size=64, learning_rate=4e-3, warmup_steps=100)


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    folder = datasets.imagenette() / "train"
    data = datasets.read_images(folder, model.image_size, images_only=True, progress=track)
    training, validation = map(data.subset, hold_out(digests_of(data.images)))
    stage = model.task.stage(model, TrainingData(training, validation), settings)
    yield replace(stage, monitor=None)


def score(model: Any, _: Path | None) -> Scores:
    return model.task.score(model, datasets.imagenette() / "val", "all")


def demo(model: Any, seed: int) -> Predictions:
    photo = get_sample_data("grace_hopper.jpg", asfileobj=False)
    return model.task.predict(model, [photo] * 4, seed=seed)


def golden_inputs(_: Any) -> np.ndarray:
    y, x = np.mgrid[:96, :96]
    rings = np.sin(np.hypot(y - 40, x - 50)[..., None] / [3, 5, 8]) * 100 + 128
    table = datasets.jigsaw_permutations(1000)
    return np.array([datasets.shuffle_cells(rings, order) for order in table[:4]], "uint8")


RECIPE = Recipe(SETTINGS, stages, score, demo, golden_inputs)

"""`keras-spatial train cgc_resnet_cifar10`. README.md has the hardware, the time and the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import models, plots
from keras_spatial.datasets.augmentation import shifted
from keras_spatial.datasets.public import CIFAR10
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.classification import score_images
from keras_spatial.tasks.results import Predictions, Scores, in_words
from keras_spatial.training import Settings, Stage
from keras_spatial.training.optimizers import KernelMuon
from keras_spatial_zoo.cgc_resnet_cifar10.drawings import drawings

SETTINGS = Settings(steps=3000, batch_size=192, learning_rate=8e-3)  # twelve epochs
HELD_OUT = 0.04


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    (images, classes), _ = CIFAR10.load(settings.data)
    count, targets = round(len(images) * (1 - HELD_OUT)), np.eye(10, dtype="float32")[classes]
    rate = keras.optimizers.schedules.PolynomialDecay(settings.learning_rate, settings.steps, 0.0)
    model.compile(
        KernelMuon(rate, weight_decay=0.15, momentum=0.85, ns_steps=3, adam_lr_ratio=2),
        keras.losses.CategoricalCrossentropy(label_smoothing=0.1),
        metrics=[keras.metrics.CategoricalAccuracy(name="accuracy")],
    )

    def batch(rng: np.random.Generator, step: int) -> Any:
        # Each epoch shows every image once, mirrored if the epoch before did not mirror it.
        epoch, index = divmod(step, max(count // settings.batch_size, 1))
        order = np.random.default_rng([settings.seed, epoch, 1]).permutation(count)
        rows = order[index * settings.batch_size :][: settings.batch_size]
        mirrored = ((rows + epoch) % 2 == 1)[:, None, None, None]
        return shifted(np.where(mirrored, images[rows, :, ::-1], images[rows]), 2, rng), targets[
            rows
        ]

    yield Stage(model, batch, settings.steps, (images[count:], targets[count:]))


def score(model: Any, copy: Path | None) -> Scores:
    return score_images(model, *CIFAR10.load(copy)[1])


def demo(model: Any, seed: int) -> Predictions:
    names, images = drawings(model.image_size, seed)
    found = model.task.predict(model, images)
    answers = [in_words(x["label"], x["confidence"]) for x in found]
    found.lines = [f"a drawn {name}: {x}" for name, x in zip(names, answers, strict=True)]
    if model.blueprint.arguments["gated"] and model.blueprint.arguments["backbone"] is None:
        gates = list(models.get_gates(model, images).values())
        found.plot = lambda: plots.gates(gates[len(gates) // 2], list(images), answers)
    return found


RECIPE = Recipe(SETTINGS, stages, score, demo, lambda _: drawings((32, 32), 0)[1], ".npz")

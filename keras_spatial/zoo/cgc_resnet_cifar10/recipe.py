"""`keras-spatial train cgc_resnet_cifar10`. README.md has the hardware, the time and the scores."""

from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import models, plots, zoo
from keras_spatial.datasets.public import CIFAR10
from keras_spatial.models.cgc_resnet import Classifier
from keras_spatial.recipes import Plan, Report, Run
from keras_spatial.recipes.classification import (
    ClassificationRecipe,
    accuracy,
    name_classes,
    shifted,
)
from keras_spatial.training.optimizers import KernelMuon
from keras_spatial.zoo.cgc_resnet_cifar10.drawings import drawings

STEPS = 3000  # twelve epochs
BATCH_SIZE = 192
LEARNING_RATE = 8e-3
HELD_OUT = 0.04
LABELS = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905
DATA = zoo.DataCredit(name="CIFAR-10 (Krizhevsky)", terms="No licence is stated; cite the report")


class Cifar10(ClassificationRecipe):
    def usual_plan(self, run: Run) -> Plan:
        return self.plan_for(zoo.load(run.model, pretrained=False), run)

    def plan_for(self, model: Any, run: Run, learning_rate: float = LEARNING_RATE) -> Plan:
        _check_labels(model)
        (images, classes), _ = CIFAR10.load(run.data)
        count, targets = round(len(images) * (1 - HELD_OUT)), np.eye(10, dtype="float32")[classes]
        steps = run.steps or STEPS
        rate = keras.optimizers.schedules.PolynomialDecay(learning_rate, steps, 0.0)
        model.compile(
            KernelMuon(rate, weight_decay=0.15, momentum=0.85, ns_steps=3, adam_lr_ratio=2),
            keras.losses.CategoricalCrossentropy(label_smoothing=0.1),
            metrics=[keras.metrics.CategoricalAccuracy(name="accuracy")],
        )

        def batch(rng: np.random.Generator, step: int) -> Any:
            # Each epoch shows every picture once, mirrored if the epoch before did not mirror it.
            epoch, place = divmod(step, max(count // BATCH_SIZE, 1))
            order = np.random.default_rng([run.seed, epoch, 1]).permutation(count)
            rows = order[place * BATCH_SIZE :][:BATCH_SIZE]
            mirrored = ((rows + epoch) % 2 == 1)[:, None, None, None]
            pictures = np.where(mirrored, images[rows, :, ::-1], images[rows])
            return shifted(pictures, 2, rng), targets[rows]

        return Plan(model, batch, steps, DATA, (images[count:], targets[count:]))

    def usual_scores(self, model: Classifier, data: Path | None) -> dict[str, float]:
        _check_labels(model)
        return accuracy(model, *CIFAR10.load(data)[1])

    def demo(self, model: Classifier, seed: int = 0) -> Report:
        names, images = drawings(model.image_size, seed)
        answers = name_classes(model, images)
        lines = [f"a drawn {name}: {answer}" for name, answer in zip(names, answers, strict=True)]
        if not model.blueprint.arguments["gated"]:
            return Report(lines, lambda: plots.image_grid(images, titles=answers))
        gates = list(models.get_gates(model, images).values())
        return Report(lines, lambda: plots.gates(gates[len(gates) // 2], list(images), answers))

    def golden_inputs(self) -> np.ndarray:
        return drawings((32, 32), seed=0)[1]


def _check_labels(model: Classifier) -> None:
    if model.labels != LABELS:
        raise ValueError("This model has other classes than CIFAR-10's. Give your own --data.")


RECIPE = Cifar10()

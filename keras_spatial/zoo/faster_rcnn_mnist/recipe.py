"""`keras-spatial train faster_rcnn_mnist`. README.md has the hardware, the time and the scores."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import datasets, plots, zoo
from keras_spatial.callbacks import MeanAveragePrecision, score_detector
from keras_spatial.datasets.mnist_scenes import scatter
from keras_spatial.models.detection.faster_rcnn import FasterRCNN
from keras_spatial.recipes import Plan, Report, Run, warmup_cosine
from keras_spatial.recipes.detection import DetectionRecipe, confident, describe_boxes
from keras_spatial.zoo.faster_rcnn_mnist.digits import drawn_digits, varied

STEPS = 6000
WARMUP_STEPS = 100
LEARNING_RATE = 3e-3
BATCH_SIZE = 16
LABELS = [*map(str, range(10))]
DATA = zoo.DataCredit(
    name="MNIST (LeCun, Cortes and Burges), scattered by this package", terms="CC BY-SA 3.0"
)


class ScatteredMNIST(DetectionRecipe):
    def usual_plan(self, run: Run, **builder_overrides: Any) -> Plan:
        steps = run.steps or STEPS
        model = zoo.load(run.model, pretrained=False, **builder_overrides)
        _check_digits(model)
        model.compile_default(warmup_cosine(LEARNING_RATE, steps, WARMUP_STEPS))
        validation = datasets.scattered_mnist(300, "validation", seed=1, path=run.data)

        def batch(rng: np.random.Generator, _: int) -> Any:
            options: dict[str, Any] = {"min_digits": 3, "resize": varied, "path": run.data}
            return datasets.scattered_mnist(BATCH_SIZE, seed=rng, **options)

        return Plan(model, batch, steps, DATA, callbacks=[MeanAveragePrecision(validation)])

    def usual_scores(self, model: FasterRCNN, data: Path | None) -> dict[str, float]:
        _check_digits(model)
        return score_detector(model, datasets.scattered_mnist(3000, "test", seed=2, path=data))

    def demo(self, model: FasterRCNN, seed: int = 0) -> Report:
        _check_digits(model)
        images = _drawn_scenes(8, seed)
        found = confident(model.predict(images, verbose=0))
        names = [f"picture {index + 1}" for index in range(len(images))]
        lines = describe_boxes(names, found, model.labels)
        return Report(lines, lambda: plots.boxes(list(images), found, model.labels))

    def golden_inputs(self) -> np.ndarray:
        return _drawn_scenes(4, seed=3)


def _drawn_scenes(count: int, seed: int) -> np.ndarray:
    rng = np.random.default_rng(seed)
    return scatter(drawn_digits(), np.arange(10), count, rng, per_image=(3, 5))[0]


def _check_digits(model: FasterRCNN) -> None:
    if model.labels != LABELS:
        raise ValueError(
            "Scattered MNIST has the classes 0 to 9, and this model has others. Use `predict`, or "
            "`train` and `evaluate` with --data."
        )


RECIPE = ScatteredMNIST()

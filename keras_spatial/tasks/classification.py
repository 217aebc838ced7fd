"""Image classification, from a folder for each class."""

from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import plots
from keras_spatial.datasets.image_sets import ImageSet
from keras_spatial.tasks.images import ImageTask, names_of, pixels_of, with_cache
from keras_spatial.tasks.results import Predictions, Scores, in_words, likeliest, score_classes
from keras_spatial.tasks.task import TrainingData, labels_to_train
from keras_spatial.training import Settings, Stage
from keras_spatial.training.progress import predict_with_bar

_CACHED_IMAGES = 1000


class Classification(ImageTask):
    settings = Settings(steps=500, batch_size=32, learning_rate=1e-3)
    scale = (0.85, 1.2)
    hub_tag = "image-classification"

    def open(self, path: Path) -> ImageSet:
        if not (data := ImageSet(path)).labels:
            raise ValueError(f"Every image in {path} must be in a folder named after its class.")
        return data

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        data = super().read(model, path, settings)
        data.arguments["labels"] = labels_to_train(model, data.training.labels, settings)
        return data

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        if not (data := self.read_split(model, path, split)).labels:
            raise ValueError(f"The split '{split}' of {path} has no class folders to score.")
        data = data.relabelled(model.labels)
        return score_images(model, data.images, data.classes)

    def predict(self, model: Any, inputs: Any, image_size: Any = None) -> Predictions:
        images = self.prepare(model, inputs, 32, image_size)
        probabilities, names = predict_with_bar(model, images), names_of(images)
        best, labels = likeliest(model.labels, probabilities), model.labels
        results = (
            {"file": name, "label": label, "confidence": confidence}
            | {"probabilities": dict(zip(labels, row.tolist(), strict=True))}
            for name, (label, confidence), row in zip(names, best, probabilities, strict=True)
        )
        titles = [in_words(*answer) for answer in best]
        lines = [f"{name}  {title}" for name, title in zip(names, titles, strict=True)]
        return Predictions(
            results, lines, lambda: plots.image_grid(pixels_of(images), titles=titles)
        )


class LinearProbing(Classification):
    """For a linear head, whose steps cost next to nothing once the features are cached."""

    settings = Settings(steps=500, batch_size=64, learning_rate=1.5e-3, warmup_steps=20)

    def stage(self, model: Any, data: TrainingData, settings: Settings) -> Stage:
        return super().stage(model, with_cache(model, data, _CACHED_IMAGES), settings)


def score_images(model: Any, images: np.ndarray, classes: np.ndarray) -> Scores:
    def draw(rows: np.ndarray, titles: list[str]) -> Any:
        return plots.image_grid(images[rows], 4, titles=titles, inches=2.4)

    truth = np.take(model.labels, classes).tolist()
    return score_classes(model.labels, predict_with_bar(model, images), truth, draw)

"""Object detection, from any format that `read_boxes` takes."""

import math
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any

import keras
import numpy as np

from keras_spatial import plots
from keras_spatial.callbacks import MeanAveragePrecision
from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.boxes.letterbox import Letterboxed
from keras_spatial.datasets.boxes.reading import suitable_size
from keras_spatial.datasets.boxes.scores import DetectionScores
from keras_spatial.datasets.boxes.targets import check_boxes
from keras_spatial.datasets.boxes.writing import write_coco
from keras_spatial.datasets.reader import Reader
from keras_spatial.files import PathLike
from keras_spatial.tasks.images import ImageTask, names_of, with_cache
from keras_spatial.tasks.results import Predictions, Scores, worst_rows
from keras_spatial.tasks.splitting import print_notes, split_for_training, split_to_score
from keras_spatial.tasks.task import TrainingData, labels_to_train
from keras_spatial.training import Settings, Stage
from keras_spatial.training.feature_cache import CachedBatches, images_in
from keras_spatial.training.progress import predict_with_bar, track

_ZOOM = (0.8, 1.25)
_SAMPLES = 8
_ON_PHOTOS = Settings(steps=600, batch_size=8, learning_rate=1.5e-3, warmup_steps=30)
_CELL, _PHOTO_AREAS = 28, (308 * 420, 364 * 504)
_CACHED_IMAGES = 400
_CONFIDENT = 0.5  # what suits display; mAP gains from the less confident boxes too


class Detection(ImageTask):
    settings = Settings(steps=2000, batch_size=8, learning_rate=2e-3, warmup_steps=100)
    monitor = "val_map"
    fitting, metadata = "letterbox", MappingProxyType({"min_confidence": _CONFIDENT})
    hub_tag = "object-detection"

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        if hasattr(x, "files") and (image_size or not isinstance(x, Letterboxed | CachedBatches)):
            x = x.files
        return super().prepare(model, x, batch_size, image_size)

    def reader(self, files: list[Any], size: tuple[int, int], batch_size: int) -> Reader:
        return Letterboxed(files, size, min(batch_size, self.settings.batch_size))

    def check_targets(self, model: Any, inputs: Any, targets: Any) -> None:
        if isinstance(inputs := images_in(inputs), dict):
            raise ValueError(
                "A detector takes (images, boxes). For KerasCV's batches, use "
                "`dataset.map(datasets.from_keras_cv)`."
            )
        check_boxes(targets, len(inputs), len(model.labels), inputs.shape[1:3])

    def settings_for(self, blueprint: Any) -> Settings:
        return _ON_PHOTOS if isinstance(blueprint.arguments["backbone"], str) else self.settings

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        data = BoxSet(path)
        training, validation = split_for_training(
            data,
            lambda split: data.examples(split, track),
            lambda x: x.file,
            lambda x: x.names != (),
        )
        size = suitable_size(training)
        size = settings.image_size or (_photo_size(size) if hasattr(model, "cached") else size)
        labels = labels_to_train(model, data.labels, settings)
        return TrainingData(
            BoxBatches(training, labels, Batching(size, flip=settings.flip or False, scale=_ZOOM)),
            BoxBatches(validation, labels, Batching(size)),
            {"labels": labels, "image_size": list(size)},
        )

    def stage(self, model: Any, data: TrainingData, settings: Settings) -> Stage:
        data = with_cache(model, data, _CACHED_IMAGES)
        callbacks = [MeanAveragePrecision(data.validation), _Samples(data.validation, settings.out)]
        return replace(super().stage(model, data, settings), validation=None, callbacks=callbacks)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        data = BoxSet(path)
        examples = data.examples(split_to_score(data, split), track)
        print_notes(data.notes.lines())
        batches = BoxBatches(examples, model.labels, Batching(model.image_size))
        return score_boxes(model, batches, batches.targets())

    def predict(
        self, model: Any, inputs: Any, image_size: Any = None, min_confidence: float = _CONFIDENT
    ) -> Predictions:
        images = self.prepare(model, inputs, self.settings.batch_size, image_size)
        found = predict_with_bar(model, images, self.settings.batch_size)
        found["labels"] = np.where(found["confidence"] >= min_confidence, found["labels"], -1)
        return Detections(images, found, model.labels)


def score_boxes(model: Any, images: Any, targets: dict[str, np.ndarray]) -> Scores:
    """Score a reader's images or arrays. The worst have the most misses and false alarms."""
    found, labels = predict_with_bar(model, images, Detection.settings.batch_size), model.labels
    scored = DetectionScores(targets, found)
    worst = worst_rows(scored.misses + scored.false_alarms)

    def plot_mistakes() -> Any:
        shown = [getattr(images, "files", images)[row] for row in worst]
        titles = [
            f"{Path(names_of(images)[row]).name[-30:]}: {scored.misses[row]} missed, "
            f"{scored.false_alarms[row]} false"
            for row in worst
        ]
        return plots.boxes(shown, {k: x[worst] for k, x in found.items()}, labels, titles=titles)

    return Scores(
        scored.metrics,
        len(targets["labels"]),
        {labels[index]: scores for index, scores in scored.by_class().items()},
        lambda: plots.precision_recall({labels[i]: x[0] for i, x in scored.precision.items()}),
        plot_mistakes if len(worst) else None,
    )


def _photo_size(size: tuple[int, int]) -> tuple[int, int]:
    """The same shape in whole cells. Small images gain from more cells, and large ones are slow."""
    area = math.prod(size)
    zoom = math.sqrt(np.clip(area, *_PHOTO_AREAS) / area)
    height, width = (_CELL * max(1, round(side * zoom / _CELL)) for side in size)
    return height, width


class Detections(Predictions):
    """For each image its `file`, and lists of `boxes`, `labels` and `confidence`."""

    def __init__(self, images: Any, found: dict[str, np.ndarray], labels: list[str]) -> None:
        self._images, self._found, self._labels = getattr(images, "files", images), found, labels
        names, results, lines = names_of(images), [], []
        for row, name in enumerate(names):
            real = found["labels"][row] >= 0
            boxes, confidence = (found[key][row, real].tolist() for key in ("boxes", "confidence"))
            classes = [labels[index] for index in found["labels"][row, real]]
            results.append(
                {"file": name, "boxes": boxes, "labels": classes, "confidence": confidence}
            )
            lines += [
                f"{name}  {label}  {sure:.0%}  " + " ".join(f"{corner:.1f}" for corner in box)
                for label, sure, box in zip(classes, confidence, boxes, strict=True)
            ] or [f"{name}  nothing found"]
        titles = [Path(name).name for name in names]
        super().__init__(
            results,
            lines,
            lambda: plots.boxes(self._images, found, labels, min_confidence=0, titles=titles),
        )

    def write_json(self, path: PathLike, source: PathLike | None = None) -> None:
        write_coco(path, self._images, self._found, self._labels, source=source)


class _Samples(keras.callbacks.Callback):
    """Draws the predictions on a few validation images as `samples.png`."""

    def __init__(self, data: Any, folder: Path) -> None:
        super().__init__()
        self.files, self.path = data.files[:_SAMPLES], folder / "samples.png"

    def on_train_end(self, logs: object = None) -> None:
        plots.save(Detection().predict(self.model, self.files).plot(), self.path)

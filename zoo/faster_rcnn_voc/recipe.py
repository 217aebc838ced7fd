"""`keras-spatial train faster_rcnn_voc --mixed-precision`. README.md has the time and scores."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from keras import ops
from matplotlib.cbook import get_sample_data

from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.public import VOC_TEST, VOC_TRAINVAL
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.detection import score_boxes
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.tasks.task import TrainingData
from keras_spatial.training import Settings, Stage
from keras_spatial.training.feature_cache import CachedBatches
from keras_spatial.training.progress import track

SETTINGS = Settings(steps=7500, batch_size=8, learning_rate=1.2e-3, warmup_steps=100)
HELD_OUT = 0.04  # 200 photos
ZOOM = (0.75, 1.33)
OBJECTS_A_CLASS = 200


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    examples = BoxSet(VOC_TRAINVAL.find()).examples("trainval", track)
    held_out = max(1, int(HELD_OUT * len(examples)))
    plain, varied = Batching(model.image_size), Batching(model.image_size, flip=True, scale=ZOOM)
    training = model.cached(BoxBatches(examples[held_out:], model.labels, varied), 2, track)
    validation = BoxBatches(examples[:held_out], model.labels, plain)
    _describe_objects(model.get_layer("descriptions"), training)
    stage = model.task.stage(model, TrainingData(training, validation), settings)
    yield replace(stage, monitor=None)  # 200 photos are too few to choose between late steps


def _describe_objects(layer: Any, data: CachedBatches) -> None:
    """Show the layer equally many objects of each class, or it would mostly see people."""
    pooled, labels = [], []
    for inputs, targets in map(data.__getitem__, range(len(data))):
        is_real = targets["labels"] >= 0
        maps, boxes = map(ops.convert_to_tensor, (inputs["features0"], targets["boxes"]))
        pooled.extend(ops.convert_to_numpy(layer.pooled(maps, boxes))[is_real])
        labels.extend(targets["labels"][is_real])
    rows = [np.flatnonzero(np.equal(labels, x))[:OBJECTS_A_CLASS] for x in np.unique(labels)]
    layer.adapt(np.array(pooled)[np.concatenate(rows)])


def score(model: Any, _: Path | None) -> Scores:
    examples = BoxSet(VOC_TEST.find()).examples("test", track)
    test = BoxBatches(examples, model.labels, Batching(model.image_size))
    return score_boxes(model, model.cached(test, progress=track), test.targets())  # so it resumes


def demo(model: Any, _: int) -> Predictions:
    return model.task.predict(model, [get_sample_data("grace_hopper.jpg", asfileobj=False)])


def golden_inputs(model: Any) -> np.ndarray:
    return read_image(get_sample_data("grace_hopper.jpg", asfileobj=False), model.image_size)[None]


RECIPE = Recipe(SETTINGS, stages, score, demo, golden_inputs)

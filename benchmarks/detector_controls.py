"""What CoordConv and a Relation Network over the proposals add to the photo detector.

    python benchmarks/detector_controls.py --steps 600 --seeds 0 1

Each trains on 2,000 of VOC 2007's trainval photos for the same steps, and is scored on 500 others.
"""

import argparse
import time
from collections.abc import Sequence
from unittest import mock

import keras
from keras import layers

import keras_spatial as ks
from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.public import VOC_TRAINVAL
from keras_spatial.models.detection import faster_rcnn
from keras_spatial.tasks.task import TrainingData


def related_mlp(features: int, widths: Sequence[int]) -> keras.Model:
    """The second stage, in which each region also learns from its pairs with all the others."""
    regions = keras.Input((None, features))
    x = layers.Dense(widths[0], "relu")(regions)
    objects = layers.Concatenate()([layers.Dense(32)(x), regions[..., -4:]])  # size and centre
    network = ks.layers.RelationNetwork((32, 32), (), position_dims=2, pooling="attention", heads=4)
    x += layers.Dense(widths[0], kernel_initializer="zeros")(network(objects, subject=objects))
    return keras.Model(regions, layers.Dense(widths[1], "relu")(x), name="second_stage")


def build(variant: str) -> keras.Model:
    mlp = related_mlp if variant == "relations" else faster_rcnn._mlp
    with mock.patch.object(faster_rcnn, "_mlp", mlp), ks.training.precision(mixed=True):
        return ks.zoo.load("faster_rcnn_voc", False, coordinates=variant != "no CoordConv")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    options = parser.parse_args()

    model, examples = build("shipped"), BoxSet(VOC_TRAINVAL.find()).examples("trainval")
    parts = examples[500:2500], examples[:500]
    readers = (BoxBatches(part, model.labels, Batching(model.image_size)) for part in parts)
    data = TrainingData(*map(model.cached, readers))
    settings = ks.recipe("faster_rcnn_voc").settings.changed(steps=options.steps)
    for seed in options.seeds:
        for variant in ("shipped", "no CoordConv", "relations"):
            keras.utils.set_random_seed(seed)
            model, start = build(variant), time.process_time()
            batch = model.task.stage(model, data, settings).batch
            ks.training.fit(ks.training.Stage(model, batch, settings.steps), seed)
            seconds = time.process_time() - start
            scores = ks.callbacks.score_detector(model, data.validation)
            print(f"{variant}, seed {seed}, {seconds:.0f} s:", scores, flush=True)

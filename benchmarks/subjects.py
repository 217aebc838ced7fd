"""What `everything.py` times: each layer and zoo model, with its inputs and its baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers, ops

import keras_spatial as ks

Data = tuple[Any, Any, Any]
"""Inputs for `predict`, and then inputs and targets for `fit`."""


@dataclass(frozen=True)
class LayerCase:
    """`ours` and `baseline` make a layer, and `shapes` gives its inputs' shapes from a side."""

    ours: Callable[[], Any]
    baseline: Callable[[], Any]
    shapes: Callable[[int], list[tuple[int, ...]]] = lambda side: [(side, side, 24)]


def with_coordinates(cls: type) -> keras.Layer:
    return keras.Sequential([ks.layers.AddCoords(), cls(24, 3, padding="same")])


def concatenated_pairs(objects: Any) -> Any:
    rows = ops.repeat(objects[:, :, None], objects.shape[1], axis=2)
    x = ops.concatenate([rows, ops.swapaxes(rows, 1, 2)], axis=-1)
    for _ in range(4):
        x = layers.Dense(96, "relu")(x)
    return ops.sum(x, axis=(1, 2))


def tile_trunk() -> keras.Layer:
    convolutions = [layers.Conv2D(24, 3, 2, activation="relu") for _ in range(2)]
    return keras.Sequential([*convolutions, layers.Flatten()])


def tile_by_tile(tiles: Any) -> Any:
    trunk = keras.Sequential([tile_trunk(), layers.Dense(128, "relu")])
    x = ops.concatenate([trunk(tile) for tile in ops.unstack(tiles, axis=1)], axis=-1)
    return layers.Dense(100)(layers.Dense(128, "relu")(layers.Dense(128, "relu")(x)))


LAYERS = {
    "AddCoords": LayerCase(ks.layers.AddCoords, layers.ZeroPadding2D),
    "CoordConv": LayerCase(
        lambda: ks.layers.CoordConv(24, 3, padding="same"), lambda: with_coordinates(layers.Conv2D)
    ),
    "CoordConvTranspose": LayerCase(
        lambda: ks.layers.CoordConvTranspose(24, 3, padding="same"),
        lambda: with_coordinates(layers.Conv2DTranspose),
    ),
    "CGC": LayerCase(
        lambda: ks.layers.CGC(24, 3, padding="same"), lambda: layers.Conv2D(24, 3, padding="same")
    ),
    "RelationNetwork": LayerCase(
        lambda: ks.layers.RelationNetwork([96] * 4, ()),
        lambda: concatenated_pairs,
        lambda side: [(side // 2, 24)],
    ),
    "CFN": LayerCase(
        lambda: ks.layers.CFN(tile_trunk(), ks.datasets.jigsaw_permutations(100)),
        lambda: tile_by_tile,
        lambda side: [(9, side, side, 3)],
    ),
    "ObjectPooling": LayerCase(
        lambda: ks.layers.ObjectPooling(12),
        lambda: keras.Sequential([layers.Conv2D(12, 1), layers.GlobalAveragePooling2D()]),
    ),
    "SelectObject": LayerCase(
        ks.layers.SelectObject,
        lambda: lambda objects, query: layers.Attention()([layers.Dense(24)(query), objects]),
        lambda side: [(side**2, 24), (5, 11)],
    ),
    "PlacePatch": LayerCase(
        lambda: ks.layers.PlacePatch(72),
        lambda: lambda patches, _: layers.Resizing(72, 72)(patches),
        lambda side: [(side // 3, side // 3, 3), (2,)],
    ),
    "ScalePixels": LayerCase(ks.layers.ScalePixels, lambda: layers.Rescaling(0.5)),
}
assert set(LAYERS) == set(ks.layers.__all__)

_PAPER_RN = {"design": "paper", "g_units": [256] * 4, "f_units": [256] * 2}
BASELINES: dict[str, dict[str, Any]] = {
    "relation_vqa": _PAPER_RN,
    "cgc_resnet": {"gated": False},
    "jigsaw_pretrainer": {"design": "paper"},
    "coordconv_gan": {"parts": 0},
}
"""By builder, what makes a zoo model its baseline, besides leaving out any coordinates."""

SIDE = 44
LARGER = 10**0.5  # on each side


def make(name: str, large: bool = False, baseline: bool = False) -> keras.Model:
    """Return a compiled model, whose examples are ten times the usual size if `large`."""
    if case := LAYERS.get(name):
        inputs = [*map(keras.Input, case.shapes(round(SIDE * LARGER) if large else SIDE))]
        outputs = (case.baseline if baseline else case.ours)()(*inputs)
        model = keras.Model(inputs if inputs[1:] else inputs[0], outputs)
        model.compile(keras.optimizers.SGD(1e-9), lambda _, y: ops.mean(ops.square(y)))
        return model
    record = ks.zoo.info(name)
    plain = {"coordinates": False} if "coordinates" in record.arguments else {}
    changes = plain | BASELINES.get(record.builder, {}) if baseline else {}
    if large and "image_size" in record.arguments:
        changes["image_size"] = round(np.max(record.arguments["image_size"]) * LARGER)
    return ks.zoo.load(name, pretrained=not changes, **changes)


def data(name: str, model: Any, count: int, large: bool = False) -> Data:
    """Return `count` examples, with targets that mean nothing."""
    rng = np.random.default_rng(0)
    if name in LAYERS:
        x = keras.tree.map_structure(lambda x: rng.random((count, *x.shape[1:]), "f"), model.input)
        return x, x, np.zeros(count)

    def sized(values: np.ndarray) -> np.ndarray:
        values = values.take(range(count), axis=0, mode="wrap")
        if values.ndim == 4:
            side = np.max(model.blueprint.arguments["image_size"])
            rows = np.arange(side) * values.shape[1] // side
            return values[:, rows][:, :, rows].copy()
        return values.repeat(10, axis=1) if large and values.ndim == 3 else values  # a story

    x = keras.tree.map_structure(sized, ks.recipe(name).golden_inputs(model))
    if hasattr(model, "sample"):
        return x, rng.integers(256, size=(count, *model.image_size, 3), dtype="uint8"), None
    if isinstance(model.output, dict):
        corners = [[4, 4, 24, 24], [30, 20, 50, 44], [10, 40, 26, 60]]
        boxes = np.tile(corners, (count, 1, 1)) * x.shape[1] / 64
        return x, x, {"boxes": boxes, "labels": rng.integers(10, size=(count, 3))}
    if model.loss == "sparse_categorical_crossentropy":
        return x, x, rng.integers(2, size=count)
    return x, x, rng.random((count, *model.output.shape[1:]), "f") if model.loss else None

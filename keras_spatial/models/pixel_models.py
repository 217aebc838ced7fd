"""The CoordConv paper's three supervised tasks: between a position and a map of it."""

from typing import Any

import keras
from keras import layers

from keras_spatial.common import (
    ImageSize,
    Tensor,
    check_image_size,
    serializable,
)
from keras_spatial.layers import CoordConv, ScalePixels
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.blueprint import builder
from keras_spatial.models.stacks import LAST, downsample, tile, upsample
from keras_spatial.tasks.positions import PixelClassification, PositionRegression, Rendering


@builder(PixelClassification())
def coordconv_classifier(
    *, image_size: ImageSize = 64, width: int = 16, coordinates: bool = True
) -> "PixelClassifier":
    """Build a model from a position, `(B, 2)` as `(x, y)`, to a probability for every pixel.

    Args:
        image_size: One number, or `(height, width)`.
        width: Channels of the hidden layers.
        coordinates: If False, the control: plain transposed convolutions.

    Returns:
        A compiled `PixelClassifier`. It gives `(B, H * W)`, row by row, and trains on the index.

    >>> coordconv_classifier(image_size=(2, 3)).labels
    ['0,0', '1,0', '2,0', '0,1', '1,1', '2,1']
    """
    centre, logits = _position_to_map(check_image_size(image_size), width, coordinates)
    logits = layers.Flatten(name="pixels", **LAST)(logits)
    probabilities = layers.Activation("softmax", dtype="float32", name="probabilities")(logits)
    return PixelClassifier(centre, probabilities, name="coordconv_classifier")


@builder(Rendering())
def coordconv_renderer(
    *, image_size: ImageSize = 64, width: int = 16, coordinates: bool = True
) -> "Renderer":
    """Build a model from a position, `(B, 2)` as `(x, y)`, to a mask `(B, H, W, 1)` in 0-1.

    Args:
        image_size: One number, or `(height, width)`.
        width: Channels of the hidden layers.
        coordinates: If False, the control: plain transposed convolutions.

    Returns:
        A compiled `Renderer`, which trains on masks of 0 and 1.

    >>> coordconv_renderer(image_size=(8, 12)).output.shape
    (None, 8, 12, 1)
    """
    centre, logits = _position_to_map(check_image_size(image_size), width, coordinates)
    mask = layers.Activation("sigmoid", dtype="float32", name="mask")(logits)
    return Renderer(centre, mask, name="coordconv_renderer")


@builder(PositionRegression())
def coordconv_regressor(
    *, image_size: ImageSize = 64, width: int = 16, coordinates: bool = True
) -> "PlaceRegressor":
    """Build a model from a map `(B, H, W, 1)` with one lit pixel to its position, `(B, 2)`.

    Args:
        image_size: One number, or `(height, width)`.
        width: Channels of the hidden layers.
        coordinates: If False, the control: plain strided convolutions.

    Returns:
        A compiled `PlaceRegressor`, which gives `(x, y)`. The lit pixel may be 1 or 255.

    >>> coordconv_regressor(image_size=8).output.shape
    (None, 2)
    """
    size = check_image_size(image_size)
    onehot = keras.Input((*size, 1), name="onehot")
    if coordinates:
        # The pixel must outweigh the coordinates, so that the maximum is taken where it is.
        x = ScalePixels(10 / 255, name="scale")(onehot)
        x = CoordConv(width, 1, activation="relu", name="locate", **LAST)(x)
        for rows in size:  # one axis at a time: on torch, `predict` is 2.3 times as fast
            x = layers.GlobalMaxPooling1D(**LAST)(layers.Reshape((rows, -1))(x))
    else:
        x = downsample(ScalePixels(10 / 255, name="scale")(onehot), width, coordinates=False)[-1]
        x = layers.Flatten(name="flatten", **LAST)(x)
    x = layers.Dense(2, dtype="float32", name="unit_place")(x)
    half = _half_extent(size)
    centre = layers.Rescaling(half, half, dtype="float32", name="centre")(x)
    return PlaceRegressor(onehot, centre, name="coordconv_regressor")


def _position_to_map(size: tuple[int, int], width: int, coordinates: bool) -> tuple[Tensor, Tensor]:
    centre = keras.Input((2,), name="centre")
    x = layers.Rescaling([1 / half for half in _half_extent(size)], -1, name="unit_place")(centre)
    if not coordinates:
        return centre, upsample(x, size, 1, width, coordinates=False)
    x = tile(x, size)
    x = CoordConv(width, 1, activation="relu", name="compare", **LAST)(x)
    # One pixel is a small step in coordinates, and the layers after this must tell it.
    x = layers.Rescaling(4.0, name="zoom")(x)
    x = layers.Dense(width, "relu", name="mix")(x)
    return centre, layers.Dense(1, name="logits")(x)


def _half_extent(size: tuple[int, int]) -> list[float]:
    """In the order `(x, y)`."""
    return [max(side - 1, 1) / 2 for side in reversed(size)]


def _optimizer(learning_rate: Any, weight_decay: float) -> keras.Optimizer:
    return keras.optimizers.AdamW(learning_rate, weight_decay, global_clipnorm=1.0)


@serializable
class PixelClassifier(SpatialModel):
    """What `coordconv_classifier` returns. Its labels are the pixels, as `"x,y"`."""

    @property
    def labels(self) -> list[str]:
        height, width = self.get_layer("pixels").input.shape[1:3]
        return [f"{x},{y}" for y in range(height) for x in range(width)]

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        accuracy = keras.metrics.SparseCategoricalAccuracy(name="accuracy")
        loss = "sparse_categorical_crossentropy"
        self.compile(_optimizer(learning_rate, 0.1), loss, metrics=[accuracy])


@serializable
class Renderer(SpatialModel):
    """What `coordconv_renderer` returns."""

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        iou = keras.metrics.BinaryIoU([1], name="iou")
        self.compile(_optimizer(learning_rate, 0.1), "binary_crossentropy", metrics=[iou])


@serializable
class PlaceRegressor(SpatialModel):
    """What `coordconv_regressor` returns."""

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(_optimizer(learning_rate, 0.0), "mean_absolute_error")

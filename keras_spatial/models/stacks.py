"""Blocks and stacks of convolutions that several builders use."""

import math
from collections.abc import Sequence
from typing import Any

from keras import Model, initializers, layers

from keras_spatial.common import Tensor, check_count
from keras_spatial.layers import CoordConv, CoordConvTranspose, ScalePixels
from keras_spatial.layers.normalization import BatchNorm

LAST: dict[str, Any] = {"data_format": "channels_last"}
"""Models keep their layout, whatever the user's Keras setting is."""

_OPTIONS: dict[str, Any] = {"strides": 2, "padding": "same", **LAST}


def tile(vector: Tensor, size: Sequence[int]) -> Tensor:
    """Repeat `(B, C)` over a canvas, as `(B, *size, C)`."""
    x = layers.RepeatVector(math.prod(size), name="repeat")(vector)
    return layers.Reshape((*size, vector.shape[-1]), name="tile")(x)


def scaled(x: Tensor, factor: float, offset: float = 0.0) -> Tensor:
    """A layer, since arithmetic on a symbolic tensor makes Keras import TensorFlow: seconds."""
    return layers.Rescaling(factor, offset)(x)


def on_images(backbone: Model, images: Tensor) -> Tensor:
    """Run a backbone on images in 0-255 or 0-1. A second guess of the range would misread black."""
    guesses = any(isinstance(layer, ScalePixels) for layer in backbone.layers)
    return backbone(images if guesses else ScalePixels()(images))


def normed(
    x: Tensor, filters: int, size: int, strides: int, name: str, cls: type = layers.Conv2D
) -> Tensor:
    """A convolution and batch norm."""
    x = cls(filters, size, strides, "same", use_bias=False, name=f"{name}_conv", **LAST)(x)
    return BatchNorm(name=f"{name}_norm")(x)


def normed_relu(
    x: Tensor, filters: int, size: int, strides: int, name: str, cls: type = layers.Conv2D
) -> Tensor:
    return layers.ReLU(name=f"{name}_relu")(normed(x, filters, size, strides, name, cls))


def downsample(
    maps: Tensor, width: int, coordinates: bool, initializer: type = initializers.HeUniform
) -> list[Tensor]:
    """Halve the size four times, and return the map after each."""
    convolution = CoordConv if coordinates else layers.Conv2D
    levels = []
    for depth, filters in enumerate([check_count("width", width)] * 3 + [2 * width]):
        maps = convolution(
            filters,
            4 if depth == 0 else 3,
            activation="leaky_relu",
            kernel_initializer=initializer(),
            name=f"down{depth}",
            **_OPTIONS,
        )(maps)
        levels.append(maps)
    return levels


def upsample(
    vector: Tensor, size: tuple[int, int], channels: int, width: int, coordinates: bool
) -> Tensor:
    """Project a vector to a coarse map, and double that four times to `(B, *size, channels)`."""
    convolution = CoordConvTranspose if coordinates else layers.Conv2DTranspose
    hidden = [check_count("width", width), width, math.ceil(width / 2)]
    coarse = (*(math.ceil(side / 16) for side in size), 2 * width)
    x = layers.Dense(math.prod(coarse), "leaky_relu", name="project")(vector)
    x = layers.Reshape(coarse, name="coarse")(x)
    for depth, filters in enumerate(hidden):
        x = convolution(filters, 4, activation="leaky_relu", name=f"up{depth}", **_OPTIONS)(x)
    x = convolution(channels, 4, name="up3", **_OPTIONS)(x)
    return layers.Cropping2D([(0, -side % 16) for side in size], name="crop", **LAST)(x)

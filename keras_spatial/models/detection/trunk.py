"""From images to feature maps, and to the proposal network's scores on them."""

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers, ops, tree

from keras_spatial.common import Shape, Tensor, check_count, serializable
from keras_spatial.layers import CoordConv, ScalePixels
from keras_spatial.models.stacks import LAST, normed_relu, on_images

_STEEPNESS = 64  # a step rises over four of 255 grey levels
_OBJECT_PRIOR = -3.0  # the first logit: most anchors are background


def small_backbone(width: int, coordinates: bool, brightness_steps: bool) -> keras.Model:
    """Down to a stride of 16 for context, and back up to one map with a stride of 4."""
    image = keras.Input((None, None, 3), name="image")
    x = ScalePixels(1 / 255, name="scale")(image)
    if brightness_steps:
        x = BrightnessSteps(name="steps")(x)
    stem = CoordConv if coordinates else layers.Conv2D
    x = normed_relu(x, check_count("width", width, 3) // 3, 3, 2, "stem", stem)
    levels = []
    for stride, filters in [(4, width), (8, 2 * width), (16, 2 * width)]:
        x = normed_relu(x, filters, 3, 2, f"stride{stride}a")
        x = normed_relu(x, filters, 3, 1, f"stride{stride}b")
        levels.append(x)
    return keras.Model(image, top_down(levels, width)[0], name="backbone")


def find_strides(backbone: keras.Model) -> list[int]:
    """Return the stride of each of the backbone's outputs, as Keras flattens them."""
    if not getattr(backbone, "inputs", None) or any(
        len(x.shape) != 4 for x in (*backbone.inputs, *backbone.outputs)
    ):
        raise ValueError(
            "`backbone` must be a Functional model from (B, H, W, 3) images to one or more "
            "(B, h, w, C) feature maps. Leave out its pooling and classifier, as with "
            f"`include_top=False` or `models.as_backbone`. Received: {backbone!r}"
        )
    height, width = (side or 896 for side in backbone.inputs[0].shape[1:3])
    maps = tree.flatten(backbone.compute_output_spec(keras.KerasTensor((1, height, width, 3))))
    return [round(height / x.shape[1]) for x in maps]


def first_stage(
    backbone: keras.Model,
    strides: list[int],
    own: bool,
    width: int,
    anchors: int,
    coordinates: bool,
) -> keras.Model:
    """Return a model from images to lists, finest first, of `maps`, `objectness` and `offsets`.

    Args:
        strides: From `find_strides`.
        own: Whether this is `small_backbone`, which scales its input and has `width` channels.
        anchors: How many there are in each cell.
    """
    x = image = keras.Input((*backbone.inputs[0].shape[1:3], 3), name="image")
    if None in image.shape[1:]:
        x = PadToMultiple(max(16, *strides), name="pad")(x)
    maps = tree.flatten(on_images(backbone, x))
    if not own:
        maps = top_down([maps[strides.index(stride)] for stride in sorted(strides)], width)

    outputs = {"maps": maps, **proposal_network(maps, anchors, coordinates)}
    return keras.Model(image, outputs, name="first_stage")


def proposal_network(
    maps: Sequence[Tensor], anchors: int, coordinates: bool, name: str = "rpn"
) -> dict[str, list[Tensor]]:
    """Return the `objectness` and `offsets` on each of the maps, which share the layers."""
    convolution, width = CoordConv if coordinates else layers.Conv2D, maps[0].shape[-1]
    look = convolution(width, 3, padding="same", activation="relu", name=f"{name}_conv", **LAST)
    small = {"kernel_initializer": keras.initializers.RandomNormal(stddev=0.01), **LAST}
    prior = keras.initializers.Constant(_OBJECT_PRIOR)
    score = layers.Conv2D(anchors, 1, bias_initializer=prior, name=f"{name}_objectness", **small)
    move = layers.Conv2D(4 * anchors, 1, name=f"{name}_offsets", **small)
    hidden = [look(x) for x in maps]
    return {"objectness": [*map(score, hidden)], "offsets": [*map(move, hidden)]}


def top_down(levels: Sequence[Tensor], width: int, prefix: str = "") -> list[Tensor]:
    """A feature pyramid: each level in `width` channels, with all the coarser ones added."""
    merged: list[Tensor] = []
    for index, level in reversed(list(enumerate(levels))):
        x = layers.Conv2D(width, 1, name=f"{prefix}lateral{index}", **LAST)(level)
        merged.insert(0, AddCoarser(name=f"{prefix}merge{index}")(x, merged[0]) if merged else x)
    return merged


@serializable
class BrightnessSteps(layers.Layer):
    """Appends to RGB in 0-1 whether it is brighter than a quarter, a half and three quarters.

    A strided layer is slow to learn on which side of an outline each single pixel lies. With these
    channels it is told, and boxes are right to a fraction of a pixel much sooner.
    """

    def call(self, images: Tensor) -> Tensor:
        mix = np.hstack([np.eye(3), np.full((3, 3), _STEEPNESS / 3)])
        shift = np.array([0, 0, 0, -0.25, -0.5, -0.75]) * _STEEPNESS + [0, 0, 0, 0.5, 0.5, 0.5]
        mix, shift = (ops.convert_to_tensor(x, images.dtype) for x in (mix, shift))
        return ops.clip(ops.matmul(images, mix) + shift, 0.0, 1.0)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], 6


@serializable
class AddCoarser(layers.Layer):
    """Adds to each cell of a fine map the cell of a coarser map that covers it."""

    def call(self, fine: Tensor, coarse: Tensor) -> Tensor:
        (height, width), (_, rows, columns, channels) = ops.shape(fine)[1:3], ops.shape(coarse)
        down, across = (height + rows - 1) // rows, (width + columns - 1) // columns
        cells = ops.tile(coarse[:, :, None, :, None], (1, 1, down, 1, across, 1))
        enlarged = ops.reshape(cells, (-1, rows * down, columns * across, channels))
        return fine + enlarged[:, :height, :width]

    def compute_output_shape(self, fine_shape: Shape, coarse_shape: Shape) -> Shape:
        return fine_shape


@serializable
class PadToMultiple(layers.Layer):
    """Adds black below and to the right, up to the next multiple of a size.

    Keras's "same" padding shifts a strided map by half a cell when a side is odd. After this layer
    none is, so boxes are as exact at every size as at the one that training used.
    """

    def __init__(self, multiple: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.multiple = multiple

    def call(self, images: Tensor) -> Tensor:
        below, right = (self._padded(side) - side for side in ops.shape(images)[1:3])
        return ops.pad(images, [[0, 0], [0, below], [0, right], [0, 0]])

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], *(side and self._padded(side) for side in shape[1:3]), shape[3]

    def _padded(self, side: Tensor) -> Tensor:
        return (side + self.multiple - 1) // self.multiple * self.multiple

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "multiple": self.multiple}

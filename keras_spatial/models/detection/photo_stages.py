"""The two stages on a pretrained backbone, whose maps know the classes well but are coarse."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import KerasTensor, layers, ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.layers import ScalePixels
from keras_spatial.layers.normalization import BatchNorm
from keras_spatial.models.detection.stages import OFFSET_UNITS
from keras_spatial.models.detection.trunk import PadToMultiple, proposal_network, top_down
from keras_spatial.models.stacks import LAST, normed_relu
from keras_spatial.ops.boxes import centres, clip_to, decode, sides
from keras_spatial.ops.roi_align import roi_align

_DROPOUT = 0.15
_CONTEXT = 1.3  # a region is pooled this much larger, or its object's edges would not show
_GEOMETRY_UNIT = 128  # pixels


def first_stage(
    given: Sequence[Tensor], stride: int, width: int, anchors: int, coordinates: bool
) -> keras.Model:
    """Return a model from `[image, *features]` to `maps`, `objectness` and `offsets`.

    The maps have half of the features' stride, that stride, and twice it.

    Args:
        given: The backbone's maps, finest first.
        stride: Of the finest.
        anchors: How many there are in each cell.
    """
    image = keras.Input((None, None, 3), name="image")
    features = [keras.Input(x.shape[1:]) for x in given]
    x = layers.Dropout(_DROPOUT, name="dropout")(
        BatchNorm(name="norm")(top_down(features, width)[0])
    )

    # Small objects and tight boxes need the pixels. Each cell says what is in its four quarters.
    pixels = ScalePixels(1 / 64, -2.0, name="scale")(PadToMultiple(2 * stride, name="pad")(image))
    pixels = normed_relu(pixels, width // 4, stride // 2, stride // 2, "pixels")
    quarters = Quarters(name="quarters")(layers.Conv2D(width, 1, name="split", **LAST)(x))
    fine = normed_relu(layers.Add(name="add")([pixels, quarters]), width // 4, 3, 1, "fine")

    # A large object's proposal needs a view of all of it.
    wide = normed_relu(x, width // 2, 3, 2, "wide")
    widest = normed_relu(normed_relu(wide, width // 2, 3, 2, "wider"), width // 2, 3, 1, "widest")
    seen = [fine, *top_down([x, wide, widest], width // 2, "context_")[:2]]

    scores = [
        proposal_network([level], anchors, coordinates, f"rpn{index}")
        for index, level in enumerate(seen)
    ]
    outputs = {key: [level[key][0] for level in scores] for key in scores[0]}
    return keras.Model([image, *features], {"maps": [fine, x, wide], **outputs}, name="first_stage")


@serializable
class Quarters(layers.Layer):
    """Depth to space: `(B, h, w, 4 * C)` to `(B, 2 * h, 2 * w, C)`."""

    def call(self, x: Tensor) -> Tensor:
        (height, width), channels = ops.shape(x)[1:3], x.shape[-1] // 4
        x = ops.swapaxes(ops.reshape(x, (-1, height, width, 2, 2 * channels)), 2, 3)
        return ops.reshape(x, (-1, 2 * height, 2 * width, channels))

    def compute_output_shape(self, shape: Any) -> Shape:
        return shape[0], *(side and 2 * side for side in shape[1:3]), shape[3] // 4


@serializable
class ContextPooling(ConfiguredLayer):
    """ROI align of `(B, K, 4)` boxes and their surroundings, from both of the two finest maps.

    Each row ends with its box's log width and height, and its centre.
    """

    def __init__(self, strides: Sequence[int], size: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # boxes need all of float32
        self.strides = list(strides)
        self.size = size

    def call(self, maps: list[Tensor], boxes: Tensor) -> Tensor:
        middle, size = centres(boxes), sides(boxes)
        half = size * (_CONTEXT / 2)
        around = ops.concatenate([middle - half, middle + half], axis=-1)
        fine = roi_align(maps[:1], self.strides[:1], around, 2 * self.size)
        coarse = roi_align(maps[1:2], self.strides[1:2], around, self.size)
        geometry = ops.concatenate([ops.log(size / _GEOMETRY_UNIT), middle / _GEOMETRY_UNIT], -1)
        return ops.concatenate([fine, coarse, ops.cast(geometry, fine.dtype)], axis=-1)

    def compute_output_spec(self, maps: list[KerasTensor], boxes: KerasTensor) -> KerasTensor:
        features = self.size**2 * (4 * maps[0].shape[-1] + maps[1].shape[-1]) + 4
        return KerasTensor((*boxes.shape[:2], features), maps[0].dtype)


@serializable
class Refinement(layers.Layer):
    """Moves proposals by the second stage's offsets, so that it can look at them again."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})

    def call(self, images: Tensor, proposals: Tensor, offsets: Tensor) -> Tensor:
        return clip_to(
            images, decode(ops.stop_gradient(offsets) * ops.array(OFFSET_UNITS), proposals)
        )[0]

    def compute_output_spec(self, _: Any, proposals: KerasTensor, __: Any) -> KerasTensor:
        return KerasTensor(proposals.shape)

"""The first layer of every model that takes images."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.ops.pixels import range_factor


@serializable
class ScalePixels(ConfiguredLayer):
    """Computes `pixels * scale + offset`, with pixels in 0-255.

    A float image with no value above 1.5 is taken to be in 0-1, and is multiplied by 255 first.
    Each is judged alone, and a black one is the same either way. Integers are never multiplied.

    >>> images = ops.convert_to_tensor([[[0.0, 255.0]], [[0.0, 1.0]]])
    >>> ops.convert_to_numpy(ScalePixels(scale=2.0)(images)).tolist()
    [[[0.0, 510.0]], [[0.0, 510.0]]]
    """

    def __init__(self, scale: float = 1.0, offset: float = 0.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.scale = scale
        self.offset = offset
        self.input_spec = keras.InputSpec(min_ndim=2)

    def call(self, images: Tensor) -> Tensor:
        scale = range_factor(images) * self.scale
        return ops.cast(images, self.compute_dtype) * scale + self.offset

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape

"""Coordinate channels (Liu et al., arXiv:1807.03247)."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.layers.layout import channel_axis, check_data_format, spatial_rank
from keras_spatial.ops.coordinates import append_coordinates


@serializable
class AddCoords(ConfiguredLayer):
    """Appends one channel per spatial axis, running from -1 to 1 along that axis.

    Takes `(B, *sizes, C)` with one to three spatial axes, and returns
    `(B, *sizes, C + len(sizes) + with_r)`. An axis of length 1 has the coordinate 0. A mask is
    passed on unchanged.

    Args:
        with_r: Also append the distance in pixels from the centre of the grid, scaled so that
            the centre is -1 and the corners are 1.
        data_format: `"channels_last"` or `"channels_first"`. Defaults to Keras's setting.

    >>> coordinates = AddCoords()(ops.zeros((1, 3, 1)))
    >>> ops.convert_to_numpy(coordinates)[0].tolist()
    [[0.0, -1.0], [0.0, 0.0], [0.0, 1.0]]
    """

    def __init__(self, with_r: bool = False, data_format: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.with_r = with_r
        self.data_format = check_data_format(data_format)
        self.supports_masking = True

    def build(self, input_shape: Shape) -> None:
        self.input_spec = keras.InputSpec(ndim=spatial_rank(self, input_shape) + 2)

    def call(self, inputs: Tensor) -> Tensor:
        inputs = ops.cast(inputs, self.compute_dtype)
        return append_coordinates(inputs, self.with_r, self.data_format)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        shape, axis = list(input_shape), channel_axis(self.data_format)
        if (channels := shape[axis]) is not None:
            shape[axis] = channels + spatial_rank(self, input_shape) + self.with_r
        return tuple(shape)

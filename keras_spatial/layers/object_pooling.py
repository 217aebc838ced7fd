"""Pooling the cells of a feature map into a few learned objects."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, check_count, serializable
from keras_spatial.layers.layout import channel_count, spatial_rank
from keras_spatial.layers.normalization import standardise
from keras_spatial.ops.coordinates import coordinate_channels
from keras_spatial.ops.sets import flatten_cells, masked_softmax

# A softmax over hundreds of cells starts out flat, and without this takes long to find anything.
_SHARPNESS = 4.0


@serializable
class ObjectPooling(ConfiguredLayer):
    """Pools a channels-last feature map into objects, each by a spatial softmax of its own.

    Takes `(B, *sizes, C)` and returns `(B, num_objects, C + len(sizes))`. An object is its
    layer-normed features plus a learned tag, followed by its expected position, which is finer
    than a cell. Masked cells are left out.

    Args:
        num_objects: How many objects to find. A few more than a scene holds trains best.
        extent: Positions run from `-extent` to `extent`. Above 1, small differences in position
            weigh more beside the features.

    >>> tuple(ObjectPooling(8)(ops.ones((2, 19, 19, 32))).shape)
    (2, 8, 34)
    """

    def __init__(self, num_objects: int, *, extent: float = 1.0, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.num_objects = check_count("num_objects", num_objects)
        self.extent = extent
        self.norm = keras.layers.LayerNormalization(name="norm", dtype=self.dtype_policy)

    def build(self, input_shape: Shape) -> None:
        channels = channel_count(self, input_shape)
        rank = spatial_rank(self, input_shape)
        self.input_spec = keras.InputSpec(ndim=rank + 2, axes={-1: channels})
        self.queries = self.add_weight((channels, self.num_objects), name="queries")
        self.tags = self.add_weight((self.num_objects, channels), name="tags")
        self.norm.build((None, self.num_objects, channels))

    def call(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        inputs = ops.cast(inputs, self.compute_dtype)
        cells, mask = flatten_cells(inputs, mask)
        coordinates, _ = flatten_cells(coordinate_channels(inputs, False, "channels_last"), None)
        scores = ops.matmul(cells, self.queries * _SHARPNESS)
        shares = masked_softmax(ops.swapaxes(scores, 1, 2), mask)
        features = self._normalise(ops.matmul(shares, cells)) + self.tags
        positions = ops.matmul(shares, coordinates[0]) * self.extent
        return ops.concatenate([features, positions], axis=-1)

    def _normalise(self, x: Tensor) -> Tensor:
        """What `self.norm(x)` computes, in operations that torch can export to ONNX."""
        unit = standardise(x, -1, self.norm.epsilon)
        return ops.cast(unit * self.norm.gamma + self.norm.beta, self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        width = channel_count(self, input_shape) + spatial_rank(self, input_shape)
        return (input_shape[0], self.num_objects, width)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None) -> None:
        """The cells are pooled away, and their mask with them."""

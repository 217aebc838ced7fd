"""Picking the object that a question is about."""

import math
from typing import Any

import keras
from keras import ops

from keras_spatial.common import Shape, Tensor, serializable
from keras_spatial.layers.layout import channel_count
from keras_spatial.ops.sets import flatten_cells, masked_softmax


@serializable
class SelectObject(keras.layers.Layer):
    """Returns the softmax-weighted mean of the objects whose features match a query.

    Its output is what `RelationNetwork` takes as `subject`.

    Call arguments:
        objects: `(B, N, D)`.
        query: `(B, C)`, or `(B, Q, C)` for several questions about the same objects.
        objects_mask: `(B, N)`, False for padding.

    Returns:
        `(B, D)` or `(B, Q, D)`.

    >>> tuple(SelectObject()(ops.ones((2, 8, 34)), ops.ones((2, 11))).shape)
    (2, 34)
    """

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.input_spec = keras.InputSpec(ndim=3)

    def build(self, objects_shape: Shape, query_shape: Shape) -> None:
        shape = (channel_count(self, query_shape), channel_count(self, objects_shape))
        # Start undecided and move slowly: a choice made before the objects mean anything sticks.
        self.kernel = self.add_weight(shape, "zeros", name="kernel")
        self.scale = 2 / math.sqrt(shape[1])

    def call(self, objects: Tensor, query: Tensor, objects_mask: Tensor | None = None) -> Tensor:
        objects, mask = flatten_cells(ops.cast(objects, self.compute_dtype), objects_mask)
        wanted = ops.matmul(ops.cast(query, self.compute_dtype), self.kernel) * self.scale
        single = len(query.shape) == 2
        if single:
            wanted = ops.expand_dims(wanted, 1)
        shares = masked_softmax(ops.matmul(wanted, ops.swapaxes(objects, 1, 2)), mask)
        selected = ops.matmul(shares, objects)
        return ops.squeeze(selected, 1) if single else selected

    def compute_output_shape(self, objects_shape: Shape, query_shape: Shape) -> Shape:
        return (*query_shape[:-1], objects_shape[-1])

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None) -> None:
        """The objects' axis is pooled away, and their mask with it."""

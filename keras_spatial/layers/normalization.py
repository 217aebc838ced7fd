"""The normalisations that the package's own layers and models use."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.ops.batch_norm import torch_batch_norm


@serializable
class BatchNorm(keras.layers.BatchNormalization):
    """Keras's layer, which trains as one kernel on torch."""

    def __init__(self, momentum: float = 0.9, **kwargs: Any) -> None:
        super().__init__(momentum=momentum, **kwargs)

    def call(self, inputs: Tensor, training: bool | None = None, mask: Any = None) -> Tensor:
        is_usual = self.axis == -1 and self.center and self.scale and not self.synchronized
        is_usual = is_usual and mask is None and self.variable_dtype == "float32"
        if not (is_usual and training and self.trainable and keras.backend.backend() == "torch"):
            return super().call(inputs, training=training, mask=mask)
        inputs = ops.cast(inputs, self.compute_dtype)
        outputs, *moments = torch_batch_norm(
            inputs, self.gamma.value, self.beta.value, self.epsilon
        )
        for moving, value in zip((self.moving_mean, self.moving_variance), moments, strict=True):
            moving.assign(moving.value * self.momentum + value * (1 - self.momentum))
        return outputs


@serializable
class ContextNorm(keras.layers.Layer):
    """Layer norm over both axes of `(..., d, C)`, with a scale and an offset for each channel."""

    epsilon = 1e-3

    def build(self, input_shape: Shape) -> None:
        self.gamma = self.add_weight(input_shape[-1:], "ones", name="gamma")
        self.beta = self.add_weight(input_shape[-1:], "zeros", name="beta")

    def call(self, inputs: Tensor) -> Tensor:
        x = standardise(inputs, (-2, -1), self.epsilon)
        return ops.cast(x, self.compute_dtype) * self.gamma + self.beta


@serializable
class UnitVariance(ConfiguredLayer):
    """Layer norm with no weights."""

    def __init__(self, axes: Sequence[int] = (-1,), **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.axes = tuple(axes)

    def call(self, inputs: Tensor) -> Tensor:
        return ops.cast(standardise(inputs, self.axes), self.compute_dtype)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return input_shape


def standardise(x: Tensor, axis: int | tuple[int, ...], epsilon: float = 1e-3) -> Tensor:
    """To a mean of 0 and a variance of 1, as float32, in operations that torch exports to ONNX."""
    x = ops.cast(x, "float32")
    x = x - ops.mean(x, axis=axis, keepdims=True)
    return x * ops.rsqrt(ops.mean(ops.square(x), axis=axis, keepdims=True) + epsilon)

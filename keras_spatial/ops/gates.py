"""Gates, `sigmoid(by_input + by_output)`, from `(B, taps, C)` and `(B, taps, O)` logits."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import Tensor

_LARGEST_LOGIT = 40.0


def gates(by_input: Tensor, by_output: Tensor, kernel_shape: tuple[int, ...]) -> Tensor:
    """Return `(B, *kernel_shape)`: each output channel's gates on the inputs of its group."""
    terms = _broadcastable(by_input, by_output, kernel_shape)
    return ops.reshape(_sigmoid_of_sum(*terms), (-1, *kernel_shape))


def gated_kernels(kernel: Tensor, by_input: Tensor, by_output: Tensor) -> Tensor:
    """Return `kernel * gates`."""
    if keras.backend.backend() != "jax":
        return kernel * gates(by_input, by_output, kernel.shape)
    a, b = _broadcastable(by_input, by_output, kernel.shape)
    weights = ops.reshape(kernel, (*a.shape[1:3], -1))
    return ops.reshape(ops.custom_gradient(_with_gradient)(weights, a, b), (-1, *kernel.shape))


def _with_gradient(weights: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Any]:
    """XLA is slow to sum over middle axes. With this, CGC on 32×7×7×256 trains twice as fast."""
    values = _sigmoid_of_sum(a, b)
    kernels = values * weights
    (count, taps, inputs, outputs), spread = values.shape, a.shape[-1]

    def gradient(upstream: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        to_weights = upstream * values
        to_logits = to_weights * (weights - kernels)
        to_b = ops.matmul(ops.ones((count, taps, 1, inputs), a.dtype), to_logits)
        if spread == 1:
            to_logits = ops.matmul(to_logits, ops.ones((outputs, 1), a.dtype))
        ones = ops.ones((1, count), a.dtype)
        to_weights = (
            ops.matmul(ones, ops.reshape(to_weights, (count, -1))) if count > 1 else to_weights
        )
        return ops.reshape(to_weights, weights.shape), to_logits, to_b

    return kernels, gradient


def _broadcastable(
    by_input: Tensor, by_output: Tensor, kernel_shape: tuple[int, ...]
) -> tuple[Tensor, Tensor]:
    """Return the two terms in shapes whose sum is `(B, taps, C / groups, O)`."""
    inputs, outputs = kernel_shape[-2:]
    batch, taps, channels = ops.shape(by_input)
    if (groups := channels // inputs) == 1:
        return ops.expand_dims(by_input, 3), ops.expand_dims(by_output, 2)
    a = ops.swapaxes(ops.reshape(by_input, (batch, taps, groups, inputs)), 2, 3)
    return ops.repeat(a, outputs // groups, axis=3), ops.expand_dims(by_output, 2)


def _sigmoid_of_sum(a: Tensor, b: Tensor) -> Tensor:
    if keras.backend.backend() != "jax":
        return ops.sigmoid(a + b)
    # The same, with no exponential per element: CGC on 32×7×7×256 predicts 1.4 times as fast.
    x, y = (ops.clip(ops.cast(z, "float32"), -_LARGEST_LOGIT, _LARGEST_LOGIT) for z in (a, b))
    return ops.cast(1 / (1 + ops.exp(-x) * ops.exp(-y)), a.dtype)

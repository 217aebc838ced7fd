"""The forms of CoordConv's steps that each backend runs fastest. All give the same values."""

import functools
import math
from collections.abc import Callable

import keras
from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.windows import Windows


def convolve(maps: Tensor, kernel: Tensor, windows: Windows, data_format: str) -> Tensor:
    """`ops.conv`, as a matrix product where that is the same and XLA runs it faster."""
    is_product = (
        _is_pointwise(kernel) and max(windows.strides) == 1 and data_format == "channels_last"
    )
    if not (is_product and keras.backend.backend() == "jax"):
        return windows.convolve(maps, kernel, data_format)
    channels, filters = kernel.shape[-2:]
    flat = ops.matmul(ops.reshape(maps, (-1, channels)), ops.reshape(kernel, (channels, filters)))
    return ops.reshape(flat, (*maps.shape[:-1], filters))


def trains_faster_concatenated(kernel: Tensor) -> bool:
    """XLA is slow at a wide kernel's gradient over a batch of one, which the coordinates are."""
    return keras.backend.backend() == "jax" and not _is_pointwise(kernel)


def add_to_batch(batch: Tensor, shared: Tensor) -> Tensor:
    """Return `batch + shared`, where `shared` is a batch of one. `batch` may be overwritten."""
    backend = keras.backend.backend()
    if backend == "jax":
        return _jax_add()(batch, shared)
    if backend == "torch" and not (batch.requires_grad or shared.requires_grad):
        return batch.add_(shared)
    return batch + shared


def _is_pointwise(kernel: Tensor) -> bool:
    return math.prod(kernel.shape[:-2]) == 1


@functools.cache
def _jax_add() -> Callable[[Tensor, Tensor], Tensor]:
    import jax

    def backward(_: None, gradient: Tensor) -> tuple[Tensor, Tensor]:
        # XLA's sum over a leading axis is many times slower on a CPU than this product.
        ones = jax.numpy.ones((1, gradient.shape[0]), gradient.dtype)
        return gradient, jax.numpy.tensordot(ones, gradient, axes=1, precision="highest")

    add = jax.custom_vjp(lambda batch, shared: batch + shared)
    add.defvjp(lambda batch, shared: (batch + shared, None), backward)
    return add

"""A dense layer on a large table, in the form that each backend runs fastest."""

import keras
from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.fast_convolution import add_to_batch


def dense_relu(x: Tensor, kernel: Tensor, bias: Tensor) -> Tensor:
    """Return `relu(x @ kernel + bias)`."""
    backend = keras.backend.backend()
    if backend == "tensorflow":
        return ops.relu(ops.matmul(x, kernel) + bias)
    rows = ops.reshape(x, (-1, x.shape[-1]))
    if backend == "torch":
        rows = bias.addmm(rows, kernel).relu_()
    else:
        rows = ops.relu(add_to_batch(ops.matmul(rows, kernel), bias[None]))
    return ops.reshape(rows, (*x.shape[:-1], kernel.shape[-1]))

"""Batch normalisation as one kernel, on the backends that do not fuse it."""

import keras

from keras_spatial.common import Tensor


def can_fuse(x: Tensor) -> bool:
    backend = keras.backend.backend()
    return backend == "torch" or (backend == "tensorflow" and len(x.shape) == 4)


def fused_batch_norm(
    x: Tensor, gamma: Tensor, beta: Tensor, epsilon: float
) -> tuple[Tensor, Tensor, Tensor]:
    """Normalise over all axes but the last. Returns the result, the mean and the variance."""
    if keras.backend.backend() == "torch":
        import torch

        y, mean, precision = torch.native_batch_norm(
            x.movedim(-1, 1), gamma, beta, None, None, True, 0.0, epsilon
        )
        return y.movedim(1, -1), mean.detach(), (precision.detach() ** -2 - epsilon).relu()

    import tensorflow as tf

    y, mean, unbiased = tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, epsilon=epsilon)
    count = tf.cast(tf.reduce_prod(tf.shape(x)[:-1]), unbiased.dtype)
    return y, tf.stop_gradient(mean), tf.stop_gradient(unbiased) * (1 - 1 / count)


def fused_scaling(
    x: Tensor, gamma: Tensor, beta: Tensor, mean: Tensor, variance: Tensor, epsilon: float
) -> Tensor:
    """Normalise the last axis with known statistics."""
    if keras.backend.backend() == "torch":
        import torch

        normalise = torch.nn.functional.batch_norm
        return normalise(x.movedim(-1, 1), mean, variance, gamma, beta, eps=epsilon).movedim(1, -1)

    import tensorflow as tf

    options = {"epsilon": epsilon, "is_training": False}
    return tf.compat.v1.nn.fused_batch_norm(x, gamma, beta, mean, variance, **options)[0]

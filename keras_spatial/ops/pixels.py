"""Pixel ranges."""

from keras import backend, ops

from keras_spatial.common import Tensor

BRIGHTEST_UNIT_PIXEL = 1.5
"""Above 1, because resizing a 0-1 image with a cubic filter overshoots."""


def is_images(x: Tensor) -> bool:
    return len(x.shape) >= 4 and x.shape[-1] == 3


def as_floats(x: Tensor) -> Tensor:
    """Return integer images as floats that read the same, and anything else as it is.

    Keras casts a model's inputs, and then a nearly black image would be taken for one in 0-1.
    """
    if not (is_images(x) and _is_integer(x)):
        return x
    images = ops.cast(x, "float32")
    return images / range_factor(images)


def range_factor(images: Tensor) -> Tensor:
    """Return what brings each image to 0-255: 255 for floats that lie in 0-1, and else 1."""
    if _is_integer(images):
        return 1.0
    brightest = ops.max(images, axis=tuple(range(1, len(images.shape))), keepdims=True)
    return 1 + 254 * ops.cast(ops.stop_gradient(brightest) <= BRIGHTEST_UNIT_PIXEL, images.dtype)


def to_unit(images: Tensor) -> Tensor:
    """Return images in either range as float32 in 0-1."""
    return ops.cast(images, "float32") * (ops.cast(range_factor(images), "float32") / 255)


def clip_with_gradient(values: Tensor) -> Tensor:
    """Clip to 0-1, with the gradient of no clipping, so that a pixel can come back into range."""
    return values + ops.stop_gradient(ops.clip(values, 0.0, 1.0) - values)


def _is_integer(x: Tensor) -> bool:
    return "int" in backend.standardize_dtype(x.dtype)

"""Pixel ranges."""

from keras import ops

from keras_spatial.common import Tensor

BRIGHTEST_UNIT_PIXEL = 1.5
"""Above 1, because resizing a 0-1 image with a cubic filter overshoots."""


def range_factor(images: Tensor) -> Tensor:
    """Return what brings each image to 0-255: 255 for one that lies in 0-1, and else 1."""
    brightest = ops.max(images, axis=tuple(range(1, len(images.shape))), keepdims=True)
    return 1 + 254 * ops.cast(ops.stop_gradient(brightest) <= BRIGHTEST_UNIT_PIXEL, images.dtype)


def to_unit(images: Tensor) -> Tensor:
    """Return images in either range as float32 in 0-1."""
    images = ops.cast(images, "float32")
    return images * (range_factor(images) / 255)


def clip_with_gradient(values: Tensor) -> Tensor:
    """Clip to 0-1, with the gradient of no clipping, so that a pixel can come back into range."""
    return values + ops.stop_gradient(ops.clip(values, 0.0, 1.0) - values)

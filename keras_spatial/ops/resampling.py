"""Resizing as Pillow does it, in matrix products, which every runtime has."""

from keras import ops

from keras_spatial.common import Tensor


def axis_weights(length: Tensor, positions: Tensor, step: Tensor, cubic: bool = False) -> Tensor:
    """Return the `(..., positions, length)` weights that sample one axis.

    Args:
        positions: `(..., count, 1)`. Pixel `i` covers `i` to `i + 1`.
        step: Between the positions. Above 1 the filter widens, against aliasing.
    """
    pixels = ops.cast(ops.arange(length, dtype="int32"), "float32") + 0.5
    distance = ops.abs(positions - pixels) / ops.maximum(step, 1.0)
    weights = near = ops.relu(1 - distance)
    if cubic:  # Keys's kernel, as a sum of truncated powers
        far = ops.relu(2 - distance)
        weights = far * far * (far - 1) / 2 + near * near * (1 - 2 * near)
    return weights / ops.maximum(ops.sum(weights, axis=-1, keepdims=True), 1e-6)


def resampled(images: Tensor, down: Tensor, across: Tensor) -> Tensor:
    """Apply `(h, H)` and `(w, W)` weights to `(B, H, W, 3)` images in 0-255."""
    height, width = ops.shape(images)[1:3]
    rows = ops.reshape(ops.transpose(images, (0, 3, 1, 2)), (-1, width))
    narrower = ops.reshape(_sampled(rows, across), (-1, height, across.shape[0]))
    columns = ops.reshape(ops.transpose(narrower, (0, 2, 1)), (-1, height))
    planes = ops.reshape(_sampled(columns, down), (-1, 3, across.shape[0], down.shape[0]))
    return ops.transpose(planes, (0, 3, 2, 1))


def _sampled(lines: Tensor, weights: Tensor) -> Tensor:
    """Pillow rounds to whole pixels after each axis that it changes."""
    values = ops.matmul(lines, ops.transpose(weights))
    rounded = ops.clip(ops.floor(values + 0.501), 0.0, 255.0)  # a half goes up on every runtime
    changes = ops.cast(ops.shape(lines)[1] != weights.shape[0], "float32")
    return values + changes * (rounded - values)

"""Putting a small map at a chosen position on a canvas."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import (
    ConfiguredLayer,
    ImageSize,
    Shape,
    Tensor,
    check_image_size,
    serializable,
)


@serializable
class PlacePatch(ConfiguredLayer):
    """Centres each patch at its position, on a canvas of zeros. What falls outside is cut off.

    The patch moves by whole pixels, so it stays sharp. The gradient for the position is that of a
    smooth, bilinear shift.

    Args:
        size: The canvas: one number, or `(height, width)`.

    Call arguments:
        patches: `(B, h, w, C)`.
        places: `(B, 2)` as row and column, each from -1 to 1 as in `AddCoords`.

    >>> canvas = PlacePatch((1, 5))(ops.ones((1, 1, 1, 1)), ops.convert_to_tensor([[0.0, 0.5]]))
    >>> ops.convert_to_numpy(canvas).ravel().tolist()
    [0.0, 0.0, 0.0, 1.0, 0.0]
    """

    def __init__(self, size: ImageSize, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.size = check_image_size(size)
        self.input_spec = keras.InputSpec(ndim=4)

    def build(self, patches_shape: Shape, places_shape: Shape) -> None:
        if None in patches_shape[1:] or tuple(places_shape[1:]) != (2,):
            raise ValueError(
                "PlacePatch takes patches of a known size, and places of shape (batch, 2). "
                f"Received: shapes {tuple(patches_shape)} and {tuple(places_shape)}"
            )

    def call(self, patches: Tensor, places: Tensor) -> Tensor:
        (height, width), (_, rows, columns, channels) = self.size, patches.shape
        down = self._shift(places[:, 0], rows, height)
        across = self._shift(places[:, 1], columns, width)
        x = ops.reshape(ops.swapaxes(patches, 1, 2), (-1, columns, rows * channels))
        x = ops.reshape(ops.matmul(across, x), (-1, width, rows, channels))
        x = ops.reshape(ops.swapaxes(x, 1, 2), (-1, rows, width * channels))
        return ops.reshape(ops.matmul(down, x), (-1, height, width, channels))

    def _shift(self, position: Tensor, patch_length: int, length: int) -> Tensor:
        """Return `(B, length, patch_length)` matrices that move a patch along one axis."""
        centre = (ops.cast(position, "float32")[:, None, None] + 1) * ((length - 1) / 2)
        start = centre - (patch_length - 1) / 2
        gaps = ops.arange(length, dtype="float32")[:, None] - ops.arange(
            patch_length, dtype="float32"
        )
        smooth = ops.relu(1 - ops.abs(gaps - start))
        sharp = ops.cast(ops.equal(gaps, ops.floor(start + 0.5)), "float32")
        return ops.cast(sharp + (smooth - ops.stop_gradient(smooth)), self.compute_dtype)

    def compute_output_shape(self, patches_shape: Shape, places_shape: Shape) -> Shape:
        return (patches_shape[0], *self.size, patches_shape[-1])

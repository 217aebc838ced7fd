"""From images to tiles, with the paper's shortcut prevention."""

from typing import Any

from keras import ops

from keras_spatial.common import (
    ConfiguredLayer,
    Shape,
    Tensor,
    check_count,
    check_fraction,
    serializable,
)
from keras_spatial.layers.noise import Noise
from keras_spatial.layers.normalization import standardise
from keras_spatial.ops.pixels import to_unit
from keras_spatial.ops.resampling import axis_weights

_LUMINANCE = (0.299, 0.587, 0.114)
_MEAN, _SPREAD = 128.0, 64.0  # of a normalised tile, which a backbone takes for pixels
_FAINTEST = 0.02  # keeps a flat tile flat, and its noise small


@serializable
class CutCells(ConfiguredLayer):
    """Scales `(B, H, W, 3)` images to a square, and cuts it into `(B, grid², size, size, 3)`.

    In training it takes a random window, whose sides are `zoom` to 1 of the image's, and with
    `flip` mirrors half of the images. Cells are in 0-1, row by row.
    """

    def __init__(self, grid: int, size: int, zoom: float, flip: bool, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.grid, self.size, self.zoom, self.flip = grid, size, check_fraction("zoom", zoom), flip
        self.noise = Noise(name="noise")

    def call(self, images: Tensor, training: bool | None = None) -> Tensor:
        batch, height, width = ops.shape(images)[:3]
        down = self._sampler(batch, height, training, flip=False)
        across = self._sampler(batch, width, training, self.flip)
        planes = ops.transpose(to_unit(images), (0, 3, 1, 2))
        planes = ops.matmul(ops.matmul(down, planes), ops.swapaxes(across, 2, 3))
        rows = ops.reshape(planes, (-1, 3, self.grid, self.size, self.grid, self.size))
        cells = ops.transpose(rows, (0, 2, 4, 3, 5, 1))
        return ops.reshape(cells, (-1, self.grid**2, self.size, self.size, 3))

    def _sampler(self, batch: Tensor, length: Tensor, training: bool | None, flip: bool) -> Tensor:
        """Return `(B or 1, 1, grid * size, length)` weights that resample one axis."""
        count, each = self.grid * self.size, (batch, 1, 1, 1)
        positions = (ops.arange(count, dtype="float32")[None, None, :, None] + 0.5) / count
        share = self.noise.uniform(each, self.zoom, 1.0) if training else 1.0
        if training:
            positions = positions * share + (1 - share) * self.noise.uniform(each, 0.0, 1.0)
        if training and flip:
            positions = ops.where(self.noise.uniform(each) < 0, 1 - positions, positions)
        side = ops.cast(length, "float32")
        return axis_weights(length, positions * side, share * side / count)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], self.grid**2, self.size, self.size, 3


@serializable
class TakeTiles(ConfiguredLayer):
    """Takes a tile from each of `(B, N, size, size, 3)` cells, as pixels around 0-255.

    In training each tile lies at random in its cell, each channel is moved by up to
    `channel_shift` more, and `grey_share` of the images lose their colour. Otherwise tiles are
    the cells' centres. With `normalize`, every tile gets the same mean and spread.
    """

    def __init__(
        self, gap: int, channel_shift: int, grey_share: float, normalize: bool, **kwargs: Any
    ) -> None:
        super().__init__(**kwargs)
        self.gap = check_count("gap", gap, 0)
        self.channel_shift = check_count("channel_shift", channel_shift, 0)
        self.grey_share = check_fraction("grey_share", grey_share)
        self.normalize = normalize
        self.noise = Noise(name="noise")

    def call(self, cells: Tensor, training: bool | None = None) -> Tensor:
        cells = to_unit(cells)
        centre = slice(self.gap // 2, cells.shape[2] - (self.gap + 1) // 2)
        tiles = self._greyed(self._moved(cells)) if training else cells[:, :, centre, centre]
        if not self.normalize:
            return tiles * 255
        return standardise(tiles, (2, 3, 4), _FAINTEST**2) * _SPREAD + _MEAN

    def _moved(self, cells: Tensor) -> Tensor:
        (batch, count, size), most = ops.shape(cells)[:3], self.channel_shift

        def lines() -> Tensor:
            """`(B, N, tile, 3)`: the rows, or the columns, that each channel is read from."""
            start = self.noise.integers((batch, count, 1, 1), 0, self.gap)
            shift = self.noise.integers((batch, count, 1, 3), -most, most)
            return ops.clip(start + shift + ops.arange(size - self.gap)[:, None], 0, size - 1)

        cell = ops.reshape(ops.arange(batch * count), (-1, count, 1, 1))
        rows, columns = (cell * size + lines()) * size * 3, lines() * 3 + ops.arange(3)
        return ops.take(ops.reshape(cells, (-1,)), rows[:, :, :, None] + columns[:, :, None], 0)

    def _greyed(self, tiles: Tensor) -> Tensor:
        is_grey = self.noise.uniform((ops.shape(tiles)[0], 1, 1), 0.0, 1.0) < self.grey_share
        mix = ops.where(is_grey, ops.convert_to_tensor(_LUMINANCE)[:, None], ops.eye(3))
        pixels = ops.reshape(tiles, (ops.shape(tiles)[0], -1, 3))
        return ops.reshape(ops.matmul(pixels, mix), (-1, *tiles.shape[1:]))

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:2], *(side and side - self.gap for side in shape[2:4]), 3

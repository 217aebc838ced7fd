"""ROI align (He et al., arXiv:1703.06870), from one feature map or a pyramid."""

import math
from collections.abc import Sequence

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.boxes import area
from keras_spatial.ops.sets import merge_axes, take_rows

SAMPLES = 2
"""Each bin is the mean of this many bilinear samples along each axis."""

_CELLS_PER_BOX = 14  # a pyramid's level is chosen so that a box is about this many cells wide
_MOST_CELLS_FOR_PRODUCTS = 4096


def roi_align(maps: Sequence[Tensor], strides: Sequence[int], boxes: Tensor, size: int) -> Tensor:
    """Pool `(B, K, 4)` boxes from `(B, H, W, C)` maps, finest first, as `(B, K, size² * C)`.

    A cell's value lies at its centre. Samples beyond the outermost centres take the edge's value.
    """
    steps = (ops.arange(size * SAMPLES, dtype="float32") + 0.5) / (size * SAMPLES)
    start, end = boxes[..., :2, None], boxes[..., 2:, None]
    points = start + (end - start) * steps  # (B, K, x or y, samples)
    if len(maps) == 1 and _is_small(maps[0]):
        return _by_products(maps[0], points / strides[0] - 0.5, size)

    wanted = ops.sqrt(area(boxes))[..., None] / _CELLS_PER_BOX
    level = ops.sum(ops.cast(wanted >= ops.array([*strides[1:], math.inf]), "int32"), axis=-1)
    stride = ops.take(ops.array(strides, "float32"), level)
    return _by_gathering(maps, level, points / stride[..., None, None] - 0.5, size)


def _is_small(features: Tensor) -> bool:
    sizes = features.shape[1:3]
    return None not in sizes and math.prod(sizes) <= _MOST_CELLS_FOR_PRODUCTS


def _by_products(features: Tensor, points: Tensor, size: int) -> Tensor:
    """Interpolate rows, then columns. More arithmetic, but no scatter in the gradient."""
    height, width, channels = features.shape[1:]
    count = ops.shape(points)[1]

    def weights(positions: Tensor, length: int) -> Tensor:
        positions = ops.reshape(ops.clip(positions, 0, length - 1), (-1, count, size, SAMPLES, 1))
        hats = ops.relu(1 - ops.abs(positions - ops.arange(length, dtype="float32")))
        return ops.cast(sum(ops.unstack(hats, SAMPLES, axis=3)) / SAMPLES, features.dtype)

    across, down = weights(points[:, :, 0], width), weights(points[:, :, 1], height)
    rows = ops.matmul(merge_axes(down, 1, 3), merge_axes(features, 2, 4))
    rows = ops.reshape(rows, (-1, count, size, width, channels))
    return merge_axes(ops.matmul(across[:, :, None], rows), 2, 5)


def _by_gathering(maps: Sequence[Tensor], level: Tensor, points: Tensor, size: int) -> Tensor:
    """Read each sample's four cells from one table of all the levels."""
    table = ops.concatenate([merge_axes(x, 1, 3) for x in maps], axis=1)
    lengths = ops.convert_to_tensor([ops.shape(x)[2:0:-1] for x in maps], "int32")
    cells = lengths[:, 0] * lengths[:, 1]
    first = ops.take(ops.cumsum(cells) - cells, level)[..., None, None]
    lengths = ops.take(lengths, level, axis=0)[..., None]

    last = ops.cast(lengths - 1, "float32")
    points = ops.minimum(ops.relu(points), last)
    low = ops.floor(points)
    shape = *ops.shape(points)[:2], 2, size, 2 * SAMPLES  # the taps of each bin, on each axis
    taps = ops.cast(ops.reshape(ops.stack([low, ops.minimum(low + 1, last)], -1), shape), "int32")
    shares = ops.reshape(ops.stack([1 + low - points, points - low], -1), shape) / SAMPLES

    def on_grid(x: Tensor, y: Tensor) -> tuple[Tensor, Tensor]:
        return x[:, :, None, :, None, :], y[:, :, :, None, :, None]

    column, row = on_grid(taps[:, :, 0], first + taps[:, :, 1] * lengths[:, :, :1])
    across, down = on_grid(shares[:, :, 0], shares[:, :, 1])
    count, channels = (2 * SAMPLES) ** 2, table.shape[-1]
    values = ops.reshape(take_rows(table, merge_axes(row + column, 1, 6)), (-1, count, channels))
    weights = ops.cast(ops.reshape(down * across, (-1, 1, count)), table.dtype)
    return ops.reshape(ops.matmul(weights, values), (*shape[:2], size**2 * channels))

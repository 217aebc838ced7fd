"""Average pooling to a fixed grid: of whole maps, of masked sequences, and of their prefixes.

Bin `j` of `k` covers the positions from `floor(j n / k)` to `ceil((j + 1) n / k)` of `n`.
"""

import math
from collections.abc import Sequence

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.sets import compact, take_rows


def pool_to_grid(maps: Tensor, grid: Sequence[int], mask: Tensor | None = None) -> Tensor:
    """Pool `(B, *sizes, C)` to `(B, cells, C)`. In 1D, a `(B, T)` mask leaves positions out."""
    batch, *sizes, channels = ops.shape(maps)
    if mask is not None:
        real = ops.cast(mask, "int32")[:, None, :]
        positions, length = ops.cumsum(real, axis=-1) - 1, ops.sum(real, axis=-1, keepdims=True)
        return ops.matmul(_weights(positions, length, grid[0], maps.dtype, real), maps)
    # A matrix for each axis, since ONNX cannot pool to a size that does not divide the input's.
    for axis, (size, bins) in enumerate(zip(sizes, grid, strict=True)):
        weights = _weights(ops.arange(size, dtype="int32"), size, bins, maps.dtype)
        rows = ops.reshape(maps, (-1, size, math.prod(sizes[axis + 1 :]) * channels))
        maps = ops.matmul(weights, rows)
    return ops.reshape(maps, (batch, math.prod(grid), channels))


def pool_prefixes(sequences: Tensor, bins: int, mask: Tensor | None = None) -> Tensor:
    """Pool what `(B, T, C)` holds up to each position, that one included, as `(B, T, bins, C)`."""
    real = ops.ones_like(sequences[..., 0], "int32") if mask is None else ops.cast(mask, "int32")
    values = ops.cast(sequences if mask is None else compact(sequences, mask), "float32")
    sums = ops.pad(ops.cumsum(values, axis=1), [[0, 0], [1, 0], [0, 0]])
    lengths, index = ops.cumsum(real, axis=1)[..., None], ops.arange(bins, dtype="int32")
    start, stop = index * lengths // bins, ((index + 1) * lengths + bins - 1) // bins
    batch, steps, channels = ops.shape(sequences)
    before, after = (take_rows(sums, ops.reshape(x, (batch, steps * bins))) for x in (start, stop))
    totals = ops.reshape(after - before, (batch, steps, bins, channels))
    counts = ops.cast(ops.maximum(stop - start, 1), "float32")
    return ops.cast(totals / counts[..., None], sequences.dtype)


def _weights(positions: Tensor, length: Tensor, bins: int, dtype: str, real: Tensor = 1) -> Tensor:
    """Return each bin's share of each position, as `(..., bins, positions)`."""
    index = ops.arange(bins, dtype="int32")[:, None]
    inside = ((positions + 1) * bins > index * length) & (positions * bins < (index + 1) * length)
    inside = ops.cast(ops.cast(inside, "int32") * real, "float32")
    return ops.cast(inside / ops.maximum(ops.sum(inside, axis=-1, keepdims=True), 1), dtype)

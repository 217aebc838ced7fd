"""Tensors as sets of cells or objects, with padding masked out."""

import math

from keras import ops

from keras_spatial.common import Tensor

EXCLUDED = -1e30
"""A score that softmax ignores. Infinity would give NaN on an empty set."""


def merge_axes(x: Tensor, start: int, stop: int) -> Tensor:
    """Merge the axes `start` to `stop - 1` into one, keeping what is known of the shape."""
    shape = ops.shape(x)
    return ops.reshape(x, (*shape[:start], math.prod(shape[start:stop]), *shape[stop:]))


def flatten_cells(maps: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor | None]:
    """Turn `(B, *sizes, C)` into `(B, cells, C)`, and the mask into `(B, cells)` booleans.

    Masked cells become zeros, so that not even a NaN in the padding reaches a result.
    """
    stop = len(maps.shape) - 1
    cells = merge_axes(maps, 1, stop)
    if mask is None:
        return cells, None
    if len(mask.shape) != stop:
        raise ValueError(
            "A mask must have the shape of its input without the last axis. "
            f"Received: a mask of {tuple(mask.shape)} for an input of {tuple(maps.shape)}"
        )
    mask = merge_axes(ops.cast(mask, "bool"), 1, stop)
    return ops.where(ops.expand_dims(mask, -1), cells, ops.zeros_like(cells)), mask


def masked_softmax(scores: Tensor, mask: Tensor | None) -> Tensor:
    """Softmax of `(B, Q, N)` scores over the members that a `(B, N)` mask keeps."""
    exact = ops.cast(scores, "float32")
    if mask is not None:
        exact = ops.where(ops.expand_dims(mask, 1), exact, EXCLUDED)
    return ops.cast(ops.softmax(exact, axis=-1), scores.dtype)


def take_rows(members: Tensor, indices: Tensor) -> Tensor:
    """Pick `(B, K)` members from `(B, N, ...)`. A batch of one is shared by every row."""
    batch, count = ops.shape(members)[:2]
    starts = ops.arange(batch, dtype="int32")[:, None] * count
    return ops.take(merge_axes(members, 0, 2), starts + ops.cast(indices, "int32"), axis=0)


def top(scores: Tensor, count: Tensor) -> tuple[Tensor, Tensor]:
    """Return the highest of `(B, N)` scores and their indices: `count`, or all if N is less."""
    available = ops.shape(scores)[1]
    least = min if isinstance(count, int) and isinstance(available, int) else ops.minimum
    return ops.top_k(scores, least(count, available))


def compact(members: Tensor, mask: Tensor) -> Tensor:
    """Move the members of `(B, N, ...)` that a `(B, N)` mask keeps to the front, in order."""
    count = ops.shape(mask)[1]
    priority = ops.cast(mask, "int32") * count - ops.arange(count, dtype="int32")
    return take_rows(members, top(ops.cast(priority, "float32"), count)[1])

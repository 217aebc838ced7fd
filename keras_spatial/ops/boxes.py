"""Boxes as float32 `(x1, y1, x2, y2)` in pixels, on the last axis."""

import math

from keras import ops

from keras_spatial.common import Tensor

_SHORTEST_SIDE = 1e-2  # keeps padding and flat boxes from dividing by zero
_LARGEST_LOG_SCALE = math.log(64)


def intersection(rows: Tensor, columns: Tensor) -> Tensor:
    """Return the `(B, M, N)` areas that `(B, M, 4)` and `(B, N, 4)` boxes share."""
    a = ops.unstack(ops.expand_dims(rows, 2), 4, axis=-1)
    b = ops.unstack(ops.expand_dims(columns, 1), 4, axis=-1)
    width = ops.relu(ops.minimum(a[2], b[2]) - ops.maximum(a[0], b[0]))
    height = ops.relu(ops.minimum(a[3], b[3]) - ops.maximum(a[1], b[1]))
    return width * height


def iou(rows: Tensor, columns: Tensor) -> Tensor:
    """Return the `(B, M, N)` intersection over union. It is 0 for a box with no area."""
    shared = intersection(rows, columns)
    return shared / (area(rows)[:, :, None] + area(columns)[:, None, :] - shared)


def sides(boxes: Tensor) -> Tensor:
    """Return `(width, height)`, never zero."""
    return ops.maximum(boxes[..., 2:] - boxes[..., :2], _SHORTEST_SIDE)


def area(boxes: Tensor) -> Tensor:
    size = sides(boxes)
    return size[..., 0] * size[..., 1]


def encode(boxes: Tensor, references: Tensor) -> Tensor:
    """Return each box's shift and log scale, relative to its reference."""
    size = sides(references)
    shift = (centres(boxes) - centres(references)) / size
    return ops.concatenate([shift, ops.log(sides(boxes) / size)], axis=-1)


def decode(offsets: Tensor, references: Tensor) -> Tensor:
    """Undo `encode`."""
    size = sides(references)
    middle = centres(references) + offsets[..., :2] * size
    half = size * ops.exp(ops.minimum(offsets[..., 2:], _LARGEST_LOG_SCALE)) / 2
    return ops.concatenate([middle - half, middle + half], axis=-1)


def clip_to(images: Tensor, boxes: Tensor) -> tuple[Tensor, Tensor]:
    """Return the boxes cut to the frame of `(B, H, W, C)` images, and which have any part in it."""
    height, width = ops.shape(images)[1:3]
    frame = ops.convert_to_tensor([width, height, width, height], "int32")
    boxes = ops.minimum(ops.relu(boxes), ops.cast(frame, "float32"))
    return boxes, ops.min(sides(boxes), axis=-1) > _SHORTEST_SIDE


def centres(boxes: Tensor) -> Tensor:
    return (boxes[..., :2] + boxes[..., 2:]) / 2

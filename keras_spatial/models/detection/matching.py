"""Which anchors overlap the true boxes, without a table of every box by every anchor.

Anchors lie on a grid. So what one shares with a box is a width that depends only on its column,
times a height that depends only on its row.
"""

from collections.abc import Sequence

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.boxes import area
from keras_spatial.ops.sets import merge_axes


class Overlaps:
    """Of `(B, N, 4)` boxes with a list of `(h, w, A, 4)` grids of anchors."""

    def __init__(self, boxes: Tensor, grids: Sequence[Tensor]) -> None:
        is_real = ops.cast(ops.any(boxes[..., 2] > boxes[..., 0], axis=0), "int32")
        self._count = ops.max(is_real * ops.arange(1, ops.shape(boxes)[1] + 1, dtype="int32"))
        boxes = ops.swapaxes(boxes, 0, 1)
        self._box_areas = area(boxes)[..., None]
        self._levels = [
            (_shared(boxes, grid[:, 0], 1), _shared(boxes, grid[0], 0), area(grid[0, 0]))
            for grid in grids
        ]

    def best_iou(self) -> Tensor:
        """Return each box's IoU with its best anchor, as `(B, N)`."""
        best = []
        for heights, widths, areas in self._levels:
            shared = ops.max(heights, axis=-1) * ops.max(widths, axis=-1)
            best.append(shared / (self._box_areas + areas - shared))
        return ops.transpose(ops.max(ops.concatenate(best, axis=-1), axis=-1))

    def reach_iou(self, least: Tensor) -> Tensor:
        """Return `(B, anchors)` scores, 1 or more if a box's IoU reaches its `(B, N)` `least`."""
        share = ops.transpose(least / (1 + least))[..., None]
        return self._reach([share * (self._box_areas + areas) for *_, areas in self._levels])

    def reach_cover(self, least: float) -> Tensor:
        """Return `(B, anchors)` scores, 1 or more if a box covers that share of the anchor."""
        return self._reach([least * areas for *_, areas in self._levels])

    def _reach(self, needed_areas: Sequence[Tensor]) -> Tensor:
        scores = [
            _most_shared(heights / needed[..., None], widths, self._count)
            for (heights, widths, _), needed in zip(self._levels, needed_areas, strict=True)
        ]
        return ops.concatenate([merge_axes(ops.moveaxis(x, 1, 3), 1, 4) for x in scores], axis=1)


def _shared(boxes: Tensor, line: Tensor, axis: int) -> Tensor:
    """The `(N, B, A, L)` lengths that `(N, B, 4)` boxes share with a line of `(L, A, 4)`."""
    boxes, line = boxes[:, :, None, None], ops.swapaxes(line, 0, 1)
    start = ops.maximum(boxes[..., axis], line[..., axis])
    return ops.relu(ops.minimum(boxes[..., axis + 2], line[..., axis + 2]) - start)


def _most_shared(heights: Tensor, widths: Tensor, count: Tensor) -> Tensor:
    """The `(B, A, h, w)` largest products among the first `count` boxes, one box at a time."""

    def shared(box: Tensor) -> Tensor:
        return ops.take(heights, box, axis=0)[..., None] * ops.take(widths, box, axis=0)[:, :, None]

    return ops.fori_loop(1, count, lambda box, most: ops.maximum(most, shared(box)), shared(0))

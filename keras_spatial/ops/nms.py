"""Non-maximum suppression (NMS) with fixed shapes."""

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.boxes import iou
from keras_spatial.ops.sets import top

_VOTING_IOU = 0.6


def non_max_suppression(
    boxes: Tensor, valid: Tensor, count: Tensor, threshold: float, classes: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Keep each box that no better box that is kept overlaps by more than `threshold`.

    Args:
        boxes: `(B, N, 4)`, the best first.
        valid: `(B, N)`, False for padding.
        count: How many to return.
        classes: `(B, N)`. If given, only boxes of the same class compete.

    Returns:
        The `(B, count)` indices of the kept boxes, the best first, and which of them are real.
    """
    size = ops.shape(boxes)[1]
    rank = ops.arange(size, dtype="int32")
    beats = ops.logical_and(iou(boxes, boxes) > threshold, rank[:, None] < rank[None, :])
    if classes is not None:
        beats = ops.logical_and(beats, ops.equal(classes[:, :, None], classes[:, None, :]))
    beats, valid = ops.cast(beats, "float32"), ops.cast(valid, "float32")

    # The greedy result is the one fixed point of this step. Reaching it takes as many rounds as
    # the longest chain of overlaps, usually under ten, where greedy takes one per box.
    def step(kept: Tensor, _: Tensor) -> tuple[Tensor, Tensor]:
        return ops.relu(valid - ops.matmul(kept[:, None, :], beats)[:, 0]), kept

    def changed(now: Tensor, before: Tensor) -> Tensor:
        return ops.any(ops.not_equal(now, before))

    kept, _ = ops.while_loop(changed, step, step(valid, valid))
    priority = ops.pad(kept * ops.cast(size - rank, "float32"), [[0, 0], [0, count]])
    priority, indices = top(priority, count)
    real = priority > 0
    return ops.where(real, ops.cast(indices, "int32"), 0), real


def vote(
    kept: Tensor, kept_classes: Tensor, boxes: Tensor, classes: Tensor, weights: Tensor
) -> Tensor:
    """Return for each of `(B, K, 4)` kept boxes the weighted mean of its class's boxes near it."""
    is_same = ops.equal(kept_classes[:, :, None], classes[:, None])
    is_near = ops.logical_and(is_same, iou(kept, boxes) > _VOTING_IOU)
    votes = ops.cast(is_near, "float32") * weights[:, None]
    return ops.matmul(votes, boxes) / ops.maximum(ops.sum(votes, axis=-1, keepdims=True), 1e-30)

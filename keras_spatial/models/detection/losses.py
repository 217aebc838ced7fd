"""Matching anchors and proposals to the true boxes, and the four losses, one value per image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.models.detection.anchors import in_a_row
from keras_spatial.models.detection.matching import Overlaps
from keras_spatial.models.detection.stages import OFFSET_UNITS
from keras_spatial.ops.boxes import area, decode, encode, intersection, iou
from keras_spatial.ops.sets import take_rows, top

LOSS_NAMES = ("rpn_class_loss", "rpn_box_loss", "class_loss", "box_loss")

_ANCHOR_SAMPLE = 64  # half of it objects at most, as in the paper's 256 for larger pictures
_POSITIVE_IOU = 0.7
_NEGATIVE_IOU = 0.3
_NEAR_BEST = 0.85  # an object with no good anchor takes those this close to its best
_FOREGROUND_IOU = 0.5
_INSIDE_CROWD = 0.5
_MOST_REGRESSED = 256


@dataclass(frozen=True)
class Truth:
    """A batch's `(B, N, 4)` boxes and `(B, N)` labels, and `(B, M, 4)` regions to ignore."""

    boxes: Tensor
    labels: Tensor
    crowds: Tensor | None

    @classmethod
    def of(cls, targets: dict[str, Any]) -> "Truth":
        # One more row of padding lets a batch have no boxes at all.
        labels = ops.pad(ops.cast(targets["labels"], "int32") + 1, [[0, 0], [0, 1]]) - 1
        boxes = ops.pad(ops.cast(targets["boxes"], "float32"), [[0, 0], [0, 1], [0, 0]])
        crowds = ops.cast(targets["crowd_boxes"], "float32") if "crowd_boxes" in targets else None
        return cls(ops.where(labels[..., None] >= 0, boxes, 0.0), labels, crowds)

    def outside_crowds(self, boxes: Tensor) -> Tensor:
        if self.crowds is None:
            return 1.0
        covered = ops.max(intersection(self.crowds, boxes), axis=1) / area(boxes)
        return ops.cast(covered < _INSIDE_CROWD, "float32")


def proposal_losses(
    truth: Truth, grids: Sequence[Tensor], logits: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    """Score the first stage. In place of a random sample of anchors, this is its expected value."""
    overlaps = Overlaps(truth.boxes, grids)
    enough = ops.clip(_NEAR_BEST * overlaps.best_iou(), 1e-6, _POSITIVE_IOU)
    fit = overlaps.reach_iou(enough)
    positive = ops.cast(fit >= 1, "float32")
    near = overlaps.reach_iou(ops.minimum(enough, _NEGATIVE_IOU))
    if truth.crowds is not None:
        near = ops.maximum(near, Overlaps(truth.crowds, grids).reach_cover(_INSIDE_CROWD))
    negative = ops.cast(near < 1, "float32")
    share = ops.minimum(ops.sum(positive, axis=1) / _ANCHOR_SAMPLE, 0.5)
    class_loss = share * _mean(ops.softplus(-logits), positive)
    class_loss += (1 - share) * _mean(ops.softplus(logits), negative)

    fit, best = top(fit, _MOST_REGRESSED)
    chosen = take_rows(in_a_row(grids), best)
    _, match = _best_match(iou(chosen, truth.boxes) / enough[:, None])
    errors = take_rows(offsets, best) - encode(take_rows(truth.boxes, match), chosen)
    return class_loss, _mean(ops.sum(ops.abs(errors), axis=-1), ops.cast(fit >= 1, "float32"))


def with_true_boxes(truth: Truth, proposals: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """Put true boxes in place of the worst proposals, so the second stage learns from the start."""
    count = ops.shape(proposals)[1]
    labels = ops.pad(truth.labels[:, : count // 4] + 1, [[0, 0], [0, count]])[:, :count]
    boxes = ops.pad(truth.boxes, [[0, 0], [0, count], [0, 0]])[:, :count]
    is_true, boxes = ops.flip(labels > 0, axis=1), ops.flip(boxes, axis=1)
    return ops.where(is_true[..., None], boxes, proposals), ops.logical_or(is_true, valid)


def detection_losses(
    truth: Truth, proposals: Tensor, valid: Tensor, logits: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    """Score the second stage. The last class is the background.

    A class's target is the IoU that its corrected box reaches, not 1. Confidence then ranks boxes
    by their fit, so that suppression keeps the best of an object's boxes and not any one of them.
    """
    classes = logits.shape[-1] - 1
    overlap, match = _best_match(iou(proposals, truth.boxes))
    valid = ops.cast(valid, "float32")
    foreground = ops.cast(overlap >= _FOREGROUND_IOU, "float32") * valid
    background = (valid - foreground) * truth.outside_crowds(proposals)
    labels = ops.where(foreground > 0, take_rows(truth.labels, match), classes)
    is_class = ops.one_hot(labels, classes + 1, dtype="float32")

    offsets = ops.reshape(ops.cast(offsets, "float32"), (-1, ops.shape(logits)[1], classes, 4))
    offsets = ops.sum(offsets * is_class[..., :classes, None], axis=2)
    wanted, units = take_rows(truth.boxes, match), ops.array(OFFSET_UNITS)
    errors = ops.sum(ops.abs(offsets - encode(wanted, proposals) / units), axis=-1) * foreground

    corrected = decode(ops.stop_gradient(offsets) * units, proposals)
    fit = iou(*(ops.reshape(boxes, (-1, 1, 4)) for boxes in (corrected, wanted)))
    fit = ops.reshape(fit, ops.shape(foreground)) * foreground
    log_odds = ops.log_softmax(ops.cast(logits, "float32"))
    surprise = -fit * ops.sum(is_class * log_odds, axis=-1) - (1 - fit) * log_odds[..., -1]
    return _mean(surprise, foreground + background), _mean(errors, valid)


def _best_match(overlaps: Tensor) -> tuple[Tensor, Tensor]:
    return ops.max(overlaps, axis=-1), ops.argmax(overlaps, axis=-1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return ops.sum(values * weights, axis=1) / ops.maximum(ops.sum(weights, axis=1), 1.0)

"""Matching anchors and proposals to the true boxes, and the four losses, one value per image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from keras import ops, random

from keras_spatial.common import Tensor
from keras_spatial.models.detection.anchors import in_a_row
from keras_spatial.models.detection.matching import Overlaps
from keras_spatial.models.detection.stages import OFFSET_UNITS
from keras_spatial.ops.boxes import area, decode, encode, intersection, iou
from keras_spatial.ops.sets import compact, take_rows, top

LOSS_NAMES = ("rpn_class_loss", "rpn_box_loss", "class_loss", "box_loss")

_ANCHOR_SAMPLE = 64  # half of it objects at most, as in the paper's 256 for larger images
_PAPER_IOUS = 0.3, 0.7  # below the first an anchor is background, and from the second an object
_LOOSE_IOUS = 0.4, 0.5
_BACKGROUND_WEIGHT = 10
_NEAR_BEST = 0.85  # an object with no good anchor takes those this close to its best
_FOREGROUND_IOU = 0.5
_INSIDE_CROWD = 0.5
_MOST_REGRESSED = 256
_JITTER = (0.08, 0.08, 0.15, 0.15)  # standard deviations of the offsets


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


class _Matched:
    """Which anchors are `positive` and `negative`, and the `best` ones' true boxes and errors."""

    def __init__(
        self, truth: Truth, grids: Sequence[Tensor], offsets: Tensor, ious: tuple[float, float]
    ) -> None:
        overlaps = Overlaps(truth.boxes, grids)
        enough = ops.clip(_NEAR_BEST * overlaps.best_iou(), 1e-6, ious[1])
        reach = overlaps.reach_iou(enough)
        near = overlaps.reach_iou(ops.minimum(enough, ious[0]))
        if truth.crowds is not None:
            near = ops.maximum(near, Overlaps(truth.crowds, grids).reach_cover(_INSIDE_CROWD))
        self.positive, self.negative = (ops.cast(x, "float32") for x in (reach >= 1, near < 1))

        reach, self.best = top(reach, _MOST_REGRESSED)
        self.is_real = ops.cast(reach >= 1, "float32")
        anchors, offsets = take_rows(in_a_row(grids), self.best), take_rows(offsets, self.best)
        _, self.match = _best_match(iou(anchors, truth.boxes) / enough[:, None])
        wanted = take_rows(truth.boxes, self.match)
        self.errors = ops.sum(ops.abs(offsets - encode(wanted, anchors)), axis=-1)
        self.fit = _fit(offsets, anchors, wanted)


def proposal_losses(
    truth: Truth, grids: Sequence[Tensor], logits: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    """Score the first stage. In place of a random sample of anchors, this is its expected value."""
    anchors = _Matched(truth, grids, offsets, _PAPER_IOUS)
    share = ops.minimum(ops.sum(anchors.positive, axis=1) / _ANCHOR_SAMPLE, 0.5)
    class_loss = share * _mean(ops.softplus(-logits), anchors.positive)
    class_loss += (1 - share) * _mean(ops.softplus(logits), anchors.negative)
    return class_loss, _mean(anchors.errors, anchors.is_real)


def fitted_proposal_losses(
    truth: Truth, grids: Sequence[Tensor], logits: Tensor, offsets: Tensor
) -> tuple[Tensor, Tensor]:
    """For coarse maps: more anchors learn each object, and each aims at the IoU of its box."""
    anchors = _Matched(truth, grids, offsets, _LOOSE_IOUS)
    # Each object counts alike, or the large ones, with their many anchors, would be all.
    is_same = ops.cast(ops.equal(anchors.match[:, :, None], anchors.match[:, None]), "float32")
    weights = anchors.is_real / ops.maximum(ops.sum(is_same * anchors.is_real[:, None], -1), 1.0)
    best = take_rows(logits, anchors.best)
    class_loss = _mean(ops.softplus(best) - anchors.fit * best, weights)
    class_loss += _BACKGROUND_WEIGHT * _mean(ops.softplus(logits), anchors.negative)
    return 2 * class_loss, 2 * _mean(anchors.errors, weights)


def with_true_boxes(truth: Truth, proposals: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """Put true boxes in place of the worst proposals, so the second stage learns from the start."""
    count = ops.shape(proposals)[1]
    labels = ops.pad(truth.labels[:, : count // 4] + 1, [[0, 0], [0, count]])[:, :count]
    boxes = ops.pad(truth.boxes, [[0, 0], [0, count], [0, 0]])[:, :count]
    is_true, boxes = ops.flip(labels > 0, axis=1), ops.flip(boxes, axis=1)
    return ops.where(is_true[..., None], boxes, proposals), ops.logical_or(is_true, valid)


def sample(proposals: Tensor, valid: Tensor, seeds: random.SeedGenerator) -> tuple[Tensor, Tensor]:
    """Draw a third of the proposals, of every rank but mostly from the best."""
    batch, count = ops.shape(proposals)[:2]
    drawn = (count + 2) // 3
    steps = ops.arange(drawn, dtype="float32") + random.uniform((batch, drawn), seed=seeds)
    ranks = ops.cast(steps + 2 * ops.square(steps) / ops.cast(drawn, "float32"), "int32")
    ranks = ops.minimum(ranks, count - 1)
    return take_rows(proposals, ranks), take_rows(valid, ranks)


def jittered(truth: Truth, count: Tensor, seeds: random.SeedGenerator) -> tuple[Tensor, Tensor]:
    """Draw boxes near the true ones. They make up for the few views that a cache has."""
    is_real = truth.labels >= 0
    total = ops.sum(ops.cast(is_real, "float32"), axis=1, keepdims=True)
    drawn = random.uniform((ops.shape(total)[0], count), seed=seeds) * total
    boxes = take_rows(compact(truth.boxes, is_real), drawn)
    boxes = decode(random.normal(ops.shape(boxes), seed=seeds) * ops.array(_JITTER), boxes)
    return boxes, drawn < total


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

    offsets = ops.reshape(ops.cast(offsets, "float32"), (*ops.shape(logits)[:2], -1, 4))
    offsets = ops.sum(offsets * is_class[..., :classes, None], axis=2)
    wanted, units = take_rows(truth.boxes, match), ops.array(OFFSET_UNITS)
    errors = ops.sum(ops.abs(offsets - encode(wanted, proposals) / units), axis=-1) * foreground

    fit = _fit(offsets * units, proposals, wanted) * foreground
    log_odds = ops.log_softmax(ops.cast(logits, "float32"))
    surprise = -fit * ops.sum(is_class * log_odds, axis=-1) - (1 - fit) * log_odds[..., -1]
    return _mean(surprise, foreground + background), _mean(errors, valid)


def _fit(offsets: Tensor, references: Tensor, wanted: Tensor) -> Tensor:
    """The IoU that each corrected box reaches."""
    corrected = decode(ops.stop_gradient(offsets), references)
    fit = iou(*(ops.reshape(boxes, (-1, 1, 4)) for boxes in (corrected, wanted)))
    return ops.reshape(fit, ops.shape(wanted)[:2])


def _best_match(overlaps: Tensor) -> tuple[Tensor, Tensor]:
    return ops.max(overlaps, axis=-1), ops.argmax(overlaps, axis=-1)


def _mean(values: Tensor, weights: Tensor) -> Tensor:
    return ops.sum(values * weights, axis=1) / ops.maximum(ops.sum(weights, axis=1), 1.0)

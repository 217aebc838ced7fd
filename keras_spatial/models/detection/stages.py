"""The steps without weights: choosing proposals, pooling them, and choosing detections."""

import math
from collections.abc import Sequence
from typing import Any

from keras import KerasTensor, ops

from keras_spatial.common import ConfiguredLayer, Tensor, serializable
from keras_spatial.ops.boxes import clip_to, decode
from keras_spatial.ops.nms import non_max_suppression, vote
from keras_spatial.ops.roi_align import roi_align
from keras_spatial.ops.sets import merge_axes, take_rows, top

OFFSET_UNITS = (0.1, 0.1, 0.2, 0.2)
"""The second stage corrects little, so it predicts in these fractions of an offset."""

_PROPOSAL_RANGE = (32, 300)
_PROPOSAL_IOU = 0.7
_CANDIDATES_PER_PROPOSAL = 3
_PEAK_BONUS = 4.0


def per_anchor(levels: Sequence[Tensor], *values: int) -> Tensor:
    """Lay a list of `(B, h, w, A * values)` out as float32 `(B, anchors, *values)`."""
    flat = []
    for x in levels:
        _, height, width, channels = ops.shape(x)
        flat.append(ops.reshape(x, (-1, height * width * (channels // math.prod(values)), *values)))
    return ops.cast(ops.concatenate(flat, axis=1), "float32")


@serializable
class Proposals(ConfiguredLayer):
    """Returns the `(B, K, 4)` boxes most likely to hold an object, and which of them are real.

    Args:
        count: `K`. Defaults to half the image's mean side, within 32 to 300.
    """

    def __init__(self, count: int | None = None, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.count = count

    def call(
        self, images: Tensor, objectness: list[Tensor], offsets: list[Tensor], anchors: Tensor
    ) -> tuple[Tensor, Tensor]:
        count = self.count or _count_for(*ops.shape(images)[1:3])
        scores = per_anchor([_favour_peaks(ops.stop_gradient(x)) for x in objectness])
        _, best = top(scores, _CANDIDATES_PER_PROPOSAL * count)
        offsets = take_rows(ops.stop_gradient(per_anchor(offsets, 4)), best)
        boxes, valid = clip_to(images, decode(offsets, take_rows(anchors, best)))
        kept, valid = non_max_suppression(boxes, valid, count, _PROPOSAL_IOU)
        return take_rows(boxes, kept), valid

    def compute_output_spec(self, *_: Any, **__: Any) -> tuple[KerasTensor, KerasTensor]:
        return KerasTensor((None, self.count, 4)), KerasTensor((None, self.count), "bool")


def _count_for(height: Tensor, width: Tensor) -> Tensor:
    count, (least, most) = (height + width) // 4, _PROPOSAL_RANGE
    return min(max(count, least), most) if isinstance(count, int) else ops.clip(count, least, most)


def _favour_peaks(logits: Tensor) -> Tensor:
    """One large object lights up hundreds of anchors, which would crowd small objects out."""
    highest_near = ops.max_pool(logits, 3, 1, padding="same", data_format="channels_last")
    return logits + _PEAK_BONUS * ops.cast(logits >= highest_near, logits.dtype)


@serializable
class RegionPooling(ConfiguredLayer):
    """ROI align of `(B, K, 4)` boxes, as `(B, K, size * size * C)`."""

    def __init__(self, strides: Sequence[int], size: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "autocast": False})  # boxes need all of float32
        self.strides = list(strides)
        self.size = size

    def call(self, maps: list[Tensor], boxes: Tensor) -> Tensor:
        return roi_align(maps, self.strides, boxes, self.size)

    def compute_output_spec(self, maps: list[KerasTensor], boxes: KerasTensor) -> KerasTensor:
        return KerasTensor((*boxes.shape[:2], self.size**2 * maps[0].shape[-1]), maps[0].dtype)


@serializable
class Detections(ConfiguredLayer):
    """Decodes the second stage's outputs, suppresses within each class, and pads with -1.

    Args:
        vote: Move each box that is kept to the mean of those that nearly agree with it.
    """

    def __init__(
        self, count: int, min_confidence: float, max_iou: float, vote: bool = False, **kwargs: Any
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.count = count
        self.min_confidence = min_confidence
        self.max_iou = max_iou
        self.vote = vote

    def call(
        self,
        images: Tensor,
        proposals: Tensor,
        valid: Tensor,
        logits: Tensor,
        offsets: Tensor,
        trust: Tensor = None,
    ) -> dict[str, Tensor]:
        count, classes = ops.shape(proposals)[1], logits.shape[-1] - 1
        valid = ops.logical_and(valid, _has_contrast(images)[:, None])
        confidence = ops.softmax(logits)[..., :classes] * ops.cast(valid, "float32")[..., None]
        if trust is not None:
            confidence *= trust
        confidence, best = top(merge_axes(confidence, 1, 3), 2 * count)
        source = ops.cast(best, "int32") // classes
        labels = ops.cast(best, "int32") - source * classes

        by_class = offsets.shape[-1] > 4
        offsets = ops.reshape(offsets, (-1, count * offsets.shape[-1] // 4, 4))
        offsets = take_rows(offsets, best if by_class else source)
        boxes = decode(offsets * ops.array(OFFSET_UNITS), take_rows(proposals, source))
        boxes, valid = clip_to(images, boxes)
        valid = ops.logical_and(valid, confidence > self.min_confidence)
        kept, real = non_max_suppression(boxes, valid, self.count, self.max_iou, labels)
        chosen = take_rows(boxes, kept)
        if self.vote:
            chosen = vote(chosen, take_rows(labels, kept), boxes, labels, ops.square(confidence))
        return {
            "boxes": ops.where(real[..., None], chosen, -1.0),
            "labels": ops.where(real, take_rows(labels, kept), -1),
            "confidence": ops.where(real, take_rows(confidence, kept), -1.0),
            "num_detections": ops.sum(ops.cast(real, "int32"), axis=1),
        }

    def compute_output_spec(self, *_: Any, **__: Any) -> dict[str, KerasTensor]:
        return {
            "boxes": KerasTensor((None, self.count, 4)),
            "labels": KerasTensor((None, self.count), "int32"),
            "confidence": KerasTensor((None, self.count)),
            "num_detections": KerasTensor((None,), "int32"),
        }


def _has_contrast(images: Tensor) -> Tensor:
    """False for an image of one colour, in which a network may still see the frame's corners."""
    rows = merge_axes(images, 2, 4)  # long rows reduce many times faster than three channels do
    shape = -1, ops.shape(images)[2], 3
    high, low = (
        most(ops.reshape(most(rows, axis=1), shape), axis=1) for most in (ops.max, ops.min)
    )
    return ops.max(high - low, axis=1) > 0

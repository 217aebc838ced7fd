"""COCO's mean average precision, and the mean IoU that the CoordConv paper reports."""

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from keras_spatial.datasets.boxes.targets import check_boxes

_CONFIDENT = 0.5


def score_detections(
    targets: Mapping[str, np.ndarray], predictions: Mapping[str, np.ndarray]
) -> dict[str, float]:
    """Score a detector's `predict` against targets as its `fit` takes them.

    As in Pascal VOC, an object that is marked `"difficult"` is neither a miss nor a false alarm.

    Returns:
        `map`, COCO's mAP@[.5:.95] at up to 100 boxes per image and class; `map50` and `map75`; and
        `mean_iou`, of each true box with the best box of any class above 0.5 confidence.
    """
    return DetectionScores(targets, predictions).metrics


class DetectionScores:
    """What `score_detections` finds, in detail.

    Attributes:
        precision: For each class with a true box, `(IoU thresholds, recalls)`.
        misses: For each image, its true boxes that no confident box of their class covers.
        false_alarms: For each image, its confident boxes that cover no true box of their class.
    """

    def __init__(
        self, targets: Mapping[str, np.ndarray], predictions: Mapping[str, np.ndarray]
    ) -> None:
        from faster_coco_eval import mask

        if len(targets["labels"]) != len(predictions["labels"]):
            raise ValueError(
                f"There are targets for {len(targets['labels'])} images, and predictions for "
                f"{len(predictions['labels'])}."
            )
        check_boxes(dict(targets), len(targets["labels"]))
        labels = np.asarray(targets["labels"])
        counts = (labels >= 0) & ~np.asarray(targets.get("difficult", False), bool)
        if not counts.any():
            raise ValueError("mAP needs at least one true box, and these images have none.")
        self.precision = _precision(targets, counts, predictions)
        self._counts = np.bincount(labels[counts].astype(int))

        best, mistakes = [], []
        for row, is_sure in enumerate(predictions["confidence"] > _CONFIDENT):
            given, wanted = _xywh(predictions["boxes"][row][is_sure]), _xywh(targets["boxes"][row])
            overlaps = mask.iou(given, wanted, [0] * len(wanted))
            overlaps = np.reshape(overlaps, (len(given), len(wanted)))
            best.extend(overlaps.max(axis=0, initial=0)[counts[row]])
            hits = (overlaps >= 0.5) & (predictions["labels"][row][is_sure, None] == labels[row])
            mistakes.append([(~hits.any(axis=0) & counts[row]).sum(), (~hits.any(axis=1)).sum()])
        self.misses, self.false_alarms = np.array(mistakes).T
        every_class = np.stack([*self.precision.values()], axis=-1)
        self.metrics = {**_averages(every_class), "mean_iou": float(np.mean(best))}

    def by_class(self) -> dict[int, dict[str, float]]:
        return {
            i: {**_averages(x), "count": int(self._counts[i])} for i, x in self.precision.items()
        }


def _averages(precision: np.ndarray) -> dict[str, float]:
    parts = {"map": precision, "map50": precision[0], "map75": precision[5]}
    return {name: float(values.mean()) for name, values in parts.items()}


def _precision(
    targets: Mapping[str, np.ndarray], counts: np.ndarray, predictions: Mapping[str, np.ndarray]
) -> dict[int, np.ndarray]:
    from faster_coco_eval import COCO, COCOeval_faster

    truth = coco_annotations(targets["boxes"], targets["labels"])
    for annotation in itertools.compress(truth, ~counts[np.asarray(targets["labels"]) >= 0]):
        annotation["area"] = -1  # COCO ignores an object outside its range of areas, and its match
    if "crowd_boxes" in targets:
        crowds = coco_annotations(targets["crowd_boxes"], targets["crowd_labels"])
        truth += [{**x, "iscrowd": 1, "id": len(truth) + x["id"]} for x in crowds]
    found = coco_annotations(predictions["boxes"], predictions["labels"], predictions["confidence"])
    shared = {
        "images": [{"id": index + 1} for index in range(len(targets["labels"]))],
        "categories": [{"id": index} for index in sorted({x["category_id"] for x in truth})],
    }
    sets = (COCO({**shared, "annotations": annotations}) for annotations in (truth, found))
    coco = COCOeval_faster(*sets, "bbox", print_function=lambda *_: None)
    coco.evaluate()
    coco.accumulate()
    by_class = np.moveaxis(coco.eval["precision"][..., 0, -1], -1, 0)  # -1 for no true box
    pairs = zip(shared["categories"], by_class, strict=True)
    return {category["id"] - 1: values for category, values in pairs if values.min() >= 0}


def coco_annotations(
    boxes: np.ndarray, labels: np.ndarray, confidence: np.ndarray | None = None
) -> list[dict[str, Any]]:
    """Return padded boxes as COCO's annotations. Images and categories count from 1."""
    real = np.nonzero(np.asarray(labels) >= 0)
    columns = real[0].tolist(), np.asarray(labels)[real].tolist(), _xywh(boxes[real]).tolist()
    annotations = [
        {
            "id": index + 1,
            "image_id": image + 1,
            "category_id": int(label) + 1,
            "bbox": box,
            "area": box[2] * box[3],
            "iscrowd": 0,
        }
        for index, (image, label, box) in enumerate(zip(*columns, strict=True))
    ]
    if confidence is not None:
        for annotation, score in zip(annotations, confidence[real].tolist(), strict=True):
            annotation["score"] = score
    return annotations


def _xywh(boxes: np.ndarray) -> np.ndarray:
    boxes = np.asarray(boxes, "float64")
    return np.concatenate([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], axis=1)

"""Checking boxes that users made themselves."""

from typing import Any

import numpy as np


def with_labels(targets: Any) -> Any:
    """KerasCV's box dictionaries call them `classes`."""
    is_keras_cv = isinstance(targets, dict) and "classes" in targets
    return {"labels": targets["classes"], **targets} if is_keras_cv else targets


def check_boxes(
    targets: Any, count: int, classes: int = 100_000, image_size: Any = (np.inf, np.inf)
) -> None:
    """Check a detector's targets for `count` images."""
    targets = with_labels(targets)
    form = 'A detector\'s targets are {"boxes": (B, N, 4), "labels": (B, N)}, padded with -1.'
    if not isinstance(targets, dict) or not {"boxes", "labels"} <= set(targets):
        found = list(targets) if isinstance(targets, dict) else type(targets).__name__
        raise ValueError(f"{form} Received: {found}")
    boxes, labels = np.asarray(targets["boxes"]), np.asarray(targets["labels"])
    if labels.ndim != 2 or boxes.shape != (count, labels.shape[1], 4):
        raise ValueError(f"{form} Received: {boxes.shape}, {labels.shape} for {count} images")
    is_index = labels.dtype.kind in "iuf" and np.isin(labels, np.arange(-1, classes))
    if wrong := labels[np.logical_not(is_index)].ravel()[:1].tolist():
        raise ValueError(f"Labels must be from 0 to {classes - 1}, or -1. Received: {wrong[0]!r}")
    if 0 < boxes[labels >= 0].max(initial=0) <= 1:
        raise ValueError("Boxes must be in pixels. Received: boxes that all lie within 0-1")
    start, end = boxes[..., :2], boxes[..., 2:]
    is_good = (start < end) & (start < image_size[::-1]) & (end > 0) & np.isfinite(end)
    for image, row in np.argwhere((labels >= 0) & ~is_good.all(-1))[:1]:
        raise ValueError(
            "A box must be (x1, y1, x2, y2) with x1 < x2 and y1 < y2, on its image. "
            f"Received: {boxes[image, row].tolist()} for image {image}"
        )

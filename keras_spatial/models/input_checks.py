"""Clear errors for arrays that Keras would refuse obscurely, or on JAX accept in silence."""

from typing import Any

import keras
import numpy as np


def check_inputs(x: Any) -> None:
    """Check a dictionary of arrays. Other forms of input are left to Keras."""
    if not isinstance(x, dict):
        return
    for name, value in x.items():
        first = value[0] if isinstance(value, list | tuple) and value else value
        if isinstance(first, str) or (isinstance(value, np.ndarray) and value.dtype.kind in "US"):
            raise ValueError(
                f"`{name}` must be numbers, not text. A model that reads words has `answer` and "
                "`encode`; for another, `datasets.encode_question` encodes a Sort-of-CLEVR "
                "question. `datasets.read_image` reads a picture file."
            )
    shapes = {name: value.shape for name, value in x.items() if isinstance(value, np.ndarray)}
    if len({shape[:1] for shape in shapes.values()}) > 1:
        raise ValueError(
            "Every input needs a first axis with one row per example; for a single example write "
            f"`array[None]`. Received: shapes {shapes}"
        )


def check_batch(images: Any) -> None:
    if getattr(images, "ndim", 4) < 4:
        raise ValueError(
            "Images must be a batch, (B, H, W, 3); for a single one write `image[None]`. "
            f"Received: shape {tuple(images.shape)}"
        )


def check_indices(y: Any, labels: list[str]) -> None:
    """Check that an array of class indices, as the default loss takes, points into `labels`."""
    if not isinstance(y, np.ndarray | list):
        return
    y = np.asarray(y)
    wrong = y if y.dtype.kind not in "biuf" else y[~np.isin(y, np.arange(len(labels)))]
    if labels and wrong.size:
        raise ValueError(
            f"Targets must be indices into `model.labels`, from 0 to {len(labels) - 1}. "
            f"Received: {wrong.ravel()[:1].tolist()[0]!r}"
        )


def with_labels(targets: Any) -> Any:
    """KerasCV's box dictionaries call them `classes`."""
    is_keras_cv = isinstance(targets, dict) and "classes" in targets
    return {"labels": targets["classes"], **targets} if is_keras_cv else targets


def check_box_dataset(dataset: Any, classes: int) -> None:
    """Check a detector's `tf.data`, of which the first batch must do."""
    spec = dataset.element_spec
    if isinstance(spec, dict) or any(hasattr(x, "ragged_rank") for x in keras.tree.flatten(spec)):
        raise ValueError(
            "A detector takes (images, boxes), with the boxes padded and not ragged. For KerasCV's "
            "batches, use `dataset.map(datasets.from_keras_cv)`."
        )
    x, y, _ = keras.utils.unpack_x_y_sample_weight(next(dataset.as_numpy_iterator(), None))
    check_boxes(x, y, classes)


def check_boxes(images: Any, targets: Any, classes: int) -> None:
    """Check a detector's targets, if they are arrays."""
    if not isinstance(images, np.ndarray):
        return
    targets = with_labels(targets)
    form = 'A detector\'s targets are {"boxes": (B, N, 4), "labels": (B, N)}, padded with -1.'
    if not isinstance(targets, dict) or not {"boxes", "labels"} <= set(targets):
        found = list(targets) if isinstance(targets, dict) else type(targets).__name__
        raise ValueError(f"{form} Received: {found}")
    boxes, labels = np.asarray(targets["boxes"]), np.asarray(targets["labels"])
    if labels.ndim != 2 or boxes.shape != (len(images), labels.shape[1], 4):
        raise ValueError(f"{form} Received: {boxes.shape}, {labels.shape} for {len(images)} images")
    if wrong := labels[~np.isin(labels, np.arange(-1, classes))][:1].tolist():
        raise ValueError(f"Labels must be from 0 to {classes - 1}, or -1. Received: {wrong[0]!r}")
    start, end = boxes[..., :2], boxes[..., 2:]
    is_good = ((start < end) & (start < images.shape[2:0:-1]) & (end > 0) & np.isfinite(end)).all(
        -1
    )
    for image, row in np.argwhere((labels >= 0) & ~is_good)[:1]:
        raise ValueError(
            "A box must be (x1, y1, x2, y2) with x1 < x2 and y1 < y2, on its image. "
            f"Received: {boxes[image, row].tolist()} for image {image}"
        )
    if 0 < boxes[labels >= 0].max(initial=0) <= 1:
        raise ValueError("Boxes must be in pixels. Received: boxes that all lie within 0-1")

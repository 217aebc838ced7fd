"""To and from KerasCV's box dictionaries, which have `classes` where ours have `labels`."""

from collections.abc import Mapping
from typing import Any

from keras_spatial.extras import import_extra

_LENGTH_STEP = 16  # JAX compiles again for each number of boxes, so there are only a few


def to_keras_cv(boxes: Mapping[str, Any], min_confidence: float = 0.5) -> dict[str, Any]:
    """Return targets or predictions as KerasCV's layers and plots take them, in `"xyxy"`.

    Crowd regions, and predictions below `min_confidence`, are left out.
    """
    renamed = {"boxes": boxes["boxes"], "classes": boxes["labels"]}
    if "confidence" not in boxes:
        return renamed
    kept = {key: x.copy() for key, x in {**renamed, "confidence": boxes["confidence"]}.items()}
    for values in kept.values():
        values[boxes["confidence"] < min_confidence] = -1
    return kept


def from_keras_cv(batch: Mapping[str, Any], bounding_box_format: str = "xyxy") -> tuple[Any, Any]:
    """Return a batch of KerasCV's `{"images", "bounding_boxes"}` as `fit` takes it.

    It is for `tf.data.Dataset.map`. The boxes may be ragged, and in any of KerasCV's formats.
    """
    import tensorflow as tf

    keras_cv = import_extra("keras_cv")
    images, dense = batch["images"], keras_cv.bounding_box.to_dense(batch["bounding_boxes"])
    boxes = keras_cv.bounding_box.convert_format(
        dense["boxes"], bounding_box_format, "xyxy", images=images
    )
    more = [[0, 0], [0, -tf.shape(boxes)[1] % _LENGTH_STEP]]
    return images, {
        "boxes": tf.pad(boxes, [*more, [0, 0]], constant_values=-1),
        "labels": tf.pad(tf.cast(dense["classes"], "int32"), more, constant_values=-1),
    }

"""Clear errors for arrays that Keras would refuse obscurely, or on JAX accept in silence."""

from typing import Any

import numpy as np


def check_inputs(x: Any) -> None:
    """Check a dictionary of arrays. Other forms of input are left to Keras."""
    if not isinstance(x, dict):
        return
    for name, value in x.items():
        first = value[0] if isinstance(value, list | tuple) and value else value
        if isinstance(first, str) or (isinstance(value, np.ndarray) and value.dtype.kind in "US"):
            raise ValueError(
                f"`{name}` must be numbers, not text. `datasets.encode_question` encodes a "
                "Sort-of-CLEVR question, and `datasets.read_image` reads a picture file."
            )
    shapes = {name: value.shape for name, value in x.items() if isinstance(value, np.ndarray)}
    if len({shape[:1] for shape in shapes.values()}) > 1:
        raise ValueError(
            "Every input needs a first axis with one row per example; for a single example write "
            f"`array[None]`. Received: shapes {shapes}"
        )


def check_targets(y: Any, labels: list[str], loss: Any) -> None:
    """Check that an array of class indices, as the default loss takes, points into `labels`."""
    if loss != "sparse_categorical_crossentropy" or not isinstance(y, np.ndarray | list):
        return
    y = np.asarray(y)
    wrong = y if y.dtype.kind not in "biuf" else y[~np.isin(y, np.arange(len(labels)))]
    if labels and wrong.size:
        raise ValueError(
            f"Targets must be indices into `model.labels`, from 0 to {len(labels) - 1}. "
            f"Received: {wrong.ravel()[:1].tolist()[0]!r}"
        )

"""Carrying weights into a model of other classes or words, by their names."""

from itertools import zip_longest
from typing import Any

import keras
import numpy as np

from keras_spatial.common import HEAD_PREFIX, WORDS_LAYER
from keras_spatial.datasets.words import UNKNOWN


def carry_weights(source: Any, target: Any, classes: list[int]) -> None:
    """Copy every weight. A new class starts as the others' mean, and a new word as the unknown one.

    Args:
        classes: For each of the target's classes, its index in the source, or -1. If all are -1,
            the heads stay untrained.
    """
    is_fresh = max(classes, default=0) < 0

    def weights(model: Any) -> list[tuple[Any, Any]]:
        kept = [x for x in model.layers if not (is_fresh and x.name.startswith(HEAD_PREFIX))]
        in_graph = {id(weight) for layer in model.layers for weight in layer.weights}
        beside = [(model, x) for x in model.weights if id(x) not in in_graph]  # as a GAN has
        return [(layer, weight) for layer in kept for weight in layer.weights] + beside

    pairs = zip_longest(weights(source), weights(target), fillvalue=(None, None))
    for (_, stored), (layer, wanted) in pairs:
        value = None if stored is None else stored.numpy()
        if value is not None and layer is not None:
            if layer.name.startswith(HEAD_PREFIX) and getattr(layer, "is_by_class", True):
                value = _by_class(value, len(source.labels), classes)
            elif layer.name == WORDS_LAYER and wanted is layer.embeddings:
                value = np.vstack([value, *[value[UNKNOWN]] * (wanted.shape[0] - len(value))])
        if value is None or wanted is None or value.shape != tuple(wanted.shape):
            raise ValueError(
                f"With these arguments the model has {_describe(wanted)} where the stored weights "
                f"have {_describe(stored)}. Only `labels` and `num_classes` may change the weights "
                "of a pretrained model. For anything else start untrained: `pretrained=False` in "
                "`zoo.load`, or `from_scratch=True` in `train`."
            )
        wanted.assign(value)


def _by_class(value: np.ndarray, count: int, classes: list[int]) -> np.ndarray:
    """The last axis has equally many columns for each class, or one each and a background."""
    *leading, columns = value.shape
    own, background = np.split(value, [count if columns == count + 1 else columns], axis=-1)
    own = own.reshape(*leading, count, -1)
    chosen = np.concatenate([own, own.mean(axis=-2, keepdims=True)], axis=-2)[..., classes, :]
    return np.concatenate([chosen.reshape(*leading, -1), background], axis=-1)


def _describe(weight: keras.Variable | None) -> str:
    return "nothing" if weight is None else f"{weight.path} {tuple(weight.shape)}"

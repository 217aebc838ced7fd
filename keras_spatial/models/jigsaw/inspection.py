"""What a backbone has learned: what excites its channels, and which images it finds alike."""

from collections.abc import Sequence

import keras
import numpy as np

from keras_spatial.common import check_choice, check_count
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.stacks import LAST

_QUERIES_AT_ONCE = 256


def embed(backbone: keras.Model, images: np.ndarray, layer: str | None = None) -> np.ndarray:
    """Return `(N, C)` features: the mean of each image's map, by default of the last one."""
    maps = _maps(backbone, layer)
    pooled = keras.layers.GlobalAveragePooling2D(dtype="float32", **LAST)(maps)
    return SpatialModel(backbone.inputs[0], pooled).predict(images, verbose=0)


def top_patches(
    backbone: keras.Model,
    images: np.ndarray,
    channels: Sequence[int],
    *,
    layer: str | None = None,
    count: int = 16,
    size: int = 32,
) -> np.ndarray:
    """Return `(channels, count, size, size, 3)` patches, from the one that excites a channel most.

    Each image gives a channel at most one patch, which lies around the position of its peak.
    """
    maps = _maps(backbone, layer)
    if not set(channels) <= set(range(maps.shape[-1])):
        raise ValueError(f"`channels` must be in 0-{maps.shape[-1] - 1}. Received: {channels}")
    sides = np.array(images.shape[1:3])
    if check_count("size", size) > sides.min():
        raise ValueError(f"`size` must be at most the images' {sides.min()}. Received: {size}")
    if check_count("count", count) > len(images):
        raise ValueError(f"`count={count}` needs as many images. Received: {len(images)}")
    wanted = keras.ops.take(maps, np.array(channels, "int32"), axis=-1)
    values = SpatialModel(backbone.inputs[0], wanted).predict(images, verbose=0)

    patches = []
    for planes in np.moveaxis(values, -1, 0):
        for index in np.argsort(-planes.max(axis=(1, 2)), kind="stable")[:count]:
            cell = np.array(np.unravel_index(planes[index].argmax(), planes.shape[1:]))
            centre = ((cell + 0.5) * sides / planes.shape[1:]).astype(int)
            top, left = np.clip(centre - size // 2, 0, sides - size)
            patches.append(images[index, top : top + size, left : left + size])
    return np.reshape(patches, (len(channels), count, size, size, 3))


def nearest_neighbours(features: np.ndarray, count: int = 8) -> np.ndarray:
    """Return for each of `(N, C)` features the indices of the `count` most similar others.

    Similarity is the cosine, once each feature has a mean of 0 and a spread of 1.
    """
    if check_count("count", count) >= len(features):
        raise ValueError(f"{len(features)} images have fewer than {count} neighbours each.")
    unit = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-6)
    unit /= np.linalg.norm(unit, axis=1, keepdims=True) + 1e-12
    found = []
    for start in range(0, len(unit), _QUERIES_AT_ONCE):
        distances = -unit[start : start + _QUERIES_AT_ONCE] @ unit.T
        np.fill_diagonal(distances[:, start:], np.inf)
        found.append(np.argpartition(distances, range(count))[:, :count].copy())
    return np.concatenate(found)


def retrieval_precision(neighbours: np.ndarray, classes: np.ndarray) -> float:
    """Return the share of `nearest_neighbours` that have their query's class."""
    if len(classes := np.asarray(classes)) != len(neighbours):
        raise ValueError(f"Expected {len(neighbours)} `classes`. Received: {len(classes)}")
    return float((classes[neighbours] == classes[:, None]).mean())


def _maps(backbone: keras.Model, layer: str | None) -> keras.KerasTensor:
    maps, names = backbone.outputs[-1], [known.name for known in backbone.layers]
    if layer is not None:
        maps = backbone.get_layer(check_choice("layer", layer, names)).output
    if len(maps.shape) != 4:
        raise ValueError(f"Give a model's `.backbone`, which has maps. Received: {maps.shape}")
    return maps

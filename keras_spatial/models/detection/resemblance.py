"""A check that a region looks more like its class than like objects at large.

A head that has seen only photos of its own classes marks any prominent object. What other objects
look like is summed up here as a Gaussian, so each class gets a linear discriminant against them
with no photo of theirs (as in Hariharan et al., "Discriminative decorrelation", 2012).
"""

from typing import Any

import numpy as np
from keras import KerasTensor, ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.ops.replicas import sum_over_replicas
from keras_spatial.ops.roi_align import roi_align

_CHANNELS = 384  # the last ones, which are the deepest
_SHRINKAGE = 0.5  # of the mean variance, added in every direction
_MEMORY = 300  # boxes of a class
# On the way from the mean of all objects, 0, to that of a class, 1.
_TRUSTED, _RAMP = 0.25, 0.15
_LEAST_MARGIN = 2.0  # standard deviations, for a class that is much like objects at large


@serializable
class Descriptions(ConfiguredLayer):
    """The mean of a frozen map in each of `(B, K, 4)` boxes, whitened. Zeros until `adapt`."""

    def __init__(self, stride: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.stride = stride

    def build(self, _: Shape) -> None:
        state = {"initializer": "zeros", "trainable": False}
        self.mean = self.add_weight((_CHANNELS,), name="mean", **state)
        self.whitening = self.add_weight((_CHANNELS, _CHANNELS), name="whitening", **state)

    def pooled(self, features: Tensor, boxes: Tensor) -> Tensor:
        """Return the descriptions before whitening."""
        quarters = roi_align([features[..., -_CHANNELS:]], [self.stride], boxes, 2)
        return sum(ops.split(quarters, 4, axis=-1)) / 4

    def adapt(self, pooled: np.ndarray) -> None:
        """Whiten from now on as suits these `(N, C)` objects, which should be of many kinds."""
        variances, directions = np.linalg.eigh(np.cov(pooled.T))
        self.mean.assign(pooled.mean(axis=0))
        self.whitening.assign(directions / np.sqrt(variances + _SHRINKAGE * variances.mean()))

    def call(self, features: Tensor, boxes: Tensor) -> Tensor:
        return ops.matmul(self.pooled(features, boxes) - self.mean, self.whitening)

    def compute_output_spec(self, _: KerasTensor, boxes: KerasTensor) -> KerasTensor:
        return KerasTensor((*boxes.shape[:2], _CHANNELS))


@serializable
class Resemblance(ConfiguredLayer):
    """From `Descriptions` to `(B, K, classes)` factors for the confidence, from 0 to 1."""

    def __init__(self, classes: int, **kwargs: Any) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.classes = classes

    def build(self, shape: Shape) -> None:
        state = {"initializer": "zeros", "trainable": False, "aggregation": "mean"}
        self.means = self.add_weight((shape[-1], self.classes), name="means", **state)
        self.seen = self.add_weight((self.classes,), name="seen", **state)

    def observe(self, descriptions: Tensor, labels: Tensor) -> None:
        """Move each class's running mean towards its true boxes."""
        is_class = ops.equal(ops.reshape(labels, (-1, 1)), ops.arange(self.classes, dtype="int32"))
        is_class = ops.cast(is_class, "float32")
        rows = ops.reshape(ops.stop_gradient(descriptions), (-1, descriptions.shape[-1]))
        count = sum_over_replicas(ops.sum(is_class, axis=0))
        total = sum_over_replicas(ops.matmul(ops.transpose(rows), is_class))
        seen = ops.minimum(self.seen, _MEMORY) + count
        self.means.assign_add((total - count * self.means) / ops.maximum(seen, 1))
        self.seen.assign(seen)

    def call(self, descriptions: Tensor) -> Tensor:
        squared = ops.sum(ops.square(self.means), axis=0)
        trusted = ops.minimum(_TRUSTED * squared, squared - _LEAST_MARGIN * ops.sqrt(squared))
        shortfall = trusted - ops.matmul(descriptions, self.means)
        return ops.clip(1 - shortfall / (_RAMP * squared + 1e-6), 0.0, 1.0)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return *shape[:-1], self.classes

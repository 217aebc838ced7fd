"""Anchors that follow the sizes of the boxes that training shows them."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_spatial.common import Shape, Tensor, serializable
from keras_spatial.ops.boxes import sides
from keras_spatial.ops.replicas import sum_over_replicas

_SIZES_PER_LEVEL = 3
_SIZE_REACH = 1.7  # the smallest and largest anchors, in standard deviations of log size
_RATIO_PLACES = (-0.9, 0.9)
_LEAST_SPREAD = 0.15  # so that anchors differ even if all boxes are alike
_MEMORY = 20_000  # boxes


@serializable
class Anchors(keras.layers.Layer):
    """Takes a list of `(B, h, w, C)` maps, and returns their anchors as `(1, anchors, 4)`.

    As batch norm does with activations, it keeps the running mean and variance of the boxes' log
    size and log ratio, and spreads its anchors over those.

    Args:
        strides: Of the maps, finest first.
        sizes: Fixed square roots of the areas, rising, the same number for each map.
        ratios: Fixed heights over widths.
    """

    is_by_class = False  # unlike the other heads' weights

    def __init__(
        self,
        strides: Sequence[int],
        sizes: Sequence[float] | None = None,
        ratios: Sequence[float] | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**{**kwargs, "dtype": "float32"})
        self.strides = list(strides)
        self.sizes = _check_positive("anchor_sizes", sizes)
        self.ratios = _check_positive("anchor_ratios", ratios)
        if self.sizes and len(self.sizes) % len(strides):
            raise ValueError(
                f"`anchor_sizes` needs the same number of sizes for each of the backbone's "
                f"{len(strides)} maps. Received: anchor_sizes={sizes}"
            )
        count = len(self.sizes) if self.sizes else _SIZES_PER_LEVEL * len(strides)
        self.size_places = tuple(np.linspace(-_SIZE_REACH, _SIZE_REACH, count).tolist())
        self.per_cell = count // len(strides) * len(self.ratios or _RATIO_PLACES)

    def build(self, _: Sequence[Shape]) -> None:
        start = math.log(4 * self.strides[len(self.strides) // 2])
        state = {"trainable": False, "aggregation": "mean"}
        first = keras.initializers.Constant([[start, 0.0], [start**2 + 0.25, 0.25]])
        self.moments = self.add_weight((2, 2), first, name="moments", **state)
        self.seen = self.add_weight((), "zeros", name="seen", **state)

    def observe(self, boxes: Tensor, valid: Tensor) -> None:
        """Move towards `(B, N, 4)` boxes. The first batch replaces the starting values."""
        width, height = ops.unstack(ops.log(sides(boxes)), 2, axis=-1)
        values = ops.stack([(width + height) / 2, height - width], axis=-1)
        gaps = ops.stack([values, ops.square(values)], axis=-2) - self.moments
        valid = ops.cast(valid, "float32")
        seen = ops.minimum(self.seen, _MEMORY) + sum_over_replicas(ops.sum(valid))
        gap = sum_over_replicas(ops.sum(gaps * valid[..., None, None], (0, 1)))
        self.moments.assign_add(gap / ops.maximum(seen, 1))
        self.seen.assign(seen)

    def sizes_and_ratios(self) -> tuple[Tensor, Tensor]:
        """Return the present sizes and ratios. Every size goes with every ratio."""
        mean, mean_square = ops.unstack(ops.convert_to_tensor(self.moments), 2)
        spread = ops.sqrt(ops.maximum(mean_square - ops.square(mean), _LEAST_SPREAD**2))
        sizes, ratios = (
            ops.array(list(fixed)) if fixed else ops.exp(mean[i] + spread[i] * ops.array(places))
            for i, (fixed, places) in enumerate(
                [(self.sizes, self.size_places), (self.ratios, _RATIO_PLACES)]
            )
        )
        return sizes, ratios

    def grids(self, maps: Sequence[Tensor]) -> list[Tensor]:
        """Return each map's anchors as `(h, w, per_cell, 4)`."""
        sizes, ratios = self.sizes_and_ratios()
        y, x = sizes[:, None] * ops.sqrt(ratios) / 2, sizes[:, None] / ops.sqrt(ratios) / 2
        shapes = ops.reshape(ops.stack([-x, -y, x, y], axis=-1), (len(maps), -1))
        levels = []
        for index, (features, stride) in enumerate(zip(maps, self.strides, strict=True)):
            y, x = (
                (ops.arange(n, dtype="float32") + 0.5) * stride for n in ops.shape(features)[1:3]
            )
            is_y = ops.array([0.0, 1.0] * 2 * self.per_cell)
            corners = y[:, None, None] * is_y + (x[:, None] * (1 - is_y) + shapes[index])
            levels.append(ops.reshape(corners, (*ops.shape(features)[1:3], self.per_cell, 4)))
        return levels

    def call(self, maps: Sequence[Tensor]) -> Tensor:
        return in_a_row(self.grids(maps))

    def compute_output_shape(self, _: Sequence[Shape]) -> Shape:
        return 1, None, 4

    def get_config(self) -> dict[str, Any]:
        own = {"strides": self.strides, "sizes": self.sizes, "ratios": self.ratios}
        return {**super().get_config(), **own}


def in_a_row(grids: Sequence[Tensor]) -> Tensor:
    """Return the anchors of all the grids as `(1, anchors, 4)`."""
    return ops.concatenate([ops.reshape(grid, (1, -1, 4)) for grid in grids], axis=1)


def _check_positive(name: str, values: Any) -> tuple[float, ...] | None:
    if values is None:
        return None
    if np.ndim(values) != 1 or not len(values) or not (np.asarray(values, float) > 0).all():
        raise ValueError(f"`{name}` must be a list of positive numbers. Received: {name}={values}")
    return tuple(sorted(map(float, values)))

"""The Context-Free Network (Noroozi and Favaro, ECCV 2016)."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_spatial.common import (
    ConfiguredLayer,
    Shape,
    Tensor,
    check_choice,
    check_count,
    check_counts,
    serializable,
)
from keras_spatial.layers.mlp import dense_layers
from keras_spatial.ops.sets import merge_axes, take_rows


@serializable
class CFN(ConfiguredLayer):
    """Scores which permutation shuffled some tiles. One trunk sees each tile alone.

    Args:
        trunk: A layer or a model, from a batch of tiles to their features in any shape.
        permutations: `(P, N)`. In permutation `k`, slot `s` holds tile `permutations[k, s]`.
        tile_units: How many features describe a tile: the paper's fc6.
        head_units: Widths of the MLP in which the tiles meet.
        head: With `"pairs"`, the MLP scores each pair of tiles at each pair of positions, and
            a permutation's score is the sum over its pairs. With `"concatenate"`, as in the paper,
            it sees all tiles side by side and has an output for each permutation.

    Call arguments:
        tiles: `(B, N, ...)`.
        orders: `(B, K, N)` integers. Scores `K` shuffles of the tiles from one pass of the trunk.

    Returns:
        Logits `(B, P)`, or with `orders` `(B, K, P)`.

    >>> layer = CFN(keras.layers.Conv2D(4, 3), [[0, 1, 2], [1, 2, 0]])
    >>> tuple(layer(ops.ones((5, 3, 8, 8, 1))).shape)
    (5, 2)
    """

    def __init__(
        self,
        trunk: keras.Layer,
        permutations: Any,
        *,
        tile_units: int = 128,
        head_units: Sequence[int] = (128, 128),
        head: str = "pairs",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        table = _check_table(permutations)
        self.trunk = trunk
        self.tile_units = check_count("tile_units", tile_units)
        self.head_units = check_counts("head_units", head_units)
        self.head = check_choice("head", head, ("pairs", "concatenate"))
        # A weight, so that every stored form has it. Floats can live on any device.
        self.table = self.add_weight(
            table.shape, "zeros", "float32", trainable=False, autocast=False, name="permutations"
        )
        self.table.assign(table)

    @property
    def permutations(self) -> np.ndarray:
        return self.table.numpy().astype("int32")

    def build(self, tiles_shape: Shape, orders_shape: Shape | None = None) -> None:
        choices, count = self.table.shape
        if len(tiles_shape) < 3 or tiles_shape[1] != count or None in tiles_shape[2:]:
            raise ValueError(
                f"CFN takes (batch, {count}, ...) tiles of a known size. "
                f"Received: an input of shape {tuple(tiles_shape)}"
            )
        self.input_spec = keras.InputSpec(shape=(None, *tiles_shape[1:]))
        maps = self.trunk(keras.KerasTensor((1, *tiles_shape[2:])))
        if not isinstance(maps, keras.KerasTensor):
            raise ValueError(f"A CFN's trunk must have one output. Received: {maps}")
        self.encoder = dense_layers(self, "tile", math.prod(maps.shape[1:]), [self.tile_units])
        seen, outputs = (2, count**2) if self.head == "pairs" else (count, choices)
        self.mlp = dense_layers(self, "mlp", seen * self.tile_units, [*self.head_units, outputs])

    def call(
        self, tiles: Tensor, orders: Tensor | None = None, training: bool | None = None
    ) -> Tensor:
        features = self.describe(tiles, training)
        if orders is None:
            as_given = ops.zeros_like(features[:, None, :, 0], "int32") + ops.arange(tiles.shape[1])
            return self.score(features, as_given)[:, 0]
        return self.score(features, orders)

    def describe(self, tiles: Tensor, training: bool | None = None) -> Tensor:
        """Return `(B, N, tile_units)` features, each from its own tile."""
        maps = self.trunk(merge_axes(tiles, 0, 2), training=training)
        features = ops.relu(self.encoder[0](merge_axes(maps, 1, len(maps.shape))))
        return ops.reshape(features, (-1, self.table.shape[1], self.tile_units))

    def score(self, features: Tensor, orders: Tensor) -> Tensor:
        """Return `(B, K, P)` logits for the puzzles whose slot `s` holds tile `orders[..., s]`."""
        if self.head == "concatenate":
            return self._finish(self.mlp[0](_side_by_side(features, orders)))
        count = self.table.shape[1]
        pairs = merge_axes(self._pair_scores(features), 1, 3)
        chosen = _side_by_side(pairs, _pair_indices(orders, count))
        positions = ops.one_hot(_pair_indices(self.table, count), count**2, dtype=chosen.dtype)
        return ops.matmul(chosen, ops.transpose(merge_axes(positions, 1, 3))) / count

    def _pair_scores(self, features: Tensor) -> Tensor:
        """At `[:, a, b, i * N + j]`, how well tile `a` fits position `i` with tile `b` at `j`."""
        count = self.table.shape[1]
        # The first layer is linear in the two tiles, so each is projected once, not per pair.
        kernel, bias = (ops.cast(x, features.dtype) for x in (self.mlp[0].kernel, self.mlp[0].bias))
        first, second = (ops.matmul(features, half) for half in ops.split(kernel, 2))
        scores = self._finish((first + bias)[:, :, None] + second[:, None])
        scores = ops.reshape(scores, (-1, count, count, count, count))
        return merge_axes(scores + ops.transpose(scores, (0, 2, 1, 4, 3)), 3, 5)

    def _finish(self, x: Tensor) -> Tensor:
        for dense in self.mlp[1:]:
            x = dense(ops.relu(x))
        return x

    def compute_output_shape(self, tiles_shape: Shape, orders_shape: Shape | None = None) -> Shape:
        return tiles_shape[0], *(orders_shape or ())[1:2], self.table.shape[0]

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "trunk": keras.saving.serialize_keras_object(self.trunk),
            "permutations": self.permutations.tolist(),
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "CFN":
        return cls(**{**config, "trunk": keras.saving.deserialize_keras_object(config["trunk"])})


def _pair_indices(orders: Tensor, count: int) -> Tensor:
    """For every two slots `s < t`, `orders[..., s] * count + orders[..., t]`."""
    orders = ops.cast(orders, "int32")
    first, second = (
        ops.take(orders, x.astype("int32"), axis=-1) for x in np.triu_indices(count, 1)
    )
    return first * count + second


def _side_by_side(rows: Tensor, indices: Tensor) -> Tensor:
    """From `(B, N, F)`, join the rows that `(B, K, M)` name, as `(B, K, M * F)`."""
    picked = take_rows(rows, merge_axes(indices, 1, 3))
    return ops.reshape(picked, (-1, ops.shape(indices)[1], indices.shape[2] * rows.shape[2]))


def _check_table(permutations: Any) -> np.ndarray:
    table = np.asarray(permutations)
    is_valid = table.ndim == 2 and min(table.shape) > 1 and table.dtype.kind in "iuf"
    if not is_valid or (np.sort(table) != np.arange(table.shape[1])).any():
        raise ValueError(
            "`permutations` must have two or more rows, each with the numbers 0 to N - 1 once. "
            f"Received: {table}"
        )
    if len(np.unique(table, axis=0)) < len(table):
        raise ValueError("The rows of `permutations` must all differ. Received: a repeated row")
    return table.astype("float32")

"""Evaluate a Relation Network's `g` on a table of pairs, and pool the results.

The table has a row per first object and a column per second object. Every tensor that describes
one side has the axes `(batch, question, object, feature)`, where the first two may be 1.
"""

from typing import NotRequired, TypedDict

from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.chunks import map_chunks
from keras_spatial.ops.sets import EXCLUDED, merge_axes


class Side(TypedDict):
    """The rows or the columns of the table."""

    projected: Tensor  # this side's share of g's first layer
    present: NotRequired[Tensor]  # 1 for an object, 0 for padding
    index: NotRequired[Tensor]  # given on both sides to leave out the pairs (i, i)
    position: NotRequired[Tensor]  # given on both sides to show g the offset and distance
    allowed: NotRequired[Tensor]  # rows only: 1 or 0 for each column


class Weights(TypedDict):
    """What is left of `g` once each side is projected."""

    hidden: list[tuple[Tensor, Tensor]]  # (kernel, bias) of the later layers
    geometry: NotRequired[Tensor]  # the first layer's rows for offset and distance
    attention: NotRequired[Tensor]  # one column per attention head


def pool_pairs(
    rows: Side, columns: Side, weights: Weights, with_sum: bool, chunk_size: int
) -> Tensor:
    """Return the sum of `g` and then each attention head's mean of it, as `(B, Q, features)`."""

    def pool(rows: Side, shared: tuple[Side, Weights]) -> dict[str, Tensor]:
        return _pool_block(rows, *shared, with_sum)

    row_count = rows["projected"].shape[-2]
    # A length that is unknown until run time is planned for as a large one.
    rows_per_chunk = max(1, chunk_size // (columns["projected"].shape[-2] or 512))
    if row_count is not None and row_count <= rows_per_chunk:
        pooled = pool(rows, (columns, weights))
    else:
        if "present" not in rows:  # tells real rows from the last chunk's padding
            rows = {**rows, "present": ops.ones_like(rows["projected"][..., :1])}
        pooled = _merge_blocks(map_chunks(pool, rows, (columns, weights), rows_per_chunk))

    parts = [pooled["sum"]] if with_sum else []
    if "attended" in pooled:
        parts.append(merge_axes(pooled["attended"], 2, 4))
    return ops.concatenate(parts, axis=-1)


def _pool_block(rows: Side, columns: Side, weights: Weights, with_sum: bool) -> dict[str, Tensor]:
    # Half precision would lose the small terms of a long sum.
    relations = ops.cast(_relate(rows, columns, weights), "float32")
    keep = _kept_pairs(rows, columns)
    if keep is not None:
        relations = relations * keep
    pooled = {"sum": ops.sum(relations, axis=2)} if with_sum else {}
    if "attention" in weights:
        scores = ops.matmul(relations, ops.cast(weights["attention"], "float32"))
        if keep is not None:
            scores = scores + (1 - keep) * EXCLUDED
        peak = ops.stop_gradient(ops.max(scores, axis=2, keepdims=True))
        shares = ops.exp(scores - peak)
        total = ops.sum(shares, axis=2, keepdims=True)
        pooled["attended"] = ops.matmul(ops.swapaxes(shares / total, 2, 3), relations)
        pooled["log_total"] = ops.swapaxes(peak + ops.log(total), 2, 3)
    return pooled


def _merge_blocks(blocks: dict[str, Tensor]) -> dict[str, Tensor]:
    """Combine the blocks' results into what one block of all the rows would give."""
    merged = {"sum": ops.sum(blocks["sum"], axis=0)} if "sum" in blocks else {}
    if "attended" in blocks:
        shares = ops.softmax(blocks["log_total"], axis=0)
        merged["attended"] = ops.sum(shares * blocks["attended"], axis=0)
    return merged


def _relate(rows: Side, columns: Side, weights: Weights) -> Tensor:
    """Return `g` of every pair, as `(B, Q, rows * columns, features)`."""
    x = _down(rows["projected"]) + _across(columns["projected"])
    if "geometry" in weights:
        offset = ops.cast(_across(columns["position"]) - _down(rows["position"]), "float32")
        # The small constant keeps the gradient finite where an object meets itself.
        distance = ops.sqrt(ops.sum(ops.square(offset), axis=-1, keepdims=True) + 1e-6)
        geometry = ops.cast(ops.concatenate([offset, distance], axis=-1), x.dtype)
        x = x + ops.matmul(geometry, weights["geometry"])
    x = ops.relu(merge_axes(x, 2, 4))
    for kernel, bias in weights["hidden"]:
        x = ops.relu(ops.matmul(x, kernel) + bias)
    return x


def _kept_pairs(rows: Side, columns: Side) -> Tensor | None:
    """Return 1 or 0 for every pair, or None if all are kept."""
    conditions = []
    if "present" in rows:
        conditions.append(_down(rows["present"]))
    if "present" in columns:
        conditions.append(_across(columns["present"]))
    if "allowed" in rows:
        conditions.append(ops.expand_dims(rows["allowed"], -1))
    if "index" in rows:
        apart = ops.abs(_down(rows["index"]) - _across(columns["index"]))
        conditions.append(ops.minimum(apart, 1))  # LiteRT compares at most four axes
    if not conditions:
        return None
    keep = ops.ones((1, 1, *(ops.shape(side["projected"])[2] for side in (rows, columns)), 1))
    for condition in conditions:
        keep = ops.cast(keep, "float32") * ops.cast(condition, "float32")
    return merge_axes(keep, 2, 4)


def _down(x: Tensor) -> Tensor:
    return ops.expand_dims(x, 3)


def _across(x: Tensor) -> Tensor:
    return ops.expand_dims(x, 2)

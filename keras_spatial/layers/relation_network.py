"""The Relation Network (Santoro et al., arXiv:1706.01427)."""

from collections.abc import Sequence
from typing import Any

import keras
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
from keras_spatial.layers.layout import channel_count, spatial_rank
from keras_spatial.layers.mlp import dense_layers
from keras_spatial.ops.coordinates import append_coordinates
from keras_spatial.ops.pairs import Side, Weights, pool_pairs
from keras_spatial.ops.sets import flatten_cells


@serializable
class RelationNetwork(ConfiguredLayer):
    """Computes `f(Σ_ij g(o_i, o_j, q))` over a set of objects.

    `g` and `f` are MLPs with ReLU. The last layer of `f` is linear, so that
    `f_units=(256, 256, num_answers)` gives logits. The order of the objects does not matter, and
    neither does masked padding.

    Args:
        g_units: Widths of `g`.
        f_units: Widths of `f`. With `()` the layer returns the pooled relations.
        self_pairs: Whether an object is also paired with itself.
        position_dims: How many of an object's last features are its position. If not 0, `g` also
            sees the offset from `o_i` to `o_j` and its length. For a feature map, give its
            number of spatial axes.
        pooling: `"sum"`, which can count; `"attention"`, softmax-weighted means, which can pick
            out one pair; or `"both"`, side by side.
        heads: The number of softmax-weighted means, when there are any.
        chunk_size: About how many pairs per question are in memory at once. It does not change
            the result.

    Call arguments:
        objects: `(B, N, D)`, or a channels-last feature map `(B, H, W, C)` or `(B, T, H, W, C)`,
            whose cells become objects with their coordinates appended.
        context: `q`, as `(B, C)`, or `(B, Q, C)` for several questions about the same objects.
        subject: `(B, D)` or `(B, Q, D)`. Relates this one object to all, in N pairs and not N².
        pair_mask: `(B, N, N)` booleans: the pairs `(i, j)` to keep.
        objects_mask: False for padding, in the shape of `objects` without its last axis. Keras
            fills it in from a `Masking` or `Embedding` layer. `mask` is accepted for it too.

    Returns:
        `(B, units)`, or `(B, Q, units)` for several questions.

    >>> layer = RelationNetwork(g_units=(32, 32), f_units=(32, 10))
    >>> tuple(layer(ops.ones((2, 5, 8)), context=ops.ones((2, 11))).shape)
    (2, 10)
    """

    def __init__(
        self,
        g_units: Sequence[int] = (256, 256, 256, 256),
        f_units: Sequence[int] = (256, 256),
        *,
        self_pairs: bool = True,
        position_dims: int = 0,
        pooling: str = "sum",
        heads: int = 1,
        chunk_size: int = 4096,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.g_units = check_counts("g_units", g_units)
        self.f_units = check_counts("f_units", f_units)
        self.self_pairs = self_pairs
        self.position_dims = check_count("position_dims", position_dims, minimum=0)
        self.pooling = check_choice("pooling", pooling, ("sum", "attention", "both"))
        self.heads = check_count("heads", heads)
        self.chunk_size = check_count("chunk_size", chunk_size)
        if not self.g_units:
            raise ValueError("`g` needs at least one layer. Received: g_units=()")
        if pooling == "sum" and heads != 1:
            raise ValueError(
                f"`heads` needs pooling='attention' or 'both'. Received: heads={heads} with a sum"
            )

    def build(
        self,
        objects_shape: Shape,
        context_shape: Shape | None = None,
        subject_shape: Shape | None = None,
    ) -> None:
        rank = spatial_rank(self, objects_shape)
        channels = channel_count(self, objects_shape)
        self.input_spec = keras.InputSpec(ndim=rank + 2, axes={-1: channels})
        self.object_dim = channels + (rank if rank > 1 else 0)
        self.context_dim = channel_count(self, context_shape) if context_shape else 0
        if self.position_dims > self.object_dim or (
            rank > 1 and self.position_dims not in (0, rank)
        ):
            raise ValueError(
                "`position_dims` must be at most the objects' width, and for a feature map 0 or "
                f"its number of spatial axes. Received: position_dims={self.position_dims} for "
                f"objects of shape {tuple(objects_shape)}"
            )

        geometry_dim = self.position_dims + 1 if self.position_dims else 0
        pair_dim = 2 * self.object_dim + self.context_dim + geometry_dim
        self.g = dense_layers(self, "g", pair_dim, self.g_units)
        if self.pooling != "sum":
            self.attention = self.add_weight((self.g_units[-1], self.heads), name="attention")
        self.f = dense_layers(self, "f", self._pooled_dim, self.f_units)

    def call(
        self,
        objects: Tensor,
        context: Tensor | None = None,
        subject: Tensor | None = None,
        pair_mask: Tensor | None = None,
        objects_mask: Tensor | None = None,
        mask: Tensor | None = None,
    ) -> Tensor:
        objects = ops.cast(objects, self.compute_dtype)
        if len(objects.shape) > 3:
            objects = append_coordinates(objects)
        objects, mask = flatten_cells(objects, objects_mask if mask is None else mask)
        self._check_arguments(objects, context, subject, pair_mask)

        # g's first layer is linear in [o_i, o_j, q], so each part is projected once, not per pair.
        d, c = self.object_dim, self.context_dim
        kernel = ops.convert_to_tensor(self.g[0].kernel)
        seconds = ops.expand_dims(objects, 1)
        firsts = seconds if subject is None else self._per_question(subject)
        bias = ops.convert_to_tensor(self.g[0].bias)
        if context is not None:
            bias = bias + ops.matmul(self._per_question(context), kernel[2 * d : 2 * d + c])
        rows = Side(projected=ops.matmul(firsts, kernel[:d]) + bias)
        columns = Side(projected=ops.matmul(seconds, kernel[d : 2 * d]))
        weights = Weights(hidden=[(dense.kernel.value, dense.bias.value) for dense in self.g[1:]])

        if self.position_dims:
            rows["position"] = firsts[..., -self.position_dims :]
            columns["position"] = seconds[..., -self.position_dims :]
            weights["geometry"] = kernel[2 * d + c :]
        if self.pooling != "sum":
            weights["attention"] = self.attention.value
        if mask is not None:
            columns["present"] = ops.cast(mask, "float32")[:, None, :, None]
            if subject is None:
                rows["present"] = columns["present"]
        if pair_mask is not None:
            rows["allowed"] = ops.cast(ops.cast(pair_mask, "bool"), "float32")[:, None]
        if not self.self_pairs:
            index = ops.arange(ops.shape(objects)[1], dtype="float32")
            rows["index"] = columns["index"] = index[None, None, :, None]

        x = pool_pairs(rows, columns, weights, self.pooling != "attention", self.chunk_size)
        x = ops.cast(x, self.compute_dtype)
        for depth, dense in enumerate(self.f):
            x = dense(ops.relu(x) if depth else x)
        several = any(arg is not None and len(arg.shape) == 3 for arg in (context, subject))
        return x if several else ops.squeeze(x, 1)

    def compute_output_shape(
        self,
        objects_shape: Shape,
        context_shape: Shape | None = None,
        subject_shape: Shape | None = None,
    ) -> Shape:
        questions = max(
            (shape[1:-1] for shape in (context_shape, subject_shape) if shape), key=len, default=()
        )
        units = self.f_units[-1] if self.f_units else self._pooled_dim
        return (objects_shape[0], *questions, units)

    def compute_mask(self, inputs: Tensor, previous_mask: Tensor | None) -> None:
        """The objects' axis is pooled away, and their mask with it."""

    @property
    def _pooled_dim(self) -> int:
        pools = {"sum": 1, "attention": self.heads, "both": 1 + self.heads}[self.pooling]
        return pools * self.g_units[-1]

    def _per_question(self, x: Tensor) -> Tensor:
        """Turn `(B, D)` or `(B, Q, D)` into `(B, Q, 1, D)`."""
        x = ops.cast(x, self.compute_dtype)
        return x[:, None, None] if len(x.shape) == 2 else x[:, :, None]

    def _check_arguments(
        self,
        objects: Tensor,
        context: Tensor | None,
        subject: Tensor | None,
        pair_mask: Tensor | None,
    ) -> None:
        if context is None and self.context_dim:
            raise ValueError("This RelationNetwork was built with a `context`, and received none.")
        expected = {"context": (context, self.context_dim), "subject": (subject, self.object_dim)}
        for name, (x, width) in expected.items():
            if x is not None and (len(x.shape) not in (2, 3) or x.shape[-1] != width):
                raise ValueError(
                    f"This RelationNetwork was built for a `{name}` of shape (batch, {width}) or "
                    f"(batch, questions, {width}). Received: shape {tuple(x.shape)}"
                )
        if subject is not None and (pair_mask is not None or not self.self_pairs):
            raise ValueError(
                "A `subject` is related to every object, so `pair_mask` and `self_pairs=False` "
                "cannot apply. Leave objects out with `objects_mask`."
            )
        if pair_mask is not None:
            count = objects.shape[1]
            sides = tuple(pair_mask.shape[1:])
            if len(sides) != 2 or any(count and side and side != count for side in sides):
                raise ValueError(
                    f"`pair_mask` must have the shape (batch, {count}, {count}). "
                    f"Received: shape {tuple(pair_mask.shape)}"
                )

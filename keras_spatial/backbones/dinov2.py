"""DINOv2's small vision transformer (Oquab et al., arXiv:2304.07193)."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from keras import layers, ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, serializable
from keras_spatial.ops.sets import merge_axes

PATCH = 14
_WIDTH, _DEPTH, _HEADS = 384, 12, 6
_TRAINED_GRID = 37  # 518 pixels
_PYRAMID_BLOCKS = (6, 9, 12)  # earlier blocks know more of outlines, and later ones of classes
_EPSILON = 1e-6


def network(image: Tensor, output: str) -> Tensor:
    """Apply the transformer to standardised images."""
    embed = layers.Conv2D(_WIDTH, PATCH, PATCH, data_format="channels_last", name="patches")
    patches = embed(image)
    tokens = [PatchTokens(name="tokens")(patches)]
    for depth in range(_DEPTH):
        tokens.append(TransformerBlock(_HEADS, name=f"block{depth}")(tokens[-1]))
    norm = layers.LayerNormalization(epsilon=_EPSILON, name="norm")
    if output == "vector":
        return TokenSummary(name="summary")(norm(tokens[-1]))
    if output == "map":
        return TokenMap(name="map")(norm(tokens[-1]), patches)
    joined = layers.Concatenate(name="join")([norm(tokens[depth]) for depth in _PYRAMID_BLOCKS])
    return TokenMap(name="map")(joined, patches)


def layer_weights(published: Mapping[str, np.ndarray]) -> dict[str, list[np.ndarray]]:
    """Return the weights of each layer, from those of `transformers.Dinov2Model`."""

    def pair(name: str) -> list[np.ndarray]:
        return [published[f"{name}.weight"].T, published[f"{name}.bias"]]

    def block(name: str) -> list[np.ndarray]:
        parts = [pair(f"{name}.attention.attention.{x}") for x in ("query", "key", "value")]
        return [
            *(published[f"{name}.layer_scale{x}.lambda1"] for x in (1, 2)),
            *pair(f"{name}.norm1"),
            *(np.concatenate(x, axis=-1) for x in zip(*parts, strict=True)),
            *pair(f"{name}.attention.output.dense"),
            *pair(f"{name}.norm2"),
            *pair(f"{name}.mlp.fc1"),
            *pair(f"{name}.mlp.fc2"),
        ]

    kernel, bias = pair("embeddings.patch_embeddings.projection")
    return {
        "patches": [kernel.swapaxes(0, 1), bias],
        "tokens": [published[f"embeddings.{x}"][0] for x in ("cls_token", "position_embeddings")],
        **{f"block{depth}": block(f"encoder.layer.{depth}") for depth in range(_DEPTH)},
        "norm": pair("layernorm"),
    }


@serializable
class PatchTokens(layers.Layer):
    """Turns `(B, h, w, C)` patches into `(B, 1 + h * w, C)` tokens that know their positions."""

    def build(self, shape: Shape) -> None:
        self.class_token = self.add_weight((1, shape[-1]), "zeros", name="class_token")
        rows = 1 + _TRAINED_GRID**2
        self.positions = self.add_weight((rows, shape[-1]), "zeros", name="positions")

    def call(self, patches: Tensor) -> Tensor:
        down, across = (ops.cast(_bicubic(n), patches.dtype) for n in ops.shape(patches)[1:3])
        grid = ops.matmul(down, ops.reshape(self.positions[1:], (_TRAINED_GRID, -1)))
        grid = ops.matmul(across[None], ops.reshape(grid, (-1, _TRAINED_GRID, patches.shape[-1])))
        tokens = merge_axes(patches + grid, 1, 3)
        first = ops.zeros_like(tokens[:, :1]) + self.class_token + self.positions[:1]
        return ops.concatenate([first, tokens], axis=1)

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape[0], shape[1] and shape[2] and 1 + shape[1] * shape[2], shape[3]


def _bicubic(length: Tensor) -> Tensor:
    """The `(length, 37)` matrix that resizes as torch does. The backends' own resizing differs."""
    taps = np.arange(-2, _TRAINED_GRID + 2)
    step = _TRAINED_GRID / ops.cast(length, "float32")
    centres = (ops.arange(length, dtype="float32") + 0.5) * step - 0.5
    x = ops.minimum(ops.abs(centres[:, None] - ops.array(taps, "float32")), 2.0)
    shares = ops.where(x <= 1, (1.25 * x - 2.25) * x * x + 1, -0.75 * (((x - 5) * x + 8) * x - 4))
    repeat_edges = np.eye(_TRAINED_GRID)[taps.clip(0, _TRAINED_GRID - 1)]
    return ops.matmul(shares, ops.array(repeat_edges, "float32"))


@serializable
class TransformerBlock(ConfiguredLayer):
    """Self-attention and an MLP, each normalised before and scaled by channel after."""

    def __init__(self, heads: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.heads = heads

    def build(self, shape: Any) -> None:
        width, own = shape[-1], {"dtype": self.dtype_policy, "trainable": self.trainable}

        def dense(inputs: int, units: int, name: str) -> layers.Layer:
            layer = layers.Dense(units, kernel_initializer="zeros", name=name, **own)
            layer.build((None, inputs))
            return layer

        def norm(name: str) -> layers.Layer:
            layer = layers.LayerNormalization(epsilon=_EPSILON, name=name, **own)
            layer.build(shape)
            return layer

        self.attention_scale = self.add_weight((width,), "ones", name="attention_scale")
        self.mlp_scale = self.add_weight((width,), "ones", name="mlp_scale")
        self.attention_norm = norm("attention_norm")
        self.qkv = dense(width, 3 * width, "qkv")
        self.project = dense(width, width, "project")
        self.mlp_norm = norm("mlp_norm")
        self.widen = dense(width, 4 * width, "widen")
        self.narrow = dense(4 * width, width, "narrow")

    def call(self, x: Tensor) -> Tensor:
        count, width = ops.shape(x)[1], x.shape[-1]
        qkv = self.qkv(self.attention_norm(x))
        qkv = ops.reshape(qkv, (-1, count, 3, self.heads, width // self.heads))
        queries, keys, values = ops.unstack(ops.transpose(qkv, (2, 0, 3, 1, 4)), 3)
        # On a CPU these two products are several times faster than `dot_product_attention`.
        scores = ops.matmul(queries * (width // self.heads) ** -0.5, ops.swapaxes(keys, 2, 3))
        mixed = ops.swapaxes(ops.matmul(ops.softmax(scores), values), 1, 2)
        x = x + self.project(ops.reshape(mixed, (-1, count, width))) * self.attention_scale
        hidden = ops.gelu(self.widen(self.mlp_norm(x)), approximate=False)
        return x + self.narrow(hidden) * self.mlp_scale

    def compute_output_shape(self, shape: Shape) -> Shape:
        return shape


@serializable
class TokenMap(layers.Layer):
    """Lays the last `h * w` of `(B, N, C)` tokens out on the grid of `(B, h, w, _)` patches."""

    def call(self, tokens: Tensor, patches: Tensor) -> Tensor:
        height, width = ops.shape(patches)[1:3]
        return ops.reshape(tokens[:, -height * width :], (-1, height, width, tokens.shape[-1]))

    def compute_output_shape(self, tokens_shape: Shape, patches_shape: Shape) -> Shape:
        return *patches_shape[:3], tokens_shape[-1]


@serializable
class TokenSummary(layers.Layer):
    """The class token beside the mean of the other tokens."""

    def call(self, tokens: Tensor) -> Tensor:
        return ops.concatenate([tokens[:, 0], ops.mean(tokens[:, 1:], axis=1)], axis=-1)

    def compute_output_shape(self, shape: Any) -> Shape:
        return shape[0], 2 * shape[-1]

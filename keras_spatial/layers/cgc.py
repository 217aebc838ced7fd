"""Context-Gated Convolution (Lin et al., ECCV 2020)."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from keras import ops

from keras_spatial.common import Shape, Tensor, check_choice, check_count, serializable
from keras_spatial.layers.convolution import Convolution, PerAxis, check_per_axis, per_axis
from keras_spatial.layers.normalization import BatchNorm, ContextNorm
from keras_spatial.ops.context import pool_prefixes, pool_to_grid
from keras_spatial.ops.gated_convolution import gated_convolution
from keras_spatial.ops.gates import gates
from keras_spatial.ops.sets import compact, merge_axes
from keras_spatial.ops.windows import Windows

_NORMS = {"batch": BatchNorm, "layer": ContextNorm}
_CHANNELS_PER_GROUP = 16


@serializable
class CGC(Convolution):
    """Convolves each sample with its own kernel, `kernel * gates`, where the gates see all of it.

    Takes `(B, *sizes, C)` with one to three spatial axes, of any size. With `padding="causal"` each
    position has its own gates, made from the sequence up to that position.

    Args:
        *args, **kwargs: Those of `keras.layers.Conv2D`, and `padding="causal"` in 1D.
        normalization: `"batch"` or `"layer"`. Defaults to batch, and to layer if causal.
        pool_size: The grid that each channel is averaged to. Defaults to `kernel_size`.
        latent_dim: `d`, the numbers that stand for a channel. Defaults to `taps // 2 + 1`.
        interaction_groups: A divisor of both channel counts. Defaults to groups of 16 inputs, or
            the fewest above that.
        use_mask: In 1D, treat masked positions as absent, and pass the mask on.

    >>> tuple(CGC(8, (3, 5), strides=2, padding="same")(ops.ones((1, 10, 6, 3))).shape)
    (1, 5, 3, 8)
    """

    def __init__(
        self,
        *args: Any,
        normalization: str | None = None,
        pool_size: PerAxis | None = None,
        latent_dim: int | None = None,
        interaction_groups: int | None = None,
        use_mask: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(*args, **kwargs)
        self.is_causal = self.padding == "causal"
        usual = "layer" if self.is_causal else "batch"
        self.normalization = check_choice("normalization", normalization or usual, _NORMS)
        if self.is_causal and self.normalization == "batch":
            raise ValueError(
                "padding='causal' needs normalization='layer': in training, a batch's statistics "
                "would show each position the later ones."
            )
        self.pool_size = None if pool_size is None else check_per_axis("pool_size", pool_size)
        self.latent_dim = None if latent_dim is None else check_count("latent_dim", latent_dim)
        if interaction_groups is not None:
            interaction_groups = check_count("interaction_groups", interaction_groups)
        self.interaction_groups = interaction_groups
        self.use_mask = use_mask
        self.on_call: Callable[[Tensor, Tensor | None], None] | None = None

    def build(self, input_shape: Shape) -> None:
        channels, filters = self.pin_input(input_shape), self.filters
        common = math.gcd(channels, filters)
        most = max(1, channels // _CHANNELS_PER_GROUP)
        blocks = self.interaction_groups or max(n for n in range(1, most + 1) if common % n == 0)
        for name, count in (("groups", self.groups), ("interaction_groups", blocks)):
            if common % count:
                raise ValueError(
                    f"`{name}` must divide the input's {channels} channels and the {filters} "
                    f"filters. Received: {name}={count}"
                )
        self.add_kernel_and_bias(channels // self.groups, filters)
        self.supports_masking = self.use_mask and self.rank == 1
        self.grid = per_axis("pool_size", self.pool_size or self.kernel_size, self.rank)
        taps = math.prod(self.windows.kernel_size)
        latent = self.latent_dim or taps // 2 + 1

        self.encoder = self.add_weight((math.prod(self.grid), latent), name="encoder")
        self.interaction = self.add_weight(
            (channels // blocks, filters // blocks), name="interaction"
        )
        self.input_decoder = self.add_weight((latent, taps), name="input_decoder")
        self.output_decoder = self.add_weight((latent, taps), name="output_decoder")
        self.norms = []
        for name, width in (("input", channels), ("interaction", channels), ("output", filters)):
            self.norms.append(
                _NORMS[self.normalization](dtype=self.dtype_policy, name=f"{name}_norm")
            )
            self.norms[-1].build((None, latent, width))

    def gate_logits(self, pooled: Tensor, training: bool | None) -> tuple[Tensor, Tensor]:
        """From `(B, cells, C)`, return the gates' two terms: `(B, taps, C)` and `(B, taps, O)`."""

        def activate(norm: int, x: Tensor) -> Tensor:
            return ops.relu(self.norms[norm](x, training=training))

        context = ops.matmul(ops.transpose(self.encoder), pooled)  # (B, d, C)
        blocks = ops.reshape(activate(1, context), (-1, self.interaction.shape[0]))
        mixed = ops.matmul(blocks, self.interaction)
        mixed = ops.reshape(mixed, (-1, context.shape[1], self.filters))  # (B, d, O)
        return (
            ops.matmul(ops.transpose(self.input_decoder), activate(0, context)),
            ops.matmul(ops.transpose(self.output_decoder), activate(2, mixed)),
        )

    def call(
        self, inputs: Tensor, mask: Tensor | None = None, training: bool | None = None
    ) -> Tensor:
        if self.on_call:
            self.on_call(inputs, mask)
        maps, pooled, windows = self._prepare(inputs, mask)
        kernel = ops.convert_to_tensor(self.kernel)
        logits = self.gate_logits(pooled, training)
        outputs = gated_convolution(maps, kernel, *logits, windows, bool(training))
        if self.is_causal:
            outputs = ops.reshape(outputs, (ops.shape(inputs)[0], -1, self.filters))
        if self.data_format == "channels_first":
            outputs = ops.moveaxis(outputs, -1, 1)
        return self.activation(self.add_bias(outputs))

    def gates(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the gates as `(B, *kernel.shape)`, or if causal `(B, T, *kernel.shape)`."""
        if not self.built:
            raise ValueError(f"'{self.name}' has no weights yet. Call it, or build its model.")
        _, pooled, _ = self._prepare(ops.convert_to_tensor(inputs), mask)
        values = gates(*self.gate_logits(pooled, training=False), self.kernel.shape)
        positions = [-1] * self.is_causal
        return ops.reshape(values, (ops.shape(inputs)[0], *positions, *self.kernel.shape))

    def _prepare(self, inputs: Tensor, mask: Tensor | None) -> tuple[Tensor, Tensor, Windows]:
        """Return channels-last samples, their pooled contexts, and how to convolve them."""
        maps, windows = ops.cast(inputs, self.compute_dtype), self.windows
        if self.data_format == "channels_first":
            maps = ops.moveaxis(maps, 1, -1)
        mask = ops.cast(mask, "bool") if self.supports_masking and mask is not None else None
        if mask is not None:
            maps = ops.where(mask[..., None], maps, ops.zeros_like(maps))
        pooled = (
            pool_prefixes(maps, self.grid[0], mask)
            if self.is_causal
            else pool_to_grid(maps, self.grid, mask)
        )
        if mask is not None and windows.strides[0] > 1:
            maps, windows = windows.align(maps, mask)
            pooled = compact(pooled, mask) if self.is_causal else pooled
        if not self.is_causal:
            return maps, pooled, windows
        # Each output is a sample of its own, one window long.
        samples = merge_axes(ops.stack(windows.taps(maps), axis=2), 0, 2)
        pooled = merge_axes(pooled[:, :: windows.strides[0]], 0, 2)
        return samples, pooled, replace(windows, strides=(1,), dilation_rate=(1,), padding="valid")

    def compute_mask(self, inputs: Tensor, mask: Tensor | None = None) -> Tensor | None:
        return (
            self.windows.output_mask(mask) if self.supports_masking and mask is not None else None
        )

"""Where a convolution's kernel is laid on a map, which is channels-last by default."""

import itertools
from dataclasses import dataclass, replace

from keras import backend, ops

from keras_spatial.common import Tensor
from keras_spatial.ops.sets import compact, take_rows


@dataclass(frozen=True)
class Windows:
    """A convolution's geometry, with one value for each spatial axis."""

    kernel_size: tuple[int, ...]
    strides: tuple[int, ...]
    dilation_rate: tuple[int, ...]
    padding: str

    @property
    def spans(self) -> list[int]:
        return [(k - 1) * d + 1 for k, d in zip(self.kernel_size, self.dilation_rate, strict=True)]

    def output_sizes(self, sizes: list[Tensor]) -> list[Tensor]:
        spans = self.spans if self.padding == "valid" else [1] * len(sizes)
        return [(n - span + s) // s for n, span, s in zip(sizes, spans, self.strides, strict=True)]

    def margins(self, sizes: list[Tensor]) -> list[list[Tensor]]:
        """Return the zeros before and after each axis, as Keras pads."""
        if self.padding != "same":
            return [[(span - 1) * (self.padding == "causal"), 0] for span in self.spans]
        margins = []
        for size, span, stride in zip(sizes, self.spans, self.strides, strict=True):
            total = span - 1 - ((size - 1) % stride if stride > 1 else 0)
            total = max(total, 0) if isinstance(total, int) else ops.maximum(total, 0)
            margins.append([total // 2, total - total // 2])
        return margins

    def convolve(self, maps: Tensor, kernel: Tensor, data_format: str = "channels_last") -> Tensor:
        """`ops.conv`, with causal padding too."""
        padding, is_last = self.padding, data_format == "channels_last"
        if backend.backend() == "jax" and is_last and max(*self.kernel_size, *self.strides) == 1:
            # As a matrix product, a 1×1 CoordConv on 16×28×28×128 trains 1.5 times as fast.
            channels, filters = kernel.shape[-2:]
            rows = ops.matmul(ops.reshape(maps, (-1, channels)), ops.reshape(kernel, (-1, filters)))
            return ops.reshape(rows, (*maps.shape[:-1], filters))
        # At a free size, a dilated convolution that pads for itself can reach ONNX wrong.
        is_free_dilated = max(self.dilation_rate) > 1 and None in tuple(maps.shape)[1:]
        if padding == "causal" or (padding == "same" and is_free_dilated):
            margins = self.margins(list(ops.shape(maps)[1:-1] if is_last else ops.shape(maps)[2:]))
            margins.insert(len(margins) if is_last else 0, [0, 0])
            maps, padding = ops.pad(maps, [[0, 0], *margins]), "valid"
        return ops.conv(maps, kernel, self.strides, padding, data_format, self.dilation_rate)

    def taps(self, maps: Tensor) -> list[Tensor]:
        """Return what each of the kernel's taps sees, in row-major order."""
        sizes = list(ops.shape(maps)[1:-1])
        maps = ops.pad(maps, [[0, 0], *self.margins(sizes), [0, 0]])
        axes = zip(
            self.kernel_size,
            self.dilation_rate,
            self.strides,
            self.output_sizes(sizes),
            strict=True,
        )
        slices = [
            [slice(i * d, i * d + (n - 1) * s + 1, s) for i in range(k)] for k, d, s, n in axes
        ]
        return [maps[:, *tap] for tap in itertools.product(*slices)]

    def output_mask(self, mask: Tensor) -> Tensor:
        """In 1D, which outputs the sequence would have without its masked positions."""
        # Lengths come from slices, since Keras also calls this on symbolic masks of no length.
        mask, lost = ops.cast(mask, "bool"), self.spans[0] - 1 if self.padding == "valid" else 0
        starts = mask[:, : -lost or None : self.strides[0]]
        if self.strides[0] == 1:
            return ops.logical_and(starts, mask[:, lost:])
        (count,) = self.output_sizes([ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)])
        return ops.cumsum(ops.ones_like(starts, "int32"), axis=1) <= count

    def align(self, sequences: Tensor, mask: Tensor) -> tuple[Tensor, "Windows"]:
        """Pad each masked sequence as it would be alone, since strides count from its start.

        Masked positions must be zeros. Returns the result, and the geometry that is left to apply.
        """
        length, (span,), (stride,) = ops.shape(sequences)[1], self.spans, self.strides
        real = ops.sum(ops.cast(mask, "int32"), axis=1, keepdims=True)
        ((before, _),), (count,) = self.margins([real]), self.output_sizes([length])
        padded = ops.pad(compact(sequences, mask), [[0, 0], [span, span], [0, 0]])
        start = span - before + 0 * real  # one for each sequence
        positions = start + ops.arange((count - 1) * stride + span, dtype="int32")
        return take_rows(padded, positions), replace(self, padding="valid")

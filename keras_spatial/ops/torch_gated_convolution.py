"""`gated_convolution` for torch: a few samples at a time, as the groups of one convolution."""

from collections.abc import Iterator
from typing import Any

import torch

from keras_spatial.common import Tensor
from keras_spatial.ops.windows import Windows

_CHUNK_VALUES = 2**19 + 2**17  # of kernels or of maps: about what stays in a CPU's cache
_ACCELERATOR_CHUNK_VALUES = 2**24


def samples_as_groups(
    maps: Tensor, kernel: Tensor, by_input: Tensor, by_output: Tensor, windows: Windows
) -> Tensor:
    margins = windows.margins(list(maps.shape[1:-1]))
    if any(before != after for before, after in margins):  # torch pads both ends alike
        extra = [side for before, after in reversed(margins) for side in (0, after - before)]
        maps = torch.nn.functional.pad(maps, [0, 0, *extra])
    geometry = windows.strides, [before for before, _ in margins], windows.dilation_rate
    # Gates are laid out (B, groups, O / groups, taps, C / groups), which torch convolves fastest.
    (batch, taps, _), groups = by_input.shape, maps.shape[-1] // kernel.shape[-2]
    a = by_input.view(batch, taps, groups, 1, -1).permute(0, 2, 3, 1, 4)
    b = by_output.view(batch, taps, groups, -1, 1).permute(0, 2, 3, 1, 4)
    weights = kernel.reshape(taps, kernel.shape[-2], groups, -1).permute(2, 3, 0, 1)
    factors = (x.float().contiguous() for x in (weights, a, b))
    return _Convolve.apply(
        maps, *factors, windows.kernel_size, (*geometry, False, [0] * len(margins))
    )


class _Convolve(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, maps: Tensor, weights: Tensor, a: Tensor, b: Tensor, size: Any, geometry: Any
    ) -> Tensor:
        context.save_for_backward(maps, weights, a, b)
        context.options, outputs = (size, geometry), None
        for rows in _chunks(maps, weights):
            kernels = (a[rows] + b[rows]).sigmoid_().mul_(weights)
            count, groups = kernels.shape[:2]
            kernels = _as_filters(kernels.to(maps.dtype), size)
            part = torch.convolution(_join(maps[rows]), kernels, None, *geometry, count * groups)
            part = _separate(part, count)
            outputs = part.new_empty(len(maps), *part.shape[1:]) if outputs is None else outputs
            outputs[rows] = part
        return outputs

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(context: Any, slopes: Tensor) -> tuple[Tensor | None, ...]:
        (maps, weights, a, b), (size, geometry) = context.saved_tensors, context.options
        needs_maps = context.needs_input_grad[0]
        for_maps = torch.empty_like(maps) if needs_maps else None
        for_weights, for_a, for_b = (
            torch.zeros_like(weights),
            torch.empty_like(a),
            torch.empty_like(b),
        )
        for rows in _chunks(maps, weights):
            gates = (a[rows] + b[rows]).sigmoid_()
            kernels, (count, groups) = gates * weights, gates.shape[:2]
            joined = (
                _join(slopes[rows]),
                _join(maps[rows]),
                _as_filters(kernels.to(maps.dtype), size),
            )
            to_maps, to_kernels, _ = torch.ops.aten.convolution_backward(
                *joined, None, *geometry, count * groups, [needs_maps, True, False]
            )
            if for_maps is not None:
                for_maps[rows] = _separate(to_maps, count)
            to_weights = gates.mul_(to_kernels.movedim(1, -1).reshape(gates.shape))
            for_weights += to_weights.sum(0)
            to_logits = to_weights.mul_(torch.sub(weights, kernels, out=kernels))  # W * (1 - gate)
            for_a[rows], for_b[rows] = (
                to_logits.sum(2, keepdim=True),
                to_logits.sum(4, keepdim=True),
            )
        return for_maps, for_weights, for_a, for_b, None, None


def _chunks(maps: Tensor, weights: Tensor) -> Iterator[slice]:
    budget = _CHUNK_VALUES if maps.is_cpu else _ACCELERATOR_CHUNK_VALUES
    count = max(2, budget // max(weights.numel(), maps[0].numel()))
    count = 1 << count.bit_length() - 1  # a power of two divides evenly among cores
    return (slice(start, start + count) for start in range(0, len(maps), count))


def _as_filters(kernels: Tensor, size: tuple[int, ...]) -> Tensor:
    return kernels.view(-1, *size, kernels.shape[-1]).movedim(-1, 1)


def _join(maps: Tensor) -> Tensor:
    """`(B, *sizes, C)` as `(1, B * C, *sizes)`, with the channels last in memory."""
    return maps.movedim(0, -2).reshape(1, *maps.shape[1:-1], -1).movedim(-1, 1)


def _separate(joined: Tensor, count: int) -> Tensor:
    return joined[0].movedim(0, -1).unflatten(-1, (count, -1)).movedim(-2, 0)

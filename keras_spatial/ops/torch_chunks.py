"""`map_chunks` for torch, with one autograd node for all the chunks.

A checkpoint per chunk leaves small nodes between large freed blocks, and the heap then grows as if
nothing had been freed.
"""

from collections.abc import Callable
from typing import Any

import torch

from keras_spatial.common import Tensor


def map_recomputing(
    function: Callable[..., dict[str, Tensor]], chunks: list[Tensor], shared: list[Tensor]
) -> dict[str, Tensor]:
    """Stack `function(*chunk, *shared)` over the first axis of `chunks`."""
    count, sliced = len(chunks[0]), len(chunks)
    names: list[str] = []

    def at(index: int, tensors: Any) -> list[Tensor]:
        return [x[index] if argument < sliced else x for argument, x in enumerate(tensors)]

    class Recompute(torch.autograd.Function):
        @staticmethod
        def forward(context: Any, *inputs: Tensor) -> tuple[Tensor, ...]:
            context.save_for_backward(*inputs)
            stacks: dict[str, Tensor] = {}
            for index in range(count):
                for name, value in function(*at(index, inputs)).items():
                    if not index:
                        stacks[name] = value.new_empty((count, *value.shape))
                    stacks[name][index] = value
            names.extend(stacks)
            return tuple(stacks.values())

        @staticmethod
        @torch.autograd.function.once_differentiable
        def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, ...]:
            inputs = context.saved_tensors
            totals = [torch.zeros_like(x) for x in inputs]
            for index in range(count):
                leaves = [x.detach().requires_grad_() for x in at(index, inputs)]
                with torch.enable_grad():
                    outputs = list(function(*leaves).values())
                slopes = [gradient[index] for gradient in gradients]
                parts = torch.autograd.grad(outputs, leaves, slopes, materialize_grads=True)
                for total, part in zip(at(index, totals), parts, strict=True):
                    total += part
            return tuple(totals)

    stacked = Recompute.apply(*chunks, *shared)
    return dict(zip(names, stacked, strict=True))

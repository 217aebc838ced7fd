"""Convolving each sample with its own kernel, `kernel * sigmoid(by_input + by_output)`.

All the samples' kernels together can be far larger than the maps. So they are made a few at a time,
and made again in the backward pass.
"""

import math
from typing import Any

import keras
from keras import ops

from keras_spatial.common import Tensor
from keras_spatial.ops.chunks import map_chunks
from keras_spatial.ops.gates import gated_kernels
from keras_spatial.ops.portable import is_portable
from keras_spatial.ops.windows import Windows

_CHUNK_VALUES = 2**21  # of kernels and patches: about what stays in a CPU's cache
_ACCELERATOR_CHUNK_VALUES = 2**26  # there only memory limits a chunk: 256 MB
_MOST_UNROLLED = 4


def gated_convolution(
    maps: Tensor,
    kernel: Tensor,
    by_input: Tensor,
    by_output: Tensor,
    windows: Windows,
    training: bool,
) -> Tensor:
    """Choose the form that is fastest on this backend at this shape. All give the same values.

    Args:
        maps: `(B, *sizes, C)`.
        kernel: `(*kernel_size, C / groups, O)`.
        by_input: `(B, taps, C)` logits.
        by_output: `(B, taps, O)` logits.
    """
    backend, (batch, *sizes, channels) = keras.backend.backend(), maps.shape
    if backend == "tensorflow" and kernel.shape[-2:] == (1, channels):
        # A depthwise causal layer on 32×32×128 trains 1.6 times as fast as by patches.
        return _channel_by_channel(maps, kernel, by_input + by_output, windows)
    if is_portable():
        return _by_patches(maps, gated_kernels(kernel, by_input, by_output), windows)
    is_one_window = windows.padding == "valid" and sizes == windows.spans
    if backend == "torch" and not is_one_window:
        # `cgc_resnet` trains 2.4 times as fast as by patches.
        from keras_spatial.ops.torch_gated_convolution import samples_as_groups

        return samples_as_groups(maps, kernel, by_input, by_output, windows)

    # TensorFlow has no gradient of a grouped convolution on a CPU, and XLA's is slow in a loop.
    values, is_cpu = math.prod(kernel.shape), _is_on_cpu()
    budget = _CHUNK_VALUES if is_cpu else _ACCELERATOR_CHUNK_VALUES
    if backend == "tensorflow" and is_cpu and not is_one_window and channels == kernel.shape[-2]:
        # A layer on 32×32×32×32 trains 4.7 times as fast as by patches.
        # A free batch is padded to whole chunks, which would slow a single prediction.
        form, most = _one_by_one, _MOST_UNROLLED if batch or training else 1
    else:
        cells = math.prod(windows.output_sizes([side or 64 for side in sizes]))
        values += math.prod(kernel.shape[:-2]) * channels * cells
        form, most = _by_patches, budget
    size = min(max(2, budget // values), most)
    size = max(n for n in range(1, size + 1) if batch % n == 0) if batch else size
    if size == batch:
        return form(maps, gated_kernels(kernel, by_input, by_output), windows)

    shapes = [ops.shape(x)[1:] for x in (maps, by_input, by_output)]

    def convolve(rows: list[Tensor], shared: list[Tensor]) -> dict[str, Any]:
        x, a, b = (ops.reshape(x, (size, *shape)) for x, shape in zip(rows, shapes, strict=True))
        return {"maps": form(x, gated_kernels(shared[0], a, b), windows)}

    rows = [ops.reshape(x, (-1, math.prod(ops.shape(x)[1:]))) for x in (maps, by_input, by_output)]
    chunks = map_chunks(convolve, rows, [kernel], size, in_flight=4)["maps"]
    output_shape = *windows.output_sizes(list(shapes[0][:-1])), kernel.shape[-1]
    outputs = ops.reshape(chunks, (-1, *output_shape))
    return outputs if size == 1 or batch else outputs[: ops.shape(maps)[0]]


def _is_on_cpu() -> bool:
    return keras.backend.backend() == "torch" or "cpu" in keras.distribution.list_devices()[0]


def _channel_by_channel(maps: Tensor, kernel: Tensor, logits: Tensor, windows: Windows) -> Tensor:
    """With a group for each channel, the kernels are no larger than the logits."""
    taps, channels = windows.taps(maps), maps.shape[-1]
    kernels = ops.sigmoid(logits) * ops.reshape(kernel, (len(taps), channels))
    spread = (-1, *[1] * len(windows.kernel_size), channels)
    return sum(tap * ops.reshape(kernels[:, index], spread) for index, tap in enumerate(taps))


def _one_by_one(maps: Tensor, kernels: Tensor, windows: Windows) -> Tensor:
    if (count := maps.shape[0]) == 1:
        return windows.convolve(maps, ops.squeeze(kernels, 0))
    pairs = zip(ops.split(maps, count), ops.unstack(kernels), strict=True)
    return ops.concatenate([windows.convolve(x, kernel) for x, kernel in pairs])


def _by_patches(maps: Tensor, kernels: Tensor, windows: Windows) -> Tensor:
    *_, inputs, outputs = kernels.shape
    taps, groups = windows.taps(maps), maps.shape[-1] // inputs
    batch, *sizes, _ = ops.shape(taps[0])
    patches = ops.reshape(ops.concatenate(taps, -1), (batch, -1, len(taps), groups, inputs))
    kernels = ops.reshape(kernels, (batch, len(taps), inputs, groups, outputs // groups))
    depth = len(taps) * inputs
    patches = ops.reshape(ops.transpose(patches, (0, 3, 1, 2, 4)), (batch, groups, -1, depth))
    kernels = ops.reshape(ops.transpose(kernels, (0, 3, 1, 2, 4)), (batch, groups, depth, -1))
    products = ops.swapaxes(ops.matmul(patches, kernels), 1, 2)
    return ops.reshape(products, (batch, *sizes, outputs))

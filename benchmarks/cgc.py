"""`CGC` beside the same backend's plain convolution, and beside the unfold form in torch.

python benchmarks/cgc.py
MALLOC_MMAP_THRESHOLD_=65536 python benchmarks/cgc.py --memory    # Linux
python benchmarks/cgc.py --onnx
"""

import re
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import torch
from steps import compiled
from timing import median_seconds
from torch import nn

import keras_spatial as ks

RESNET = [(56, 16), (32, 32), (16, 64), (14, 128), (7, 256)]  # side, channels
OTHER_RANKS = [(32, 512, 64), (8, 8, 16, 16, 32)]


class Unfolded(nn.Module):
    """The layer in its usual form: the whole batch's kernels times its unfolded maps."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.kernel = nn.Parameter(torch.randn(channels, channels, 9))
        self.encode, self.mix = nn.Linear(9, 5, bias=False), nn.Linear(16, 16, bias=False)
        self.decode = nn.ModuleList(nn.Linear(5, 9, bias=False) for _ in range(2))
        self.norms = nn.ModuleList(nn.BatchNorm1d(channels) for _ in range(3))

    def forward(self, maps: torch.Tensor) -> torch.Tensor:
        context = self.encode(nn.functional.adaptive_avg_pool2d(maps, 3).flatten(2))
        mixed = self.mix(self.norms[0](context).relu().mT.unflatten(2, (-1, 16))).flatten(2).mT
        by_input = self.decode[0](self.norms[1](context).relu())
        by_output = self.decode[1](self.norms[2](mixed).relu())
        kernels = (by_input[:, None] + by_output[:, :, None]).sigmoid() * self.kernel
        return kernels.flatten(2) @ nn.functional.unfold(maps, 3, padding=1)


def unfold_step(shape: tuple[int, ...]) -> Callable[[], object]:
    layer = Unfolded(shape[-1])
    maps = torch.randn(shape).movedim(-1, 1).contiguous().requires_grad_()
    return lambda: torch.autograd.grad(layer(maps).square().sum(), [maps, *layer.parameters()])


def models(shape: tuple[int, ...]) -> tuple[np.ndarray, list[keras.Model]]:
    classes = ks.layers.CGC, getattr(keras.layers, f"Conv{len(shape) - 2}D")
    layers = [cls(shape[-1], 3, padding="same", use_bias=False) for cls in classes]
    maps = np.random.default_rng(0).normal(size=shape).astype("float32")
    return maps, [keras.Sequential([keras.Input(shape[1:]), layer]) for layer in layers]


def seconds(step: Callable[[], object]) -> float:
    # Not in turns: each framework's idle threads spin for a while, and would slow the next.
    return median_seconds({"step": step}, rounds=11)["step"]


def speed(shape: tuple[int, ...]) -> list[float]:
    """Forward and backward: ms, time over the plain one's, and times faster than unfolding."""
    maps, pair = models(shape)
    ours, plain = (seconds(compiled(model, maps, training=True)) for model in pair)
    return [
        1000 * ours,
        ours / plain,
        *([seconds(unfold_step(shape)) / ours] if len(shape) == 4 else []),
    ]


def memory(shape: tuple[int, ...]) -> list[float]:
    """Forward and backward: peak MB with the input's, and that over the plain one's."""

    def status(key: str) -> int:
        return 1024 * int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0])

    def peak(step: Callable[[], object]) -> int:
        step()
        Path("/proc/self/clear_refs").write_text("5")
        before = status("VmRSS")
        step()
        return status("VmHWM") - before + maps.nbytes

    maps, pair = models(shape)
    ours, plain = (peak(compiled(model, maps, training=True)) for model in pair)
    return [ours / 1e6, ours / plain]


def onnx(shape: tuple[int, ...]) -> list[float]:
    """Inference in ONNX Runtime: ms, and time over the plain one's."""

    def run(model: keras.Model) -> float:
        with tempfile.TemporaryDirectory() as folder:
            session = onnxruntime.InferenceSession(ks.export.to_onnx(model, Path(folder, "a.onnx")))
        return seconds(lambda: session.run(None, {session.get_inputs()[0].name: maps}))

    maps, pair = models(shape)
    ours, plain = map(run, pair)
    return [1000 * ours, ours / plain]


if __name__ == "__main__":
    measure = memory if "--memory" in sys.argv else onnx if "--onnx" in sys.argv else speed
    print(keras.backend.backend(), measure.__doc__)
    batches = [32] if measure is memory else [32, 1]
    for shapes in [
        *([(batch, side, side, channels) for side, channels in RESNET] for batch in batches),
        OTHER_RANKS,
    ]:
        rows = {"×".join(map(str, shape)): measure(shape) for shape in shapes}
        if measure is speed and shapes is not OTHER_RANKS:
            rows["geometric mean"] = [
                *map(statistics.geometric_mean, zip(*rows.values(), strict=True))
            ]
        for name, row in rows.items():
            print(f"{name:<16}", *(f"{value:8.2f}" for value in row), flush=True)

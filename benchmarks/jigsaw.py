"""Jigsaw training against the same trunk in torch, run once per puzzle under the paper's head.

python benchmarks/jigsaw.py FOLDER_OF_PHOTOS [--to-accuracy SECONDS]
"""

import argparse
import itertools
import time
from collections.abc import Callable

import keras
import numpy as np
import torch
from timing import median_seconds
from torch import nn

import keras_spatial as ks

TARGET = 0.71
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
BATCH_SIZE = 256 if DEVICE == "cuda" else 32
Step = Callable[[np.ndarray, bool], float]
"""Trains on some images or only scores them, and returns the share of puzzles solved."""


class TorchJigsaw(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk = nn.Sequential()
        widths = itertools.pairwise([3, 32, 64, 128, 128, 256])
        for (before, after), stride in zip(widths, [2, 1, 2, 1, 2], strict=True):
            convolution = nn.Conv2d(before, after, 3, stride, 1, bias=False)
            self.trunk.extend([convolution, nn.BatchNorm2d(after), nn.ReLU(inplace=True)])
        self.trunk.extend([nn.Flatten(), nn.Linear(4096, 128), nn.ReLU()])
        self.head = nn.Sequential(nn.Linear(9 * 128, 512), nn.ReLU(), nn.Linear(512, 1000))
        self.table = nn.Buffer(torch.tensor(ks.datasets.jigsaw_permutations(1000)).long())

    def forward(self, images: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
        """With gaps, grey images and normalising. It is spared the shifts and the zoom."""
        corners = 8 + 37 * np.indices((3, 3)).reshape(2, 9).T + np.random.randint(6, size=(9, 2))
        tiles = torch.stack([images[:, y : y + 32, x : x + 32] for y, x in corners], 1).float()
        tiles = tiles[torch.arange(len(tiles))[:, None], self.table[truth]]
        grey = slice(int(0.3 * len(tiles)) * self.training)
        tiles[grey] = tiles[grey].mean(-1, keepdim=True)
        tiles = nn.functional.layer_norm(tiles, (32, 32, 3), eps=25).flatten(0, 1)
        return self.head(self.trunk(tiles.permute(0, 3, 1, 2)).view(len(images), -1))


def baseline() -> Step:
    model = TorchJigsaw().to(DEVICE, memory_format=torch.channels_last)
    optimizer = torch.optim.AdamW(model.parameters(), 1e-3)

    def step(images: np.ndarray, training: bool) -> float:
        truth = torch.randint(1000, (len(images),), device=DEVICE)
        with torch.set_grad_enabled(training):
            logits = model.train(training)(torch.tensor(images).to(DEVICE), truth)
        if training:
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, truth).backward()
            optimizer.step()
        return (logits.argmax(-1) == truth).float().mean().item()

    return step


def ours(puzzles: int) -> Step:
    model = ks.models.jigsaw_pretrainer(puzzles_per_image=puzzles)

    def step(images: np.ndarray, training: bool) -> float:
        model.reset_metrics()
        run = model.train_on_batch if training else model.test_on_batch
        return float(run(images, return_dict=True)["accuracy"])

    return step


def seconds_to_target(step: Step, images: np.ndarray, limit: float) -> str:
    """Compiling counts, and scoring does not."""
    rng, held_out, spent = np.random.default_rng(0), images[:256], 0.0
    while spent < limit:
        start = time.perf_counter()
        for _ in range(25):
            step(images[rng.integers(len(held_out), len(images), BATCH_SIZE)], True)
        spent += time.perf_counter() - start
        if (solved := np.mean([step(x, False) for x in np.split(held_out, 8)])) >= TARGET:
            break
    return f"{solved:.1%} after {spent:.0f} s"


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("photos")
parser.add_argument("--to-accuracy", type=float, help="the most seconds to train each")
options = parser.parse_args()
photos = ks.datasets.read_images(options.photos, 128).images
photos = photos[np.random.default_rng(0).permutation(len(photos))]

if options.to_accuracy:
    for name, make in {
        "16 puzzles": lambda: ours(16),
        "1 puzzle": lambda: ours(1),
        "torch": baseline,
    }.items():
        print(f"{name}: {seconds_to_target(make(), photos, options.to_accuracy)}", flush=True)
else:
    mine, theirs, batch = ours(16), baseline(), photos[:BATCH_SIZE]
    seconds = median_seconds(
        {"ours": lambda: mine(batch, True), "torch": lambda: theirs(batch, True)}
    )
    rates = BATCH_SIZE / seconds["ours"], BATCH_SIZE / seconds["torch"]
    print(
        keras.backend.backend(),
        "{:,.0f} against {:,.0f} images a second:".format(*rates),
        f"{rates[0] / rates[1]:.1f}×. Ours scores 16 puzzles on each, and the baseline one.",
    )

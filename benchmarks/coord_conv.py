"""`CoordConv` beside the plain convolution, and beside concatenating the coordinates.

python benchmarks/coord_conv.py
"""

import keras
import numpy as np
from keras import layers
from steps import compiled
from timing import median_seconds

import keras_spatial as ks

# batch, side, channels, kernel
SHAPES = [(32, 64, 32, 1), (32, 64, 32, 3), (16, 28, 128, 1), (16, 28, 128, 3), (1, 224, 32, 3)]


def compare(batch: int, side: int, channels: int, kernel: int) -> None:
    maps = np.random.default_rng(0).normal(size=(batch, side, side, channels)).astype("float32")
    options = {"filters": channels, "kernel_size": kernel, "padding": "same", "activation": "relu"}
    stacks = {
        "ours": [ks.layers.CoordConv(**options)],
        "plain": [layers.Conv2D(**options)],
        "concat": [ks.layers.AddCoords(), layers.Conv2D(**options)],
    }
    models = {k: keras.Sequential([keras.Input(maps.shape[1:]), *v]) for k, v in stacks.items()}
    row = f"{batch}×{side}×{side}×{channels}, {kernel}×{kernel}".ljust(20)
    for training in (False, True):
        steps = {name: compiled(model, maps, training) for name, model in models.items()}
        ours, plain, concat = median_seconds(steps, rounds=15 if training else 41).values()
        row += f"{1000 * ours:>9.1f}{ours / plain:>9.2f}{concat / ours:>9.2f}"
    print(row)


if __name__ == "__main__":
    print(f"{keras.backend.backend():<20}{'inference':>27}{'training':>27}")
    print(" " * 20 + f"{'ms':>9}{'/ plain':>9}{'concat /':>9}" * 2)
    for shape in SHAPES:
        compare(*shape)

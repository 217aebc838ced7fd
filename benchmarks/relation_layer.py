"""A training step of `RelationNetwork`, beside the same equation with concatenated pairs in torch.

python benchmarks/relation_layer.py
"""

import keras
import numpy as np
import torch
from paper_rn import all_pairs, mlp
from timing import median_seconds

import keras_spatial as ks

WIDTH = 26


def compare(batch: int, count: int) -> None:
    rng = np.random.default_rng(0)
    data = [rng.normal(size=s).astype("float32") for s in [(batch, count, WIDTH), (batch, 11)]]
    inputs = [keras.Input(x.shape[1:]) for x in data]
    model = keras.Model(inputs, ks.layers.RelationNetwork(f_units=())(*inputs))
    model.compile(keras.optimizers.SGD(1e-9), "mae")
    targets = np.zeros((batch, 256), "float32")

    g = mlp(2 * WIDTH + 11, 256, 256, 256, 256)
    optimizer = torch.optim.SGD(g.parameters(), 1e-9)

    def baseline() -> None:
        optimizer.zero_grad()
        g(all_pairs(*map(torch.tensor, data))).sum(dim=(1, 2)).abs().mean().backward()
        optimizer.step()

    ours, theirs = median_seconds(
        {"ours": lambda: model.train_on_batch(data, targets), "baseline": baseline}, rounds=5
    ).values()
    print(f"batch {batch:>2}, {count:>3} objects: {1000 * ours:>6.0f} ms, {theirs / ours:.2f}×")


if __name__ == "__main__":
    for batch, count in [(32, 12), (64, 25), (8, 100), (1, 500)]:
        compare(batch, count)

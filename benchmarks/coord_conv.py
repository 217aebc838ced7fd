"""`CoordConv` beside the plain convolution, and beside concatenating the coordinates.

python benchmarks/coord_conv.py
"""

from collections.abc import Callable

import keras
import numpy as np
from keras import layers, ops
from timing import median_seconds

import keras_spatial as ks

# batch, side, channels, kernel
SHAPES = [(32, 64, 32, 1), (32, 64, 32, 3), (16, 28, 128, 1), (16, 28, 128, 3), (1, 224, 32, 3)]


def compiled(model: keras.Model, maps: np.ndarray, training: bool) -> Callable[[], object]:
    """The model, or its gradients, as Keras would compile them, with no copy in or out."""
    maps, backend = ops.convert_to_tensor(maps), keras.backend.backend()
    if backend == "jax":
        import jax

        def forward(weights: list, maps: jax.Array) -> jax.Array:
            return model.stateless_call(weights, [], maps, training=training)[0]

        gradients = jax.grad(lambda *x: ops.sum(ops.square(forward(*x))), argnums=(0, 1))
        step, weights = (
            jax.jit(gradients if training else forward),
            [w.value for w in model.weights],
        )
        return lambda: jax.block_until_ready(step(weights, maps))

    if backend == "tensorflow":
        import tensorflow as tf

        @tf.function
        def graph(maps: tf.Tensor) -> object:
            if not training:
                return model(maps)
            with tf.GradientTape() as tape:
                tape.watch(maps)
                loss = ops.sum(ops.square(model(maps, training=True)))
            return tape.gradient(loss, [maps, *model.weights])

        return lambda: graph(maps)

    import torch

    if not training:
        return torch.no_grad()(lambda: model(maps))
    sources = [maps.requires_grad_(), *model.parameters()]
    return lambda: torch.autograd.grad(model(maps, training=True).square().sum(), sources)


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

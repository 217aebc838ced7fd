"""A model's forward or backward pass as a function to time."""

from collections.abc import Callable

import keras
import numpy as np
from keras import ops


def compiled(model: keras.Model, maps: np.ndarray, training: bool) -> Callable[[], object]:
    """The model, or its gradients, as Keras would compile them, with no copy in or out."""
    maps, backend = ops.convert_to_tensor(maps), keras.backend.backend()
    if backend == "jax":
        import jax

        state = [w.value for w in model.non_trainable_variables]

        def forward(weights: list, maps: jax.Array) -> jax.Array:
            return model.stateless_call(weights, state, maps, training=training)[0]

        gradients = jax.grad(lambda *x: ops.sum(ops.square(forward(*x))), argnums=(0, 1))
        step, weights = (
            jax.jit(gradients if training else forward),
            [w.value for w in model.trainable_variables],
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
            return tape.gradient(loss, [maps, *model.trainable_weights])

        return lambda: graph(maps)

    import torch

    if not training:
        return torch.no_grad()(lambda: model(maps))
    sources = [maps.requires_grad_(), *(w.value for w in model.trainable_weights)]
    return lambda: torch.autograd.grad(model(maps, training=True).square().sum(), sources)

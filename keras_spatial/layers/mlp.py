"""The dense layers inside other layers."""

from collections.abc import Sequence

import keras


def dense_layers(
    owner: keras.Layer, name: str, input_dim: int, units: Sequence[int]
) -> list[keras.layers.Dense]:
    """Return a chain of linear layers, built, in the owner's precision."""
    layers = []
    for depth, width in enumerate(units):
        layers.append(keras.layers.Dense(width, name=f"{name}{depth}", dtype=owner.dtype_policy))
        layers[-1].build((None, input_dim))
        input_dim = width
    return layers

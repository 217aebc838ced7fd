"""Randomness that models draw while they train."""

from typing import Any

import keras
import numpy as np

from keras_spatial.common import Shape, Tensor, serializable


@serializable
class Noise(keras.layers.Layer):
    """A stream of random numbers that is saved with the weights, so a resumed run continues it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stream = keras.random.SeedGenerator()
        self.built = True

    def uniform(self, shape: Shape, low: float = -1.0, high: float = 1.0) -> Tensor:
        return keras.random.uniform(shape, low, high, dtype="float32", seed=self.stream)

    def integers(self, shape: Shape, low: int, high: int) -> Tensor:
        """From `low` to `high`, both included."""
        return keras.random.randint(shape, low, high + 1, seed=self.stream)

    def normal(self, shape: Shape) -> Tensor:
        return keras.random.normal(shape, dtype="float32", seed=self.stream)

    def save_own_variables(self, store: Any) -> None:
        store["stream"] = self.stream.state.numpy().astype("int64")

    def load_own_variables(self, store: Any) -> None:
        self.stream.state.assign(np.asarray(store["stream"]).astype(self.stream.state.dtype))

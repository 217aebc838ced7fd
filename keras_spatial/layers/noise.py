"""Randomness that models draw while they train."""

from typing import Any

import keras
import numpy as np

from keras_spatial.common import Shape, Tensor, serializable
from keras_spatial.ops.replicas import own_draws


@serializable
class Noise(keras.layers.Layer):
    """A stream of random numbers that is saved with the weights, so a resumed run continues it."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.stream = keras.random.SeedGenerator()
        self.built = True

    def uniform(self, shape: Shape, low: float = -1.0, high: float = 1.0) -> Tensor:
        return self._draw(keras.random.uniform, shape, low, high, dtype="float32")

    def integers(self, shape: Shape, low: int, high: int) -> Tensor:
        """From `low` to `high`, both included."""
        return self._draw(keras.random.randint, shape, low, high + 1)

    def normal(self, shape: Shape) -> Tensor:
        return self._draw(keras.random.normal, shape, dtype="float32")

    def _draw(self, function: Any, shape: Shape, *args: Any, **kwargs: Any) -> Tensor:
        return own_draws(lambda whole: function(whole, *args, seed=self.stream, **kwargs), shape)

    def save_own_variables(self, store: Any) -> None:
        store["stream"] = self.stream.state.numpy().astype("int64")

    def load_own_variables(self, store: Any) -> None:
        self.stream.state.assign(np.asarray(store["stream"]).astype(self.stream.state.dtype))

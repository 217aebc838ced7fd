"""Building a model whose weights are about to be overwritten."""

from collections.abc import Callable
from typing import TypeVar

import keras
import numpy as np

_Model = TypeVar("_Model", bound=keras.Model)


def built_blank(build: Callable[[], _Model]) -> _Model:
    """On JAX, skip the initializers: it compiles each for each shape, which takes seconds."""
    if keras.backend.backend() != "jax":
        return build()
    with keras.StatelessScope():  # which initialises the weights only when it ends
        model = build()
        for weight in model.weights:
            weight._initializer = np.zeros
    return model

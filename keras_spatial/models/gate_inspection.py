"""Reading the gates of the `CGC` layers inside a model."""

from collections.abc import Collection
from functools import partial
from typing import Any

import keras
import numpy as np
from keras import ops, tree

from keras_spatial.common import Tensor, did_you_mean
from keras_spatial.internals import all_layers
from keras_spatial.layers import CGC


def get_gates(
    model: keras.Model, inputs: Any, layers: Collection[str] | None = None
) -> dict[str, np.ndarray]:
    """Run a model on one batch, and return what `CGC.gates` gives for each layer, by its name.

    Each sample's gates are as large as the layer's kernel, so give only a few samples.

    Args:
        layers: The names of the layers to read, in nested models too. Defaults to all.
    """
    gated = {layer.name: layer for layer in all_layers(model) if isinstance(layer, CGC)}
    if not gated:
        raise ValueError("The model has no CGC layer. `models.convert(model, to='cgc')` adds them.")
    names = list(gated if layers is None else [layers] if isinstance(layers, str) else layers)
    for name in names:
        if name not in gated:
            raise ValueError(f"The model has no CGC layer '{name}'. {did_you_mean(name, gated)}")
    found = {}

    def read(name: str, maps: Tensor, mask: Tensor | None) -> None:
        found[name] = ops.convert_to_numpy(ops.cast(gated[name].gates(maps, mask), "float32"))

    try:
        for name in names:
            gated[name].on_call = partial(read, name)
        model(tree.map_structure(ops.convert_to_tensor, inputs), training=False)
    finally:
        for name in names:
            gated[name].on_call = None
    return found

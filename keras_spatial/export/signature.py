"""The names of a model's inputs and outputs, which are the same in every format."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import keras
import numpy as np
from keras import tree

from keras_spatial.common import Tensor

Arrays: TypeAlias = dict[str, np.ndarray]


def named_inputs(model: keras.Model) -> dict[str, keras.KerasTensor]:
    """Return the symbolic inputs by name, in the order that Keras flattens them."""
    # The layers' names survive saving. An unnamed tensor's own does not.
    steps = keras.Function(model.inputs, model.outputs).operations
    layers = {id(x.output): x.name for x in steps if isinstance(x, keras.layers.InputLayer)}
    names = [layers[id(x)] for x in model.inputs]
    return dict(zip(_names(_structure(model), names), model.inputs, strict=True))


def pack_inputs(model: keras.Model, named: dict[str, Tensor]) -> Any:
    """Arrange named inputs as the model takes them."""
    return tree.pack_sequence_as(_structure(model), [named[name] for name in named_inputs(model)])


def name_outputs(model: keras.Model, outputs: Any) -> dict[str, Tensor]:
    """Name what the model returned: by its dictionary keys, or else by its last layers."""
    layers = [model.layers[-1].name] if isinstance(model, keras.Sequential) else model.output_names
    return dict(zip(_names(outputs, layers), tree.flatten(outputs), strict=True))


def describe(model: Any) -> dict[str, Any]:
    """Return what a file records beside the graph. Of a user's own model that may be nothing."""
    found = {name: getattr(model, name, None) for name in ("labels", "vocabulary", "image_size")}
    if hasattr(model, "blueprint"):
        fitting = model.task.fitting if model.fits_images else None
        found |= {"task": model.task.hub_tag, "fitting": fitting, **model.task.metadata}
    return {name: value for name, value in found.items() if value}


def _structure(model: keras.Model) -> Any:
    if isinstance(model, keras.Sequential):
        return model.inputs[0] if len(model.inputs) == 1 else model.inputs
    return model.input


def _names(structure: Any, layer_names: list[str]) -> list[str]:
    paths = [path for path, _ in tree.flatten_with_path(structure)]
    if isinstance(structure, Mapping):
        return ["_".join(map(str, path)) for path in paths]
    if len(set(layer_names)) == len(paths):
        return list(layer_names)
    return [f"output_{index}" for index in range(len(paths))]

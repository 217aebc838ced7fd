"""Keeping the shapes of inputs known on TensorFlow."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import tree

from keras_spatial.common import Shape


def trace_per_shape(
    model: keras.Model, attribute: str, make: Callable[[bool], Any], force: bool
) -> None:
    """Set the model's `train_function`, `test_function` or `predict_function`.

    Keras asks TensorFlow for one graph that covers all the shapes seen so far. In that graph a
    wrong image size passes every check, and after two ranks no layer can run. So each shape, the
    batch size aside, gets a function of its own.

    Args:
        make: The Keras method that sets `attribute`.
    """
    if keras.backend.backend() != "tensorflow":
        make(force)
        return
    if getattr(model, attribute) is not None and not force:
        return
    functions: dict[tuple[Shape, ...], Callable[[Any], Any]] = {}

    def dispatch(data: Any) -> Any:
        if isinstance(data, Iterator) and not hasattr(data, "element_spec"):
            data = list(data)
        batch = getattr(data, "element_spec", data)
        shapes = tuple(tuple(x.shape[1:]) for x in tree.flatten(batch) if hasattr(x, "shape"))
        if shapes not in functions:
            make(True)
            functions[shapes] = getattr(model, attribute)
            setattr(model, attribute, dispatch)
        return functions[shapes](data)

    setattr(model, attribute, dispatch)

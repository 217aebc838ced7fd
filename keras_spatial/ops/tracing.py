"""Letting one model take inputs of more than one rank on TensorFlow."""

from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import tree


def trace_per_rank(
    model: keras.Model, attribute: str, make: Callable[[bool], Any], force: bool
) -> None:
    """Set the model's `train_function`, `test_function` or `predict_function`.

    Keras asks TensorFlow for one graph that covers all the shapes seen so far. After two ranks that
    is a graph of unknown rank, which no layer can run, so each rank gets a function of its own.

    Args:
        make: The Keras method that sets `attribute`.
    """
    if keras.backend.backend() != "tensorflow":
        make(force)
        return
    if getattr(model, attribute) is not None and not force:
        return
    functions: dict[tuple[int, ...], Callable[[Any], Any]] = {}

    def dispatch(data: Any) -> Any:
        if isinstance(data, Iterator) and not hasattr(data, "element_spec"):
            data = list(data)
        batch = getattr(data, "element_spec", data)
        ranks = tuple(len(x.shape) for x in tree.flatten(batch) if hasattr(x, "shape"))
        if ranks not in functions:
            make(True)
            functions[ranks] = getattr(model, attribute)
            setattr(model, attribute, dispatch)
        return functions[ranks](data)

    setattr(model, attribute, dispatch)

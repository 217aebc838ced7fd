"""Which shapes of the inputs TensorFlow takes as fixed."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import keras
from keras import tree

from keras_spatial.common import Shape, Tensor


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


def with_free_lengths(data: Any) -> Any:
    """On TensorFlow, let the `(B, N, L)` arrays of a `PyDataset` differ in `N`.

    Keras takes the shapes from the first two batches, and then refuses a batch of another length.
    """
    if keras.backend.backend() != "tensorflow" or not isinstance(data, keras.utils.PyDataset):
        return data
    import tensorflow as tf

    def spec(x: Tensor) -> tf.TensorSpec:
        free = 2 if x.ndim == 3 else 1
        return tf.TensorSpec((*[None] * free, *x.shape[free:]), x.dtype)

    def epoch() -> Iterator[Any]:
        yield from map(data.__getitem__, itertools.islice(itertools.count(), data.num_batches))
        data.on_epoch_end()

    signature = tree.map_structure(spec, data[0])
    count = data.num_batches or tf.data.INFINITE_CARDINALITY
    batches = tf.data.Dataset.from_generator(epoch, output_signature=signature)
    return batches.apply(tf.data.experimental.assert_cardinality(count))

"""Run a function over slices of its input, holding one slice's activations at a time."""

from collections.abc import Callable
from typing import Any

import keras
from keras import ops, tree

from keras_spatial.common import Tensor
from keras_spatial.ops.portable import is_portable


def map_chunks(
    function: Callable[[Any, Any], dict[str, Tensor]],
    sliced: Any,
    shared: Any,
    size: int,
    in_flight: int = 1,
) -> dict[str, Tensor]:
    """Stack `function(chunk, shared)` over chunks of `size` along the second-last axis.

    `sliced` and `shared` are nests of float tensors; the last chunk is padded with zeros. The
    backward pass recomputes each chunk, so `function` must get every tensor as an argument.
    TensorFlow may work on `in_flight` chunks at once.
    """
    chunks = [_split(x, size) for x in tree.flatten(sliced)]

    def flat_function(*flat: Tensor) -> dict[str, Tensor]:
        return function(*tree.pack_sequence_as((sliced, shared), flat))

    if keras.backend.backend() == "torch":
        from keras_spatial.ops.torch_chunks import map_recomputing

        return map_recomputing(flat_function, chunks, tree.flatten(shared))

    is_eager = _is_eager([chunks, shared])
    takes_no_gradient = is_eager and keras.backend.backend() == "jax"
    recomputed = flat_function if takes_no_gradient else keras.remat(flat_function)

    def step(chunk: list[Tensor]) -> dict[str, Tensor]:
        return recomputed(*chunk, *tree.flatten(shared))

    # The backends' own loops would be traced again at every eager call, which makes a Relation
    # Network of 100 objects 1.5 (TensorFlow) to 3.7 (JAX) times as slow.
    if is_eager:
        parts = [step(list(chunk)) for chunk in zip(*chunks, strict=True)]
        return tree.map_structure(lambda *values: ops.stack(values), *parts)
    if keras.backend.backend() != "tensorflow":
        return ops.map(step, chunks)

    import tensorflow as tf

    if is_portable():
        return _by_appending(step, chunks)

    # `ops.map` would keep ten chunks in flight, and run the first one twice.
    def first() -> dict[str, Tensor]:
        return step([x[0] for x in chunks])

    outputs = tf.function(first, autograph=False).get_concrete_function().structured_outputs
    signature = tree.map_structure(tf.TensorSpec.from_tensor, outputs)
    return tf.map_fn(step, chunks, fn_output_signature=signature, parallel_iterations=in_flight)


def _by_appending(step: Callable[[list[Tensor]], Any], chunks: list[Tensor]) -> dict[str, Tensor]:
    """TensorFlow's `map_fn` collects its results in lists, which LiteRT lacks."""
    import tensorflow as tf

    def result(index: Tensor) -> dict[str, Tensor]:
        return {name: y[None] for name, y in step([tf.gather(x, index) for x in chunks]).items()}

    def append(index: Tensor, done: dict[str, Tensor]) -> tuple[Tensor, dict[str, Tensor]]:
        return index + 1, {name: tf.concat([done[name], y], 0) for name, y in result(index).items()}

    first, count = result(0), tf.shape(chunks[0])[0]
    shapes = tf.TensorShape([]), {k: tf.TensorShape([None, *y.shape[1:]]) for k, y in first.items()}
    return tf.while_loop(lambda index, _: index < count, append, (tf.constant(1), first), shapes)[1]


def _is_eager(tensors: Any) -> bool:
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.executing_eagerly()
    import jax

    return not any(isinstance(x, jax.core.Tracer) for x in tree.flatten(tensors))


def _split(x: Tensor, size: int) -> Tensor:
    """Turn `(..., n, d)` into `(chunks, ..., size, d)`."""
    *leading, length, depth = ops.shape(x)
    count = (length + size - 1) // size
    if size > 1 and (not isinstance(length, int) or length % size):
        x = ops.pad(x, [*([0, 0] for _ in leading), [0, count * size - length], [0, 0]])
    return ops.moveaxis(ops.reshape(x, (*leading, count, size, depth)), -3, 0)

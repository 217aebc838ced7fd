"""What a step must know when each device runs it on a part of the batch.

TensorFlow and torch work that way. On JAX a step sees the whole batch, so these change nothing.
"""

from collections.abc import Callable
from typing import Any

import keras

from keras_spatial.common import Shape, Tensor


def replica() -> tuple[Tensor, int]:
    """Return which part of the batch this is, and how many parts there are."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        if context := tf.distribute.has_strategy() and tf.distribute.get_replica_context():
            return context.replica_id_in_sync_group, context.num_replicas_in_sync
    elif keras.backend.backend() == "torch":
        from torch import distributed

        if distributed.is_initialized():
            return distributed.get_rank(), distributed.get_world_size()
    return 0, 1


def own_draws(draw: Callable[[Shape], Tensor], shape: Any) -> Tensor:
    """All parts have one seed. Each draws for the whole batch, and keeps its own rows of that."""
    index, count = replica()
    if count == 1:
        return draw(shape)
    whole = draw((count * shape[0], *shape[1:]))
    return keras.ops.reshape(whole, (count, *shape))[index]


def sum_over_replicas(x: Tensor) -> Tensor:
    """Add up every part's `x`. No gradient passes."""
    x = keras.ops.stop_gradient(x)
    if replica()[1] == 1:
        return x
    if keras.backend.backend() == "tensorflow":
        import tensorflow as tf

        return tf.distribute.get_replica_context().all_reduce("sum", x)
    from torch import distributed

    distributed.all_reduce(total := x.clone())
    return total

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


def clip_whole_gradient(optimizer: Any) -> None:
    """On TensorFlow, Keras clips each part's gradient before it adds them. Make it add first."""
    strategy = getattr(optimizer, "_distribution_strategy", None)
    if strategy is None or strategy.num_replicas_in_sync == 1:
        return
    for inner in getattr(optimizer, "optimizers", [getattr(optimizer, "inner_optimizer", None)]):
        clip_whole_gradient(inner)
    if not (optimizer.clipnorm or optimizer.global_clipnorm or optimizer.clipvalue):
        return

    def clip(gradients: list[Tensor]) -> list[Tensor]:
        import tensorflow as tf

        whole = tf.distribute.get_replica_context().all_reduce("sum", gradients)
        clipped = type(optimizer)._clip_gradients(optimizer, whole)
        # The optimizer will add the parts again.
        return [tf.scalar_mul(1 / strategy.num_replicas_in_sync, x) for x in clipped]

    optimizer._clip_gradients = clip


def local_batch(model: keras.Model, batches: Any) -> Any:
    """Under a `tf.distribute` strategy, return one device's first batch, to build a model on.

    Keras would take the mean of all devices' batches, which fails across workers.
    """
    if batches is None or (strategy := strategy_of(model)) is None:
        return None
    _, _, iterator = next(iter(batches))
    return strategy.experimental_local_results(next(iterator))[0]


def reducible_logs(model: keras.Model, logs: dict[str, Tensor]) -> dict[str, Tensor]:
    """Across TensorFlow's workers, Keras averages a step's logs along an axis. Give them one."""
    if (strategy := strategy_of(model)) is None or not strategy.extended._in_multi_worker_mode():
        return logs
    return {name: keras.ops.expand_dims(value, 0) for name, value in logs.items()}


def strategy_of(model: keras.Model) -> Any:
    """Return the `tf.distribute` strategy that a model was built in, if any."""
    return getattr(model, "_distribute_strategy", None)

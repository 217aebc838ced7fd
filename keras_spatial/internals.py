"""Every use of a private Keras name. None has a public way, so the requirement caps Keras.

`tests/test_internals.py` fails if Keras stops calling one of these hooks.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import keras
import numpy as np

from keras_spatial.common import Tensor

_Model = TypeVar("_Model", bound=keras.Model)


class HookedModel(keras.Model):
    """A Functional model that checks its inputs, builds and saves alike on every backend."""

    takes_several_ranks = False
    """If true, `input_spec` alone decides which ranks the inputs may have."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        self._assert_input_compatibility(inputs)  # on JAX, `predict` and `fit` skip this
        return super().call(inputs, training=training, mask=mask)

    def takes_unchecked(self, inputs: Any) -> bool:
        """Whether `call` takes these inputs, although they are not those of the graph."""
        return False

    def _assert_input_compatibility(self, inputs: Any) -> None:
        if not self.takes_unchecked(inputs):
            super()._assert_input_compatibility(inputs)

    def _adjust_input_rank(self, flat_inputs: list[Tensor]) -> list[Tensor]:
        return flat_inputs if self.takes_several_ranks else super()._adjust_input_rank(flat_inputs)

    def _maybe_symbolic_build(self, iterator: Any = None, data_batch: Any = None) -> None:
        """Keras builds on the mean of all devices' batches, which fails across TensorFlow hosts."""
        strategy = getattr(self, "distribute_strategy", None)  # JAX calls this too, and has none
        if iterator is not None and strategy and strategy.num_replicas_in_sync > 1:
            _, _, batches = next(iter(iterator))
            iterator = None
            data_batch = strategy.experimental_local_results(next(batches))[0]
        super()._maybe_symbolic_build(iterator, data_batch)

    def get_compile_config(self) -> dict[str, Any]:
        config = _with_public_optimizers(super().get_compile_config())
        # Keras stores what "auto" meant here, so a file from JAX would run `torch.compile`.
        if config and config["jit_compile"] == self._resolve_auto_jit_compile():
            config["jit_compile"] = "auto"
        return config


class HookedMuon(keras.optimizers.Muon):
    """Keras's Muon, for subclasses that choose which variables it takes from AdamW."""

    def takes(self, variable: keras.Variable) -> bool:
        return not super()._should_use_adamw(variable)

    def _should_use_adamw(self, variable: keras.Variable) -> bool:
        return not self.takes(variable)


def all_layers(layer: keras.Layer) -> list[keras.Layer]:
    """Return a layer and all those inside it. Only a model's `layers` is public."""
    return layer._flatten_layers()


def built_blank(build: Callable[[], _Model]) -> _Model:
    """On JAX, skip the initializers: it compiles each for each shape.

    `zoo.load` of `cgc_resnet_cifar10` is then 16 times as fast.
    """
    if keras.backend.backend() != "jax":
        return build()
    with keras.StatelessScope():  # which initialises the weights only when it ends
        model = build()
        for weight in model.weights:
            weight._initializer = np.zeros
    return model


def clip_whole_gradient(optimizer: Any, replicas: int) -> None:
    """On TensorFlow, Keras clips each device's gradient before it adds them. Make it add first."""
    for inner in getattr(optimizer, "optimizers", [getattr(optimizer, "inner_optimizer", None)]):
        if inner is not None:
            clip_whole_gradient(inner, replicas)
    if not (optimizer.clipnorm or optimizer.global_clipnorm or optimizer.clipvalue):
        return

    def clip(gradients: list[Tensor]) -> list[Tensor]:
        import tensorflow as tf

        whole = tf.distribute.get_replica_context().all_reduce("sum", gradients)
        clipped = type(optimizer)._clip_gradients(optimizer, whole)
        return [tf.scalar_mul(1 / replicas, x) for x in clipped]  # Keras will add them again

    optimizer._clip_gradients = clip


def _with_public_optimizers(config: Any) -> Any:
    """On torch, Keras would store its torch-only subclasses, which no other backend can open."""
    if not isinstance(config, dict):
        return config
    config = {key: _with_public_optimizers(value) for key, value in config.items()}
    if str(config.get("module")).startswith("keras.src.backend.torch.optimizers"):
        config.update(module="keras.optimizers", registered_name=None)
    return config

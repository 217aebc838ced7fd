"""Steps that give on TensorFlow what they give on the other backends."""

from typing import Any

import keras

from keras_spatial.common import Tensor
from keras_spatial.internals import HookedModel, clip_whole_gradient
from keras_spatial.training.devices import strategy_of
from keras_spatial.training.tracing import trace_per_shape


class PortableModel(HookedModel):
    """Checks every new input shape, and trains on several devices as on one."""

    def make_train_function(self, force: bool = False) -> None:
        if strategy := strategy_of(self):
            clip_whole_gradient(self.optimizer, strategy.num_replicas_in_sync)
        trace_per_shape(self, "train_function", super().make_train_function, force)

    def make_test_function(self, force: bool = False) -> None:
        trace_per_shape(self, "test_function", super().make_test_function, force)

    def make_predict_function(self, force: bool = False) -> None:
        trace_per_shape(self, "predict_function", super().make_predict_function, force)

    def compute_metrics(self, *args: Any, **kwargs: Any) -> dict[str, Tensor]:
        """Across TensorFlow hosts, Keras averages a step's logs along an axis. Give them one."""
        logs, strategy = super().compute_metrics(*args, **kwargs), strategy_of(self)
        if strategy and len(strategy.extended.worker_devices) < strategy.num_replicas_in_sync:
            return {name: keras.ops.expand_dims(value, 0) for name, value in logs.items()}
        return logs

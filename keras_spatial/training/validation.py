"""Validation and callbacks for a run on several devices."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import keras

from keras_spatial.training.devices import one_device


class OnOneDevice(keras.callbacks.Callback):
    """After each epoch, runs a stage's validation and callbacks on a copy of its model.

    They predict on batches of any length and need all the results, which a model that is spread
    over devices and processes cannot give.
    """

    def __init__(self, model: Any, validation: Any, callbacks: Sequence[Any]) -> None:
        super().__init__()
        self.validation, self.callbacks, self.copy = validation, callbacks, model.rebuilt()
        self.copy.compile_from_config(model.get_compile_config())

    def on_train_begin(self, logs: object = None) -> None:
        for callback in self.callbacks:
            callback.set_model(self.copy)
            callback.set_params(self.params)
            callback.on_train_begin(logs)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        with self._in_step():
            if (data := self.validation) is not None:
                parts = keras.utils.unpack_x_y_sample_weight(data)
                scores = self.copy.evaluate(
                    *parts[:2], sample_weight=parts[2], verbose=0, return_dict=True
                )
                logs.update({f"val_{name}": value for name, value in scores.items()})
            for callback in self.callbacks:
                callback.on_epoch_end(epoch, logs)

    def on_train_end(self, logs: object = None) -> None:
        with self._in_step():
            for callback in self.callbacks:
                callback.on_train_end(logs)

    @contextmanager
    def _in_step(self) -> Iterator[None]:
        weights = self.model.get_weights()
        with one_device():
            self.copy.set_weights(weights)
            yield

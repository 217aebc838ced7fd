"""Keeping the weights that validate best, and ending a run that has stopped improving."""

import math

import keras
import numpy as np

_PATIENCE = 0.4  # of a run's epochs, since a falling learning rate often brings a late gain
_LEAST_PATIENCE = 3


class BestWeights(keras.callbacks.Callback):
    """Like Keras's `EarlyStopping`, but it goes on from a checkpoint.

    Args:
        monitor: The log to go by. A loss is to fall, and any other to rise.

    Attributes:
        values: That log after each epoch.
        weights: Those of the best epoch.
    """

    def __init__(self, monitor: str) -> None:
        super().__init__()
        self.monitor = monitor
        self.values: list[float] = []
        self.weights: list[np.ndarray] = []

    @property
    def epoch(self) -> int:
        """The first of the best ones."""
        return int((np.nanargmin if self.monitor.endswith("loss") else np.nanargmax)(self.values))

    def is_done(self, epochs: int) -> bool:
        patience = max(_LEAST_PATIENCE, math.ceil(_PATIENCE * epochs))
        return bool(self.values) and len(self.values) >= min(epochs, self.epoch + 1 + patience)

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        self.values.append(float(logs[self.monitor]))
        if self.epoch == epoch:
            self.weights = [np.array(weight) for weight in self.model.get_weights()]
        if self.is_done(self.params["epochs"]):
            self.model.set_weights(self.weights)  # now, for what other callbacks do at the end
            self.model.stop_training = True

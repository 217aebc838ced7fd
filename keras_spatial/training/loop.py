"""The one training loop: Keras's `fit`, on seeded batches, from a checkpoint."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from keras_spatial.training.best import BestWeights
from keras_spatial.training.checkpoint import Checkpoint
from keras_spatial.training.devices import Devices
from keras_spatial.training.progress import ProgressBar, console
from keras_spatial.training.validation import OnOneDevice

_CHECKPOINT_STEPS = 500
_VALIDATIONS, _LEAST_VALIDATION_STEPS = 10, 20  # of a run that keeps its best weights
_ONE_DEVICE = Devices()


@dataclass(frozen=True)
class Stage:
    """A stretch of training. Most runs have one.

    Attributes:
        model: Compiled.
        batch: Makes a batch from a generator and the step's number, and nothing else, so that a
            resumed run sees the same batches.
        steps: How many batches to train on.
        validation: `(inputs, targets)` or a reader, scored at every checkpoint.
        callbacks: Any more callbacks for `fit`.
        monitor: A log, such as `val_loss`. The weights that were best by it are kept, and training
            ends once it has stopped improving.
    """

    model: Any
    batch: Callable[[np.random.Generator, int], Any]
    steps: int
    validation: Any = None
    callbacks: Sequence[keras.callbacks.Callback] = ()
    monitor: str | None = None


def fit(
    stage: Stage,
    seed: int = 0,
    checkpoint: Checkpoint | None = None,
    callbacks: Sequence[keras.callbacks.Callback] = (),
    devices: Devices = _ONE_DEVICE,
) -> None:
    """Train a stage's model on batches that follow from `seed`, with a progress bar."""
    epochs = math.ceil(stage.steps / _CHECKPOINT_STEPS)
    best = BestWeights(stage.monitor) if stage.monitor else None
    if best:
        epochs = max(epochs, min(_VALIDATIONS, stage.steps // _LEAST_VALIDATION_STEPS))
    epoch_steps = math.ceil(stage.steps / epochs)
    with devices.building():
        done = checkpoint.restore(stage.model, best) if checkpoint else 0
    if not devices.agree_on(done):
        raise ValueError("To resume, every process must see the same `out` folder. Share it.")
    if done:
        console.print(f"Resuming from step {done * epoch_steps}.")
    validation, own = stage.validation, stage.callbacks
    if devices.engine and (own or validation is not None):
        validation, own = None, [OnOneDevice(stage.model, validation, own)]

    with ProgressBar("Training") as bar, devices.fitting():
        stage.model.fit(
            _Batches(stage, seed, done * epoch_steps, devices),
            initial_epoch=epochs if best and best.is_done(epochs) else done,
            epochs=epochs,
            steps_per_epoch=epoch_steps,
            validation_data=validation,
            shuffle=False,
            verbose=0,
            callbacks=[_StopOnNaN(), *own, *filter(None, [best, checkpoint]), bar, *callbacks],
        )


@contextmanager
def precision(mixed: bool) -> Iterator[None]:
    """If `mixed`, the layers that are made within compute in bfloat16."""
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy("mixed_bfloat16" if mixed else before)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)


class _Batches(keras.utils.PyDataset):
    """Not a generator, which would lose the batches that Keras looks at to build the model."""

    num_batches, is_uniform = None, True

    def __init__(self, stage: Stage, seed: int, first_step: int, devices: Devices) -> None:
        super().__init__()
        self.stage, self.seed, self.first_step, self.devices = stage, seed, first_step, devices

    def __getitem__(self, index: int) -> Any:
        step = self.first_step + index
        return self.devices.share(self.stage.batch(np.random.default_rng([self.seed, step]), step))


class _StopOnNaN(keras.callbacks.Callback):
    """Unlike Keras's, looks once an epoch, so that steps need not wait for their loss."""

    def on_epoch_end(self, epoch: int, logs: dict[str, float]) -> None:
        if not math.isfinite(logs["loss"]):
            raise ValueError(f"The loss became {logs['loss']}. Lower the `learning_rate`.")

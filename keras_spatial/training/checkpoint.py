"""A checkpoint in one file, so that an interruption at any moment leaves a whole one."""

import json
import zipfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial.files import staged_file
from keras_spatial.training.best import BestWeights

CHECKPOINT_FILE = "checkpoint.npz"


class Checkpoint(keras.callbacks.Callback):
    """After each epoch, stores the weights, the optimizer's state and the logs so far.

    Args:
        folder: Where to write.
        settings: JSON values that define the run. A checkpoint of other settings is refused.
    """

    def __init__(self, folder: Path, settings: dict[str, Any]) -> None:
        super().__init__()
        self.path = folder / CHECKPOINT_FILE
        self.settings = json.loads(json.dumps(settings))  # as they will be read back
        self.stage, self._stored_stage = 0, 0
        self.history: list[dict[str, float]] = []
        if self.path.exists():
            self._read_progress()

    def begin_stage(self) -> bool:
        """Go on to the run's next stage, and return whether any of it is left to do."""
        self.stage += 1
        if self.stage > self._stored_stage:
            self.history = []
        return self.stage >= self._stored_stage

    def restore(self, model: keras.Model, best: BestWeights | None = None) -> int:
        """Load what this stage has stored, and return how many of its epochs are done."""
        self.best = best
        if self.history:
            model.optimizer.build(model.trainable_variables)
            with np.load(self.path) as file:
                values = iter([*file.values()][1:])
            for variable in _state(model):
                variable.assign(next(values))
            if best:
                best.values, best.weights = [row[best.monitor] for row in self.history], [*values]
        return len(self.history)

    @property
    def kept(self) -> dict[str, float]:
        """The logs of the epoch whose weights the stage ended with."""
        return self.history[self.best.epoch if self.best else -1]

    def _read_progress(self) -> None:
        try:
            with np.load(self.path) as file:
                settings, self._stored_stage, self.history = json.loads(file["arr_0"].item())
        except (EOFError, ValueError, zipfile.BadZipFile) as error:
            raise ValueError(f"{self.path} is damaged. Delete it to start again.") from error
        changes = [name for name, now in self.settings.items() if settings.get(name) != now]
        if changes and self.history:
            what = "; ".join(
                f"{name} was {settings.get(name)!s:.200}, and is {self.settings[name]!s:.200}"
                for name in changes
            )
            raise ValueError(
                f"{self.path.parent} holds an unfinished run with other settings: {what}. Undo "
                "that to resume it, or choose another folder."
            )

    def on_train_begin(self, logs: object = None) -> None:
        # An empty one marks the folder as this run's, before a callback puts an image there.
        if not self.path.exists():
            self._write([])

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        scores = {name: float(value) for name, value in (logs or {}).items()}
        self.history.append({"step": (epoch + 1) * self.params["steps"], **scores})
        best = self.best.weights if self.best else []
        self._write([*(variable.numpy() for variable in _state(self.model)), *best])

    def _write(self, values: list[np.ndarray]) -> None:
        with staged_file(self.path) as staged:
            np.savez(staged, json.dumps([self.settings, self.stage, self.history]), *values)


def _state(model: keras.Model) -> list[keras.Variable]:
    """With the seeds of the layers that draw noise."""
    return [*model.variables, *model.optimizer.variables]

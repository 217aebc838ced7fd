"""A checkpoint in one file, so that an interruption at any moment leaves a whole one."""

import json
from pathlib import Path
from typing import Any

import h5py
import keras

from keras_spatial.files import staged_file


class Checkpoint(keras.callbacks.Callback):
    """After each epoch, stores the weights, the optimizer's state and the logs so far.

    Args:
        path: A file name that ends in `.weights.h5`.
        settings: JSON values that define the run. A checkpoint of other settings is refused.
    """

    def __init__(self, path: Path, settings: dict[str, Any]) -> None:
        super().__init__()
        self.path = path
        self.settings = json.loads(json.dumps(settings))  # as they will be read back
        self.history: list[dict[str, float]] = []

    def restore(self, model: keras.Model) -> int:
        """Load the checkpoint, if there is one, and return how many epochs are done."""
        if not self.path.exists():
            return 0
        try:
            with h5py.File(self.path) as file:
                stored = json.loads(file.attrs["run"])
        except (OSError, KeyError) as error:
            raise ValueError(f"{self.path} is damaged. Delete it to start again.") from error
        if not stored["history"]:
            return 0
        if stored["settings"] != self.settings:
            raise ValueError(
                f"{self.path.parent} holds an unfinished run with other settings: "
                f"{stored['settings']}. Repeat those to resume it, or choose another folder."
            )
        model.optimizer.build(model.trainable_variables)
        model.load_weights(self.path)
        self.history = stored["history"]
        return len(self.history)

    def on_train_begin(self, logs: object = None) -> None:
        # An empty one marks the folder as this run's, before a callback puts a picture there.
        if not self.history:
            self._write()

    def on_epoch_end(self, epoch: int, logs: dict[str, float] | None = None) -> None:
        scores = {name: float(value) for name, value in (logs or {}).items()}
        self.history.append({"step": (epoch + 1) * self.params["steps"], **scores})
        self._write()

    def _write(self) -> None:
        with staged_file(self.path) as staged:
            if self.history:
                self.model.save_weights(staged)
            with h5py.File(staged, "a") as file:
                file.attrs["run"] = json.dumps({"settings": self.settings, "history": self.history})

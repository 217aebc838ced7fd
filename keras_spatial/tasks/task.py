"""What a task is. A builder names its task, and a model and the verbs ask it what to do."""

from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any

import keras
import numpy as np

from keras_spatial.datasets.class_names import matches
from keras_spatial.datasets.reader import Reader
from keras_spatial.tasks.checks import check_indices
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.training import Settings, Stage


@dataclass(frozen=True)
class TrainingData:
    """A user's data, and the builder's `arguments` that suit it, such as `labels`."""

    training: Reader
    validation: Reader
    arguments: dict[str, Any] = field(default_factory=dict)


class Task:
    """The defaults suit a model of plain arrays.

    Attributes:
        settings: For training on a user's data.
        monitor: The log by which training on a user's data keeps its best weights.
        hub_tag: The Hugging Face Hub's name for the task.
        fitting: How an image is brought to the model's size: `"crop"`, `"pad"` or `"letterbox"`.
        metadata: What an exported file also records.
        placeholders: Arguments with which a builder makes a model before any data is read.
    """

    settings: Settings
    monitor: str | None = "val_loss"
    hub_tag = "other"
    fitting: str | None = None
    metadata: MappingProxyType[str, Any] = MappingProxyType({})
    placeholders: MappingProxyType[str, Any] = MappingProxyType({})

    # What a model's own `fit`, `evaluate` and `predict` call.

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        """Return what `predict` was given as arrays or a reader, prepared as in training."""
        if image_size is not None:
            raise ValueError("`image_size` applies to images, for a model of any size.")
        return x

    def recode(self, model: Any, data: Reader) -> Reader:
        """Return a reader with its classes numbered as the model's are."""
        return data.relabelled(model.labels) if data.labels and model.labels else data

    def for_keras(self, data: Any) -> Any:
        """Return data in the form that Keras's `fit` and `evaluate` need."""
        return data

    def check_inputs(self, inputs: Any) -> None:
        """Refuse a batch of arrays that the model would misread."""

    def check_targets(self, model: Any, inputs: Any, targets: Any) -> None:
        """Refuse a batch of targets that the loss would misread."""
        loss = getattr(model.loss, "name", getattr(model.loss, "__name__", model.loss))
        if loss == "sparse_categorical_crossentropy":
            check_indices(targets, self.target_shape(inputs), len(model.labels))

    def target_shape(self, inputs: Any) -> tuple[int, ...]:
        return keras.tree.flatten(inputs)[0].shape[:1]

    # What the verbs call.

    def settings_for(self, blueprint: Any) -> Settings:
        """Return the defaults for training such a model on a user's data."""
        return self.settings

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        """Read a user's data, to train a model like this one."""
        raise NotImplementedError

    def compile(self, model: Any, settings: Settings) -> None:
        model.compile_default(settings.schedule())

    def stage(self, model: Any, data: TrainingData, settings: Settings) -> Stage:
        """Say how to train on what `read` returned."""
        training = self.recode(model, data.training)

        def batch(rng: np.random.Generator, _: int) -> Any:
            return training.batch(rng.choice(training.rows, settings.batch_size), rng)

        self.compile(model, settings)
        return Stage(model, batch, settings.steps, data.validation, monitor=self.monitor)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        """Score a model on a user's data."""
        raise NotImplementedError

    def predict(self, model: Any, inputs: Any) -> Predictions:
        """Run a model, and decode its outputs. A subclass names the options that it takes."""
        raise NotImplementedError


def labels_to_train(model: Any, found: list[str], settings: Settings) -> list[str]:
    """A trained model that knows every class of the data keeps its other classes too."""
    knows_all = len(matches(model.labels, found)) == len(found)
    return model.labels if knows_all and not settings.from_scratch else found


def refuse_split(path: Path, split: str | None) -> None:
    if split:
        raise ValueError(f"{path} has no splits. Leave out `split`.")

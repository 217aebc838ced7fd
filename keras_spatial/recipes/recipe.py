"""The interface between a model's `recipe.py` and the shell, the training loop and the tests."""

import importlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from matplotlib.figure import Figure

from keras_spatial import zoo
from keras_spatial.datasets.class_names import matches
from keras_spatial.datasets.files import find_images
from keras_spatial.models.base import SpatialModel

_MAX_ANSWERS = 10_000


@dataclass(frozen=True)
class Run:
    """What a user asks of `train`.

    Attributes:
        model: A shipped model's name, or a folder from `zoo.save`.
        out: The folder to write.
        data: The user's own data. Without it the recipe runs from scratch on its usual data.
        steps: In place of the recipe's number of steps.
        seed: Of the first weights and of the batches.
        from_scratch: Start untrained even with `data`.
        image_size: `(height, width)` to read `data` at, in place of the recipe's choice.
        mixed_precision: Compute in bfloat16 while training.
    """

    model: str
    out: Path
    data: Path | None = None
    steps: int | None = None
    seed: int = 0
    from_scratch: bool = False
    image_size: tuple[int, int] | None = None
    mixed_precision: bool = False


@dataclass(frozen=True)
class Plan:
    """What a recipe hands to the training loop.

    Attributes:
        model: Compiled.
        batch: Makes a batch from a generator and the step's number, and nothing else, so that a
            resumed run sees the same batches.
        steps: How many batches to train on.
        data: The credit for the record.
        validation: `(inputs, targets)` or a reader, scored at every checkpoint.
        callbacks: Any more callbacks for `fit`.
    """

    model: SpatialModel
    batch: Callable[[np.random.Generator, int], Any]
    steps: int
    data: zoo.DataCredit
    validation: Any = None
    callbacks: Sequence[keras.callbacks.Callback] = ()


@dataclass(frozen=True)
class Query:
    """What a user gives to `predict`: files or values, and what only some models take."""

    inputs: Sequence[str]
    questions: Sequence[str] = ()
    image_size: tuple[int, int] | None = None
    min_confidence: float | None = None

    def refuse_questions(self) -> None:
        if self.questions:
            raise ValueError("This model takes no --question.")

    def each_with_each_question(self, subjects: Sequence[Any]) -> tuple[list[Any], list[str]]:
        """Return two lists, which pair every subject with every question."""
        if not self.questions:
            raise ValueError('Ask a question, such as --question "What shape is the red object?"')
        if len(subjects) * len(self.questions) > _MAX_ANSWERS:
            raise ValueError(f"One command gives at most {_MAX_ANSWERS:,} answers. Use Python.")
        return [x for x in subjects for _ in self.questions], [*self.questions] * len(subjects)

    def picture_files(self) -> list[Path]:
        """Return the inputs as files, with each folder's pictures in its place."""
        paths = [Path(name).expanduser() for name in self.inputs]
        return [file for x in paths for file in (find_images(x) if x.is_dir() else [x])]


@dataclass(frozen=True)
class Report:
    """Lines to print, a function that draws them, and for some models one that writes JSON."""

    lines: Sequence[str]
    draw: Callable[[], Figure]
    write_json: Callable[[Path], None] | None = None


class Recipe(ABC):
    """How one shipped model is trained, scored and shown. Its `recipe.py` defines `RECIPE`."""

    takes_image_size = False
    finds_boxes = False

    def is_usual(self, data: Path | None) -> bool:
        """Whether `data` stands for the recipe's own data, such as a copy of a public set."""
        return data is None

    @abstractmethod
    def plan(self, run: Run) -> Plan:
        """Set up the model and the data for a run."""

    @abstractmethod
    def evaluate(self, model: Any, data: Path | None = None) -> dict[str, float]:
        """Score a model on the user's data, or else on the test set, as the record does."""

    @abstractmethod
    def demo(self, model: Any, seed: int = 0) -> Report:
        """Show the model at work on data that the recipe makes."""

    @abstractmethod
    def predict(self, model: Any, query: Query) -> Report:
        """Run the model on what a user typed."""

    @abstractmethod
    def golden_inputs(self) -> Any:
        """Return a few fixed inputs, whose outputs are stored beside the weights."""


class PublicDataRecipe(Recipe):
    """Trains on a public set, which `--data` may name as an `.npz` file, or on a user's folder."""

    takes_image_size = True

    @abstractmethod
    def usual_plan(self, run: Run) -> Plan: ...

    @abstractmethod
    def usual_scores(self, model: Any, data: Path | None) -> dict[str, float]: ...

    @abstractmethod
    def own_plan(self, run: Run, path: Path) -> Plan: ...

    @abstractmethod
    def own_scores(self, model: Any, path: Path) -> dict[str, float]: ...

    def is_usual(self, data: Path | None) -> bool:
        return data is None or data.suffix.lower() == ".npz"

    def plan(self, run: Run) -> Plan:
        if run.data and not self.is_usual(run.data):
            return self.own_plan(run, run.data)
        if run.image_size:
            raise ValueError("--image-size is for a folder of your own --data.")
        return self.usual_plan(run)

    def evaluate(self, model: Any, data: Path | None = None) -> dict[str, float]:
        if data and not self.is_usual(data):
            return self.own_scores(model, data)
        return self.usual_scores(model, data)

    def labels_for(self, run: Run, found: list[str]) -> list[str]:
        """Keep the model's head if it knows every class of the data."""
        known = zoo.info(run.model).labels
        return known if len(matches(known, found)) == len(found) else found


def warmup_cosine(peak: float, steps: int, warmup_steps: int) -> Any:
    """A learning rate that rises from 0 to `peak`, and falls to 0 at `steps`."""
    warmup_steps = min(warmup_steps, steps // 2)
    return keras.optimizers.schedules.CosineDecay(
        0.0, steps - warmup_steps, warmup_target=peak, warmup_steps=warmup_steps
    )


def find_recipe(record: zoo.Record) -> Recipe:
    """Return the recipe of the shipped model that `record` derives from, or shares a builder with.

    Only the package's own code runs, never a file in a user's folder.
    """
    names = [name for name in zoo.list_models() if zoo.info(name).builder == record.builder]
    if not names:
        raise ValueError(f"The shell has no recipe for models built by `{record.builder}`.")
    name = record.origin if record.origin in names else names[0]
    return importlib.import_module(f"{zoo.__name__}.{name}.recipe").RECIPE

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
from keras_spatial.models.base import SpatialModel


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
    """

    model: str
    out: Path
    data: Path | None = None
    steps: int | None = None
    seed: int = 0
    from_scratch: bool = False


@dataclass(frozen=True)
class Plan:
    """What a recipe hands to the training loop.

    Attributes:
        model: Compiled.
        batch: Draws a batch with the given generator and no other randomness, so that a resumed
            run sees the same batches.
        steps: How many batches to train on.
        data: The credit for the record.
        validation: `(inputs, targets)`, scored at every checkpoint.
        callbacks: Any more callbacks for `fit`.
    """

    model: SpatialModel
    batch: Callable[[np.random.Generator], Any]
    steps: int
    data: zoo.DataCredit
    validation: tuple[Any, Any] | None = None
    callbacks: Sequence[keras.callbacks.Callback] = ()


@dataclass(frozen=True)
class Query:
    """What a user gives to `predict`: files or values, and for some models questions."""

    inputs: Sequence[str]
    questions: Sequence[str] = ()

    def refuse_questions(self) -> None:
        if self.questions:
            raise ValueError("This model takes no --question.")


@dataclass(frozen=True)
class Report:
    """Lines to print, and a function that draws them."""

    lines: Sequence[str]
    draw: Callable[[], Figure]


class Recipe(ABC):
    """How one shipped model is trained, scored and shown. Its `recipe.py` defines `RECIPE`."""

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

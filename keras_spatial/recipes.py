"""What the `recipe.py` of a shipped model defines, as `RECIPE`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.training import Settings, Stage


@dataclass(frozen=True)
class Recipe:
    """How a shipped model is trained and scored on its own data. Its task does all else.

    Attributes:
        settings: The steps, the batch size and the learning rate.
        stages: Given an untrained model and the settings, yields the stages of training.
        score: Given a model and any local copy of the data, scores it on the test set.
        demo: Given a model and a seed, shows it at work, with no download of data.
        golden_inputs: Given a model, returns the inputs whose outputs are stored beside it.
        copy_suffix: A user's `data` that ends in this is a local copy of the recipe's.
        fine_tunes: If False, training on other data starts from the builder's defaults.
    """

    settings: Settings
    stages: Callable[[Any, Settings], Iterable[Stage]]
    score: Callable[[Any, Path | None], Scores]
    demo: Callable[[Any, int], Predictions]
    golden_inputs: Callable[[Any], Any]
    copy_suffix: str | None = None
    fine_tunes: bool = True

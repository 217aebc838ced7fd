"""`keras-spatial train rn_sortofclevr`. README.md has the hardware, the time and the scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets import Scenes, sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_scenes import QUESTIONS
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.results import Scores
from keras_spatial.training import Settings, Stage
from keras_spatial_zoo.data import sort_of_clevr as data

SETTINGS = Settings(steps=12_000, batch_size=32, learning_rate=3e-3, warmup_steps=200)
TEST_SCENES = 5000


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    def ask(scenes: Scenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        return np.tile(QUESTIONS, (len(scenes), 1, 1)), scenes.answers()

    model.task.compile(model, settings)
    validation = sort_of_clevr(500, seed=data.VALIDATION_SEED, all_questions=True)
    yield Stage(model, data.batches(settings.batch_size, ask), settings.steps, validation)


def score(model: Any, _: Path | None) -> Scores:
    test = sort_of_clevr(TEST_SCENES, seed=data.TEST_SEED, all_questions=True)
    return data.accuracy_by_kind(model, *test)


RECIPE = Recipe(SETTINGS, stages, score, data.demo, data.golden_inputs)

"""`keras-spatial train rn_sortofclevr_paper`. README.md has the hardware, time and scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets import Scenes, sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_scenes import COLOURS, KINDS, QUESTIONS
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.results import Scores
from keras_spatial.training import Settings, Stage, compile_with_muon, warmup_cosine
from keras_spatial_zoo.data import sort_of_clevr as data
from keras_spatial_zoo.rn_sortofclevr_paper.rehearsal import (
    chosen_cells,
    hand_over,
    on_chosen_cells,
)

SETTINGS = Settings(steps=2000, batch_size=32, learning_rate=2e-3, warmup_steps=200)
REHEARSAL = 7  # steps for each step on all the pairs
EMPHASIS = (0.5, 0.5, 0.5, 6, 4, 2)  # on each kind


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    def with_cells(_: np.random.Generator, step: int) -> Any:
        rng = np.random.default_rng([settings.seed + 1, step])  # not the second stage's scenes
        scenes = data.rearranged(data.training_scenes(), settings.batch_size, rng)
        asked = easy_ones_first(step, (len(scenes), 16), rng)
        inputs = {"image": data.restyled(scenes, rng), "question": QUESTIONS[asked]}
        answers = np.take_along_axis(scenes.answers(), asked, axis=1)
        return {**inputs, "cells": chosen_cells(scenes, rng)}, answers

    def ask(scenes: Scenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        drawn = data.some_questions(len(scenes), 6, EMPHASIS, rng)
        return QUESTIONS[drawn[1]], scenes.answers()[drawn]

    rehearsed, steps = on_chosen_cells(model), REHEARSAL * settings.steps
    compile_with_muon(rehearsed, warmup_cosine(2 * settings.learning_rate, steps, 100))
    yield Stage(rehearsed, with_cells, steps)

    hand_over(rehearsed, model)
    compile_with_muon(model, settings.schedule())
    validation = sort_of_clevr(96, seed=data.VALIDATION_SEED, all_questions=True)
    yield Stage(model, data.batches(settings.batch_size, ask), settings.steps, validation)


def easy_ones_first(step: int, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw questions. With every colour from the start, `g` long fails to find the subject."""
    chances = np.array((2, 2, 2, 1, 1, 1) if step < 1400 else EMPHASIS)
    colours = rng.integers(min(len(COLOURS), 1 + step // 120), size=shape)
    return colours * len(KINDS) + rng.choice(len(KINDS), shape, p=chances / chances.sum())


def score(model: Any, _: Path | None) -> Scores:
    test = sort_of_clevr(400, seed=data.TEST_SEED, all_questions=True)  # twice the paper's scenes
    return data.accuracy_by_kind(model, *test, batch_size=2)  # each has 22,500 pairs


RECIPE = Recipe(SETTINGS, stages, score, data.demo, data.golden_inputs)

"""`keras-spatial train rn_sortofclevr_paper`. README.md has the hardware, time and scores."""

from typing import Any

import numpy as np

from keras_spatial import datasets
from keras_spatial.datasets.sort_of_clevr_scenes import COLOURS, KINDS, QUESTIONS
from keras_spatial.recipes import Plan, Run, fit, warmup_cosine
from keras_spatial.recipes.questions import compile_with_muon
from keras_spatial.recipes.training import CHECKPOINT_FILE
from keras_spatial.zoo.rn_sortofclevr.augment import rearranged, restyled
from keras_spatial.zoo.rn_sortofclevr.recipe import (
    BATCH_SIZE,
    TRAIN,
    VALIDATION,
    SortOfClevr,
    some_questions,
)
from keras_spatial.zoo.rn_sortofclevr_paper.rehearsal import (
    chosen_cells,
    hand_over,
    on_chosen_cells,
)

REHEARSAL = 7  # steps for each step on all the pairs
EMPHASIS = (0.5, 0.5, 0.5, 6, 4, 2)  # on each kind


class SortOfClevrPaper(SortOfClevr):
    steps = 2000
    learning_rate = 2e-3
    test_scenes, test_batch_size = 400, 2  # twice the paper's scenes, of 22,500 pairs each

    def plan_for(self, model: Any, run: Run) -> Plan:
        if not (run.out / CHECKPOINT_FILE).exists():
            rehearsed = on_chosen_cells(model)
            fit(self.first_stage(rehearsed, run), run.seed + 1)
            hand_over(rehearsed, model)
        return self.second_stage(model, run)

    def first_stage(self, model: Any, run: Run) -> Plan:
        steps = REHEARSAL * (run.steps or self.steps)
        compile_with_muon(model, warmup_cosine(4e-3, steps, 100))
        training_scenes = datasets.Scenes.random(**TRAIN)

        def batch(rng: np.random.Generator, step: int) -> Any:
            scenes = rearranged(training_scenes, BATCH_SIZE, rng)
            asked = easy_ones_first(step, (len(scenes), 16), rng)
            inputs = {"image": restyled(scenes, rng), "question": QUESTIONS[asked]}
            answers = np.take_along_axis(scenes.answers(), asked, axis=1)
            return {**inputs, "cells": chosen_cells(scenes, rng)}, answers

        return Plan(model, batch, steps, self.data)

    def second_stage(self, model: Any, run: Run) -> Plan:
        validation = datasets.sort_of_clevr(**{**VALIDATION, "num_scenes": 96}, all_questions=True)
        return self.plan_with(model, run, self.ask, validation)

    def compile(self, model: Any, learning_rate: Any) -> None:
        compile_with_muon(model, learning_rate)

    def ask(
        self, scenes: datasets.Scenes, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        drawn = some_questions(len(scenes), 6, EMPHASIS, rng)
        return QUESTIONS[drawn[1]], scenes.answers()[drawn]


def easy_ones_first(step: int, shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Draw questions. With every colour from the start, `g` long fails to find the subject."""
    chances = np.array((2, 2, 2, 1, 1, 1) if step < 1400 else EMPHASIS)
    colours = rng.integers(min(len(COLOURS), 1 + step // 120), size=shape)
    return colours * len(KINDS) + rng.choice(len(KINDS), shape, p=chances / chances.sum())


RECIPE = SortOfClevrPaper()

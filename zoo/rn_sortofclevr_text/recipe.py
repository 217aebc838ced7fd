"""`keras-spatial train rn_sortofclevr_text`. README.md has the hardware, time and scores."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import datasets, zoo
from keras_spatial.datasets.sort_of_clevr_scenes import ANSWERS, COLOURS
from keras_spatial.datasets.words import PADDING, UNKNOWN
from keras_spatial.recipes import Recipe
from keras_spatial.tasks.results import Scores
from keras_spatial.training import Settings, Stage, compile_with_muon
from keras_spatial_zoo.data import sort_of_clevr as data
from keras_spatial_zoo.rn_sortofclevr_text.wordings import KINDS, wordings

SETTINGS = Settings(steps=6000, batch_size=32, learning_rate=3e-3, warmup_steps=200)
WORDINGS = 1000  # of each question in training
ASKED = 20  # of a scene's questions in one step
EMPHASIS = (1, 0.5, 0.5, 5, 4, 1, 0.5, 0.5)  # on each kind
UNKNOWN_SHARE = 0.01  # of words that training hides, so that an unknown one does no harm


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    tokens = _tokens(model, "train", WORDINGS)
    sighted = zoo.load("rn_sortofclevr")  # already finds the objects, which leaves the words
    for name in ("backbone", "objects"):
        model.get_layer(name).set_weights(sighted.get_layer(name).get_weights())

    def ask(scenes: datasets.Scenes, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        drawn = data.some_questions(len(scenes), ASKED, EMPHASIS, rng)
        return _garbled(_pick(tokens, len(scenes), rng)[drawn], rng), _answers(scenes)[drawn]

    scenes = datasets.Scenes.random(200, data.VALIDATION_SEED)
    questions = _pick(_tokens(model, "validation", 100), len(scenes), np.random.default_rng(0))
    validation = {"image": scenes.render(), "question": questions}, _answers(scenes)
    compile_with_muon(model, settings.schedule())
    yield Stage(model, data.batches(settings.batch_size, ask), settings.steps, validation)


def score(model: Any, _: Path | None) -> Scores:
    scenes, scores = datasets.Scenes.random(1000, data.TEST_SEED), {}
    for name, split in (("seen", "train"), ("held_out", "test")):
        asked = _pick(_tokens(model, split, WORDINGS), len(scenes), np.random.default_rng(0))
        standard = asked.reshape(len(scenes), len(COLOURS), len(KINDS), -1)[:, :, :6]
        inputs = {"image": scenes.render(), "question": standard.reshape(len(scenes), 36, -1)}
        by_kind = data.accuracy_by_kind(model, inputs, scenes.answers())
        for kind in ("relational_accuracy", "non_relational_accuracy"):
            scores[f"{name}_{kind}"] = by_kind[kind]
    return Scores(scores, by_kind.count, by_kind.by_class, by_kind.plot, by_kind.plot_mistakes)


def golden_inputs(model: Any) -> dict[str, np.ndarray]:
    images = datasets.Scenes.random(16, seed=3).render()
    return {"image": images, "question": model.encode(wordings("validation", 1)[::3])}


def _tokens(model: Any, split: str, count: int) -> np.ndarray:
    """Return `(questions, wordings, words)`."""
    return model.encode(wordings(split, count)).reshape(-1, count, model.question_length)


def _pick(tokens: np.ndarray, scenes: int, rng: np.random.Generator) -> np.ndarray:
    """Return one wording of every question for each scene."""
    return tokens[np.arange(len(tokens)), rng.integers(tokens.shape[1], size=(scenes, len(tokens)))]


def _garbled(tokens: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Hide words, add unknown ones and move them about, so that no sentence form is relied on."""
    is_word, each = tokens != PADDING, (*tokens.shape[:-1], 1)
    length, positions = is_word.sum(-1, keepdims=True), np.arange(tokens.shape[-1])
    is_added = ~is_word & (positions < length + rng.choice([0, 0, 0, 1, 2], each))
    is_hidden = is_word & (rng.random(tokens.shape) < UNKNOWN_SHARE)
    drift = rng.choice([0, 0, 4, 20], each) * rng.random(tokens.shape)
    moved = np.where(is_word, positions + drift, np.inf)
    moved = np.where(is_added, rng.uniform(-2, length + 2, tokens.shape), moved)
    tokens = np.where(is_hidden | is_added, UNKNOWN, tokens).astype("int32")
    return np.take_along_axis(tokens, moved.argsort(), axis=-1)


def _answers(scenes: datasets.Scenes) -> np.ndarray:
    standard = scenes.answers().reshape(len(scenes), len(COLOURS), -1)
    opposite = ANSWERS.index("yes") + ANSWERS.index("no") - standard[..., 1:3]
    return np.concatenate([standard, opposite], axis=-1).reshape(len(scenes), -1)


RECIPE = Recipe(SETTINGS, stages, score, data.demo, golden_inputs)

"""Sort-of-CLEVR: varied training scenes, scores by kind of question, and the demo."""

import functools
import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

from keras_spatial.datasets import sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_scenes import (
    ANSWERS,
    COLOURS,
    HALF_WIDTH,
    KINDS,
    SIZE,
    Scenes,
)
from keras_spatial.datasets.sort_of_clevr_words import QUESTION_TEXTS
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.tasks.vqa import answer_each, score_arrays
from keras_spatial.zoo.loading import check_like

VALIDATION_SEED, TEST_SEED = 1, 2

Ask = Callable[[Scenes, np.random.Generator], tuple[np.ndarray, np.ndarray]]
"""Gives some scenes' questions and answers."""


@functools.cache
def training_scenes() -> Scenes:
    return Scenes.random(9800, seed=0)


def batches(size: int, ask: Ask) -> Callable[[np.random.Generator, int], Any]:
    def batch(rng: np.random.Generator, _: int) -> Any:
        scenes = rearranged(training_scenes(), size, rng)
        questions, answers = ask(scenes, rng)
        return {"image": restyled(scenes, rng), "question": questions}, answers

    return batch


def rearranged(scenes: Scenes, count: int, rng: np.random.Generator) -> Scenes:
    """Pick scenes, mirror and transpose them at random, and deal their colours again."""
    rows = rng.integers(len(scenes), size=(count, 1))
    order = rng.random((count, scenes.centres.shape[1])).argsort()
    centres = scenes.centres[rows, order]
    centres = np.where(rng.random((count, 1, 2)) < 0.5, SIZE - 1 - centres, centres)
    centres = np.where(rng.random((count, 1, 1)) < 0.5, centres[..., ::-1], centres)
    return Scenes(centres, scenes.is_circle[rows, order])


def restyled(scenes: Scenes, rng: np.random.Generator) -> np.ndarray:
    """Draw scenes as other programs might: a little larger or smaller, soft, or as JPEG."""

    def sometimes(share: float, low: float, high: float, usual: float) -> np.ndarray:
        shape = (len(scenes), 1, 1, 1)
        return np.where(rng.random(shape) < share, rng.uniform(low, high, shape), usual)

    steps = np.abs(np.arange(-HALF_WIDTH - 2, HALF_WIDTH + 3))
    distance = np.where(
        scenes.is_circle[..., None, None],
        np.hypot(steps[:, None], steps),
        np.maximum(steps[:, None], steps),
    )
    edge = HALF_WIDTH + sometimes(0.75, -0.4, 0.9, usual=0.01)
    softness = sometimes(0.5, 0.5, 2.5, usual=1e-3)
    images = scenes.render(np.clip(0.5 + (edge - distance) / softness, 0, 1).astype("float32"))
    for index in np.flatnonzero(rng.random(len(images)) < 0.2):
        file = io.BytesIO()
        Image.fromarray(images[index]).save(file, "JPEG", quality=int(rng.integers(40, 96)))
        images[index] = Image.open(file)
    return images


def some_questions(
    scenes: int, count: int, emphasis: Sequence[float], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Return an index into `(scenes, colours × kinds)`, which draws kinds by their `emphasis`."""
    chances = np.tile(emphasis, len(COLOURS))
    drawn = np.argsort(rng.exponential(size=(scenes, len(chances))) / chances)[:, :count]
    return np.arange(scenes)[:, None], drawn


def accuracy_by_kind(model: Any, inputs: Any, answers: np.ndarray, batch_size: int = 100) -> Scores:
    """Score all 36 questions on each scene. The model may be a plain Keras one, as a control is."""
    kinds = KINDS * (answers.size // len(KINDS))
    scores = score_arrays(model, inputs, answers, ANSWERS, kinds, batch_size)
    by_kind = {f"{kind}_accuracy": scores.by_class[kind]["accuracy"] for kind in KINDS}
    non_relational, relational = np.reshape([*by_kind.values()], (2, -1)).mean(axis=1).tolist()
    scores.clear()
    scores.update(relational_accuracy=relational, non_relational_accuracy=non_relational, **by_kind)
    return scores


def demo(model: Any, seed: int) -> Predictions:
    check_like(model, "rn_sortofclevr")
    kinds = ["closest", "farthest", "count", "closest", "left", "farthest", "closest", "shape"]
    rng = np.random.default_rng([seed, 1])  # not the seed of any split
    scenes = Scenes.random(len(kinds), rng)
    asked = [rng.integers(6) * len(KINDS) + KINDS.index(kind) for kind in kinds]
    texts = [QUESTION_TEXTS[index] for index in asked]
    found = answer_each(model, scenes.render(), texts, ["scene"] * len(texts))
    width = max(map(len, found.lines))
    for row, truth in enumerate(scenes.answers()[np.arange(len(kinds)), asked]):
        found[row]["truth"] = ANSWERS[truth]
        found.lines[row] = f"{found.lines[row]:<{width}}  truth: {ANSWERS[truth]}"
    return found


def golden_inputs(_: Any) -> dict[str, np.ndarray]:
    return sort_of_clevr(16, seed=3)[0]

"""Not-so-Clevr. Training takes the squares that neither split tests on, so one model gives both."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.datasets import not_so_clevr_squares as squares
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.training import Settings, Stage
from keras_spatial.training.progress import predict_with_bar


def stages(model: Any, settings: Settings) -> Iterator[Stage]:
    tested = np.any([squares.is_test(split) for split in squares.SPLITS], axis=0)
    inputs, targets = _examples(model, squares.all_centres()[~tested])

    def batch(rng: np.random.Generator, _: int) -> tuple[np.ndarray, np.ndarray]:
        rows = rng.integers(len(inputs), size=settings.batch_size)
        return inputs[rows], targets[rows]

    model.task.compile(model, settings)
    yield Stage(model, batch, settings.steps)


def score(model: Any, _: Path | None) -> Scores:
    inputs, targets = _examples(model, squares.all_centres())
    scores = model.task.measure(predict_with_bar(model, inputs), targets)
    # The two test sets overlap, as they do in the paper.
    tested = {split: squares.is_test(split) for split in squares.SPLITS}
    metrics = {f"{name}_{model.task.metric}": float(scores[x].mean()) for name, x in tested.items()}
    return Scores(metrics, int(np.any([*tested.values()], axis=0).sum()))


def demo(model: Any, seed: int) -> Predictions:
    unseen = squares.all_centres()[squares.is_test("quadrant")]
    centres = np.random.default_rng(seed).choice(unseen, 4, replace=False)
    found = model.task.predict(model, _examples(model, centres)[0])
    for row, (x, y) in enumerate(centres):  # a map has no name of its own
        found.lines[row] = f"{x},{y}:{found.lines[row].partition(':')[2]}"
    return found


def golden_inputs(model: Any) -> np.ndarray:
    return _examples(model, np.array([[4, 59], [20, 9], [45, 50]]))[0]


def _examples(model: Any, centres: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    data = squares.draw_squares(centres)
    return data[model.task.source], data[model.task.target]

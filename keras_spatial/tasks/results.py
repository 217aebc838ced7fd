"""What the verbs return."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from keras_spatial import plots
from keras_spatial.files import PathLike, staged_file
from keras_spatial.plots.figures import Figure

_MISTAKES = 12


class Predictions(list[dict[str, Any]]):
    """A dictionary for each input, in labels and in the input's own pixels.

    Attributes:
        lines: The results in words. Empty if they are images.
        plot: Returns a Matplotlib figure of them.
    """

    def __init__(
        self, results: Iterable[dict[str, Any]], lines: list[str], plot: Callable[[], Figure]
    ) -> None:
        super().__init__(results)
        self.lines, self.plot = lines, plot

    def write_json(self, path: PathLike, source: PathLike | None = None) -> None:
        """Write the results as a JSON list. A detector's are COCO's, with `source`'s ids."""
        if source:
            raise ValueError("Only a detector's results can take the ids of a COCO file.")
        with staged_file(path) as staged:
            staged.write_text(json.dumps(self, default=np.ndarray.tolist), encoding="utf-8")


class Scores(dict[str, float]):
    """A model's metrics, by name.

    Attributes:
        count: How many examples they are from.
        by_class: The same for each class or question, with its `count`. Empty if there are none.
        plot: Returns a figure: a confusion matrix, precision-recall curves, or else the metrics.
        plot_mistakes: Returns a figure of the worst mistakes. None if there is none to show.
    """

    def __init__(
        self,
        metrics: Mapping[str, float],
        count: int,
        by_class: Mapping[str, dict[str, float]] | None = None,
        plot: Callable[[], Figure] | None = None,
        plot_mistakes: Callable[[], Figure] | None = None,
    ) -> None:
        super().__init__(metrics)
        self.count, self.by_class = count, dict(by_class or {})
        self.plot, self.plot_mistakes = plot or (lambda: plots.bars(self)), plot_mistakes


def score_classes(
    labels: Sequence[str],
    probabilities: np.ndarray,
    truth: Sequence[str],
    draw: Callable[[np.ndarray, list[str]], Figure],
    groups: Sequence[str] | None = None,
) -> Scores:
    """Score each row's likeliest label.

    Args:
        truth: Each row's true label. One that `labels` lacks counts as wrong.
        draw: Given some rows and a title for each, draws them.
        groups: What to give accuracies by, in place of the true label.
    """
    found, confidence = np.take(labels, probabilities.argmax(-1)), probabilities.max(-1)
    right = found == np.asarray(truth)
    names, group, counts = np.unique(
        truth if groups is None else groups, return_inverse=True, return_counts=True
    )
    by_class = {
        str(name): {"accuracy": float(hits / count), "count": int(count)}
        for name, hits, count in zip(names, np.bincount(group, right), counts, strict=True)
    }
    worst = worst_rows(confidence * ~right)
    titles = [f"{truth[row]}, not {in_words(found[row], confidence[row])}" for row in worst]
    return Scores(
        {"accuracy": float(right.mean())},
        len(right),
        by_class,
        lambda: plots.confusion(truth, found.tolist()),
        (lambda: draw(worst, titles)) if titles else None,
    )


def worst_rows(errors: np.ndarray) -> np.ndarray:
    """Return the few rows with the largest errors, of those that have any."""
    rows = np.argsort(-errors, kind="stable")[:_MISTAKES]
    return rows[errors[rows] > 0]


def likeliest(labels: Sequence[str], probabilities: np.ndarray) -> list[tuple[str, float]]:
    """Return each row's label and its probability."""
    return [(labels[row.argmax()], float(row.max())) for row in probabilities]


def in_words(label: str, confidence: float) -> str:
    return f"{label} ({confidence:.0%})"

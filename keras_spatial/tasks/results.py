"""What the verbs return."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from keras_spatial.files import PathLike, staged_file
from keras_spatial.plots.figures import Figure


class Predictions(list[dict[str, Any]]):
    """A dictionary for each input, in labels and in the input's own pixels.

    Attributes:
        lines: The results in words. Empty if they are images.
        plot: Returns a Matplotlib figure of them.
    """

    def __init__(
        self, results: Iterable[dict[str, Any]], lines: Sequence[str], plot: Callable[[], Figure]
    ) -> None:
        super().__init__(results)
        self.lines, self.plot = list(lines), plot

    def write_json(self, path: PathLike, source: PathLike | None = None) -> None:
        """Write the results as a JSON list. A detector's are COCO's, with `source`'s ids."""
        if source:
            raise ValueError("Only a detector's results can take the ids of a COCO file.")
        with staged_file(path) as staged:
            staged.write_text(json.dumps(self, default=np.ndarray.tolist), encoding="utf-8")


def likeliest(labels: Sequence[str], probabilities: np.ndarray) -> list[tuple[str, float]]:
    """Return each row's label and its probability."""
    return [(labels[row.argmax()], float(row.max())) for row in probabilities]


def in_words(label: str, confidence: float) -> str:
    return f"{label} ({confidence:.0%})"

"""Questions about images as batches, in which each image's questions stay together."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial.common import Seed
from keras_spatial.datasets.questions import QuestionBatches, Texts

_MOST_PER_ROW = 64


class VQABatches(QuestionBatches):
    """Yields `({"image": (B, H, W, 3), "question": (B, Q, L)}, answers (B, Q), weights (B, Q))`.

    A row is an image with its questions. Rows with fewer than `Q` are padded, at a weight of 0. An
    image with far more questions than most takes several rows.

    Attributes:
        files: The distinct images' paths.
        images: `(len(files), H, W, 3)`, or anything that gives those when indexed by an array.
        picture_of_row: Indices into `files`.
    """

    def __init__(
        self,
        files: list[Path],
        images: Any,
        image_of_question: Sequence[int],
        texts: Texts,
        answers: Sequence[str],
        batch_size: int,
        shuffle: bool,
        seed: Seed,
    ) -> None:
        self.files, self.images = files, images
        self.picture_of_row, self._asked = _rows(np.asarray(image_of_question))
        # With this weight for each question, the mean loss is what it would be without padding.
        self._weight = np.float32(self._asked.size / len(image_of_question))
        super().__init__(texts, answers, np.zeros(len(self._asked)), batch_size, shuffle, seed)

    @property
    def image_size(self) -> tuple[int, ...]:
        return self.images.shape[1:3]

    def asked(self, rows: np.ndarray) -> np.ndarray:
        return self._asked[rows]

    def inputs_of(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        images = np.asarray(self.images[self.picture_of_row[rows]])
        return {"image": images, "question": self.tokens(self.asked(rows))}

    def examples(self, rows: np.ndarray) -> Any:
        batch = super().examples(rows)
        return (*batch, (self.asked(rows) >= 0) * self._weight) if self.labels else batch


def _rows(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's image, and its `(rows, Q)` questions padded with -1."""
    counts = np.bincount(images)
    width = min(counts.max(), math.ceil(2 * counts.mean()), _MOST_PER_ROW)
    rows_each = -(-counts // width)
    order = np.argsort(images, kind="stable")
    padding_before = np.cumsum(rows_each * width - counts) - (rows_each * width - counts)
    asked = np.full(rows_each.sum() * width, -1, "int32")
    asked[np.arange(len(order)) + padding_before[images[order]]] = order
    return np.repeat(np.arange(len(counts)), rows_each), asked.reshape(-1, width)

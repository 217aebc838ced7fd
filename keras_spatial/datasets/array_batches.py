"""Arrays as batches that know their classes' names."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_spatial.common import Seed
from keras_spatial.datasets.class_names import indices_in
from keras_spatial.datasets.reader import Reader


class ArrayBatches(Reader):
    """Yields `(inputs, targets)`, or `inputs` if the targets are None.

    If there are `labels`, the targets are indices into them.
    """

    def __init__(
        self,
        inputs: Any,
        targets: Any,
        labels: Sequence[str],
        *,
        batch_size: int = 32,
        shuffle: bool = True,
        seed: Seed = 0,
    ) -> None:
        super().__init__(len(keras.tree.flatten(inputs)[0]), batch_size, shuffle, seed)
        self.inputs, self.targets, self.labels = inputs, targets, list(labels)

    def inputs_of(self, rows: np.ndarray) -> Any:
        return keras.tree.map_structure(lambda x: np.asarray(x[rows]), self.inputs)

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        return self.examples(rows)

    def examples(self, rows: np.ndarray) -> Any:
        """Return these rows as one batch."""
        if self.targets is None:
            return self.inputs_of(rows)
        return self.inputs_of(rows), np.asarray(self.targets[rows])

    def relabelled(self, labels: Sequence[str]) -> Self:
        twin, index = copy.copy(self), indices_in(labels, self.labels)
        twin.targets = np.array([index[name] for name in self.labels], "int32")[self.targets]
        twin.labels = list(labels)
        return twin

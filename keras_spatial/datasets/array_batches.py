"""Arrays as batches that know their classes' names."""

import copy
import math
from collections.abc import Sequence
from typing import Any, Self

import keras
import numpy as np

from keras_spatial.common import Seed, check_count
from keras_spatial.datasets.class_names import indices_in
from keras_spatial.datasets.sharding import Choose, Reader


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
        super().__init__()
        self.inputs, self.targets, self.labels = inputs, targets, list(labels)
        self.batch_size = check_count("batch_size", batch_size)
        self._rng = np.random.default_rng(seed) if shuffle else None
        self._order = np.arange(len(keras.tree.flatten(inputs)[0]))
        self.on_epoch_end()

    def __len__(self) -> int:
        return math.ceil(len(self._order) / self.batch_size)

    def part(self, index: int, choose: Choose) -> Any:
        start = range(0, len(self._order), self.batch_size)[index]
        return self.examples(choose(self._order[start : start + self.batch_size]))

    def examples(self, rows: np.ndarray) -> Any:
        """Return these rows as one batch."""
        arrays = self.inputs if self.targets is None else (self.inputs, self.targets)
        return keras.tree.map_structure(lambda x: np.asarray(x[rows]), arrays)

    def relabelled(self, labels: Sequence[str]) -> Self:
        """Return the same data with indices into `labels`, which must have all of its classes."""
        twin, index = copy.copy(self), indices_in(labels, self.labels)
        twin.targets = np.array([index[name] for name in self.labels], "int32")[self.targets]
        twin.labels = list(labels)
        return twin

    def on_epoch_end(self) -> None:
        if self._rng is not None:
            self._rng.shuffle(self._order)

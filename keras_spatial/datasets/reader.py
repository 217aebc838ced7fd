"""What every reader is: rows, served in batches for training or in order for prediction."""

import copy
from collections.abc import Callable, Sequence
from typing import Any, Self, TypeAlias

import keras
import numpy as np

from keras_spatial.common import Seed, check_count

Choose: TypeAlias = Callable[[np.ndarray], np.ndarray]


class Reader(keras.utils.PyDataset):
    """Batches for `fit`. Whatever their order, `predict` answers in the order of the source.

    Attributes:
        labels: The classes' names. Empty if there are none.
        rows: Those that the batches are made of.
    """

    is_uniform = True
    """One batch shows whether a model can take them all."""

    def __init__(self, count: int, batch_size: int, shuffle: bool, seed: Seed) -> None:
        super().__init__()
        self.labels: list[str] = []
        self.rows, self.batch_size = np.arange(count), check_count("batch_size", batch_size)
        self.shuffle, self._epoch = shuffle, -1
        self.seed = int(np.random.default_rng(seed).integers(2**32))
        self.on_epoch_end()

    @property
    def count(self) -> int:
        """How many examples there are."""
        return int((self.asked(self.rows) >= 0).sum())

    def inputs_of(self, rows: np.ndarray) -> Any:
        """Return these rows as `predict` takes them, with no augmentation."""
        raise NotImplementedError

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        """Return these rows as `fit` takes them, with any augmentation drawn from `rng`."""
        raise NotImplementedError

    def view(self, row: int, view: int) -> Any:
        """Return one row as a batch, alike in every run. View 0 has no augmentation."""
        return self.batch(np.array([row]), np.random.default_rng([view, row]))

    def relabelled(self, labels: Sequence[str]) -> Self:
        """Return the same data with indices into `labels`, which must have all of its classes."""
        raise NotImplementedError

    def groups(self) -> list[np.ndarray]:
        """Return the rows, in groups whose members may share a batch."""
        return [self.rows]

    def subset(self, rows: np.ndarray) -> Self:
        """Return the same data with batches of only these rows."""
        twin = copy.copy(self)
        twin.rows = rows
        twin.on_epoch_end()
        return twin

    def asked(self, rows: np.ndarray) -> np.ndarray:
        """Return where in the source these rows' examples are, with -1 for padding."""
        return rows

    def in_order(self, outputs: Any, rows: np.ndarray) -> Any:
        """Return the outputs for `inputs_of(rows)` with one row for each example, in order."""
        asked = self.asked(rows)
        positions, first = np.unique(asked, return_index=True)
        chosen = np.unravel_index(first[positions >= 0], asked.shape)
        return keras.tree.map_structure(lambda output: output[chosen], outputs)

    def part(self, index: int, choose: Choose) -> Any:
        """Return a batch with only those of its rows that `choose` returns."""
        rng = np.random.default_rng([self.seed, self._epoch, range(len(self))[index], 1])
        return self.batch(choose(self.batches[index]), rng)

    def __getitem__(self, index: int) -> Any:
        return self.part(index, lambda rows: rows)

    def __len__(self) -> int:
        return len(self.batches)

    def sorted_batches(self) -> list[np.ndarray]:
        return self._cut(self.groups())

    def on_epoch_end(self) -> None:
        self._epoch += 1
        rng, groups = np.random.default_rng([self.seed, self._epoch]), self.groups()
        self.batches = self._cut([rng.permutation(x) if self.shuffle else x for x in groups])
        if self.shuffle and len(groups) > 1:
            rng.shuffle(self.batches)

    def _cut(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        size = self.batch_size
        return [rows[at : at + size] for rows in groups for at in range(0, len(rows), size)]

"""Readers under `keras.distribution`: each process reads only its own rows of every batch."""

from collections.abc import Callable
from typing import Any, TypeAlias

import keras
import numpy as np

from keras_spatial.ops.devices import own_rows

Choose: TypeAlias = Callable[[np.ndarray], np.ndarray]


class Reader(keras.utils.PyDataset):
    """Batches that can be read in part."""

    def part(self, index: int, choose: Choose) -> Any:
        """Return a batch with only those of its rows that `choose` returns."""
        raise NotImplementedError

    def __getitem__(self, index: int) -> Any:
        return self.part(index, lambda rows: rows)


def sharded(data: Any) -> Any:
    """Return a reader as the active distribution needs it, and other data as it is."""
    distribution = keras.distribution.distribution()
    is_parallel = isinstance(distribution, keras.distribution.DataParallel)
    return _Shard(data, distribution) if is_parallel and isinstance(data, Reader) else data


class _Shard(keras.utils.PyDataset):
    """Keras deals whole batches to the processes in turn, so some get fewer, or of another shape,
    and the rest wait for ever. Here every batch comes once for each process, in order."""

    def __init__(self, data: Reader, distribution: Any) -> None:
        super().__init__(data.workers, data.use_multiprocessing, data.max_queue_size)
        self.data, self.devices = data, distribution.num_model_replicas
        self.processes = distribution.num_processes
        if not distribution.auto_shard_dataset:  # each process has data of its own
            self.devices, self.processes = self.devices // self.processes, 1

    def __len__(self) -> int:
        return len(self.data) * self.processes

    def __getitem__(self, index: int) -> Any:
        batch, process = divmod(index, self.processes)
        return self.data.part(
            batch, lambda rows: own_rows(rows, self.devices, self.processes, process)
        )

    def on_epoch_end(self) -> None:
        self.data.on_epoch_end()

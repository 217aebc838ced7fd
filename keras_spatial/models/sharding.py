"""Readers under `keras.distribution`, where a step waits for a like batch on every device."""

import math
from typing import Any

import keras

from keras_spatial.ops.devices import filled


def evenly(data: Any) -> Any:
    """Return a reader that the active distribution can shard, and other data as it is."""
    distribution = keras.distribution.distribution()
    if distribution is None or not isinstance(data, keras.utils.PyDataset) or not data.num_batches:
        return data
    return _EvenBatches(data, distribution)


class _EvenBatches(keras.utils.PyDataset):
    """Keras deals whole batches to the processes, and one that is dealt fewer would stall the rest.

    So the first batches come again to complete the round, and a short batch repeats its rows.
    """

    def __init__(self, data: keras.utils.PyDataset, distribution: Any) -> None:
        super().__init__(data.workers, data.use_multiprocessing, data.max_queue_size)
        self.data = data
        processes = distribution.num_processes
        self.round = distribution.num_data_shards if distribution.auto_shard_dataset else 1
        self.rows = max(distribution.num_model_replicas // processes, 1)  # one for each device
        if processes > 1:
            self.rows = _length(filled(data[0], self.rows))

    def __len__(self) -> int:
        return math.ceil(self.data.num_batches / self.round) * self.round

    def __getitem__(self, index: int) -> Any:
        return filled(self.data[index % self.data.num_batches], self.rows)

    def on_epoch_begin(self) -> None:
        self.data.on_epoch_begin()

    def on_epoch_end(self) -> None:
        self.data.on_epoch_end()


def _length(batch: Any) -> int:
    return len(keras.tree.flatten(batch)[0])

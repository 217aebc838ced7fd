"""Data for several devices: even batches, of which each process reads only its own rows."""

from typing import Any

import keras

from keras_spatial.datasets.reader import Reader
from keras_spatial.training.devices import Devices, devices_of, own_rows


def sharded(data: Any, model: keras.Model) -> Any:
    """Return a reader as the model's devices need it, and other data as it is."""
    devices = devices_of(model)
    return _Shard(data, devices) if devices.count > 1 and isinstance(data, Reader) else data


class _Shard(keras.utils.PyDataset):
    """Keras deals whole batches to the processes in turn, so some get fewer, or of another shape,
    and the rest wait for ever. Here every batch comes once for each process, in order."""

    def __init__(self, data: Reader, devices: Devices) -> None:
        super().__init__(data.workers, data.use_multiprocessing, data.max_queue_size)
        self.data, self.devices, self.processes = data, devices.count, devices.processes

    def __len__(self) -> int:
        return len(self.data) * self.processes

    def __getitem__(self, index: int) -> Any:
        batch, process = divmod(index, self.processes)
        return self.data.part(
            batch, lambda rows: own_rows(rows, self.devices, self.processes, process)
        )

    def on_epoch_end(self) -> None:
        self.data.on_epoch_end()

"""Finding the devices of a training run, and the engine that Keras has for them.

That is `keras.distribution` on JAX and torch, and `tf.distribute` on TensorFlow.
"""

import functools
import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np

from keras_spatial.ops.replicas import sum_over_replicas

_BACKEND = keras.backend.backend()
_WITH_CUDA = {"tensorflow": "tensorflow[and-cuda]", "jax": "jax[cuda12]", "torch": "torch for CUDA"}


@dataclass(frozen=True)
class Devices:
    """The devices of all of a run's processes. The default is one device, with no engine.

    Attributes:
        engine: A `keras.distribution.DataParallel` or a `tf.distribute.Strategy`.
        count: How many devices there are.
        processes: How many processes have them.
        process: Which of those this is.
    """

    engine: Any = None
    count: int = 1
    processes: int = 1
    process: int = 0

    def describe(self) -> str:
        """Say where training runs. A backend falls back to the CPU with no more than a log line."""
        kind = keras.distribution.list_devices()[0].partition(":")[0].upper()
        if self.engine:
            return f"Training on {self.count} devices. Each is a {kind}."
        if kind == "CPU" and shutil.which("nvidia-smi"):
            return (
                f"Training on the CPU: {_BACKEND} sees no GPU, though NVIDIA's driver is here. "
                f"To use one, install {_WITH_CUDA[_BACKEND]}."
            )
        return f"Training on the {kind}, with {_BACKEND}."

    def building(self) -> AbstractContextManager[Any]:
        """A model or an optimizer that is built within is copied to every device."""
        return self.engine.scope() if self.engine else nullcontext()

    def fitting(self) -> AbstractContextManager[Any]:
        """`fit` spreads its batches. On TensorFlow a model remembers its strategy."""
        return nullcontext() if _BACKEND == "tensorflow" else self.building()

    def share(self, batch: Any) -> Any:
        """Return what this process gives `fit`, of a batch that every process has made."""
        if not self.engine:
            return batch
        # TensorFlow takes the whole batch, and drops the other processes' rows itself.
        part = (1, 0) if _BACKEND == "tensorflow" else (self.processes, self.process)
        return keras.tree.map_structure(lambda x: own_rows(x, self.count, *part), batch)

    def agree_on(self, number: int) -> bool:
        """Whether every process has the same number. Each must ask, and each gets one answer."""
        if self.processes == 1:
            return True
        numbers = np.eye(self.processes, dtype="float32")[self.process] * number
        if _BACKEND == "jax":
            from jax.experimental.multihost_utils import process_allgather

            numbers = process_allgather(numbers).sum(axis=0)
        elif _BACKEND == "torch":
            numbers = sum_over_replicas(keras.ops.convert_to_tensor(numbers))
        else:
            numbers = self.engine.reduce("sum", self.engine.run(keras.ops.array, [numbers]), None)
        return len(np.unique(keras.ops.convert_to_numpy(numbers))) == 1


def devices_of(model: keras.Model) -> Devices:
    """Return those that a user's own engine spreads this process's batches over."""
    if strategy := strategy_of(model):  # which gives each worker its rows itself
        return Devices(strategy, strategy.num_replicas_in_sync)
    engine = keras.distribution.distribution()
    if not isinstance(engine, keras.distribution.DataParallel):
        return Devices()
    if engine.auto_shard_dataset:
        return Devices(
            engine, engine.num_model_replicas, engine.num_processes, engine.data_shard_id
        )
    return Devices(engine, engine.num_model_replicas // engine.num_processes)


def strategy_of(model: keras.Model) -> Any:
    """Return the `tf.distribute` strategy that spreads a model over several devices, if any."""
    strategy = getattr(model, "distribute_strategy", None)
    return strategy if strategy and strategy.num_replicas_in_sync > 1 else None


def own_rows(x: np.ndarray, devices: int, processes: int = 1, process: int = 0) -> np.ndarray:
    """Return one process's rows. The first rows come twice if the devices cannot share evenly."""
    rows = np.arange(len(x) + -len(x) % devices) % len(x)
    return x[np.split(rows, processes)[process]]


@contextmanager
def one_device() -> Iterator[None]:
    """Leave `Devices.fitting` for a while."""
    distribution = keras.distribution.distribution()
    keras.distribution.set_distribution(None)
    try:
        yield
    finally:
        keras.distribution.set_distribution(distribution)


@functools.cache
def all_devices() -> Devices:
    """Join the other processes that the environment names, and return everyone's devices.

    The first call must come before the backend computes anything.
    """
    if _BACKEND == "tensorflow":
        return _tensorflow_devices()
    if _is_launched():
        keras.distribution.initialize()
    elif _BACKEND == "torch":  # where each device needs a process
        return Devices()
    if (count := keras.distribution.get_device_count()) == 1:
        return Devices()
    engine = keras.distribution.DataParallel(auto_shard_dataset=False)
    return Devices(engine, count, engine.num_processes, engine.data_shard_id)


def split_cpu(count: int) -> None:
    """Make the CPU count as several devices. On torch, `process_per_device` does that."""
    if _BACKEND == "tensorflow":
        import tensorflow as tf

        parts = [tf.config.LogicalDeviceConfiguration()] * count
        tf.config.set_logical_device_configuration(tf.config.list_physical_devices("CPU")[0], parts)
    elif _BACKEND == "jax":
        import jax

        jax.config.update("jax_num_cpu_devices", count)


@contextmanager
def process_per_device(command: Sequence[str], cpu_devices: int = 1) -> Iterator[None]:
    """On torch, run `command` for each local device but the first, which is this process's.

    `torchrun` would repeat each error for every device, and its workers outlive a killed parent.
    """
    if _BACKEND != "torch" or _is_launched() or (count := _torch_device_count(cpu_devices)) == 1:
        yield
        return
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ.update(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port), WORLD_SIZE=str(count))
    others = [
        subprocess.Popen(
            command, env={**os.environ, "RANK": rank, "LOCAL_RANK": rank}, stderr=sys.stderr
        )
        for rank in map(str, range(1, count))
    ]
    os.environ.update(RANK="0", LOCAL_RANK="0")
    all_devices.cache_clear()
    try:
        yield
        for process in others:
            process.wait()
    finally:
        for process in others:
            process.kill()


def _torch_device_count(cpu_devices: int) -> int:
    import torch

    count = max(torch.accelerator.device_count(), cpu_devices)
    if count > 1 and keras.version().startswith("3.15."):
        raise ValueError(
            f"On torch, training on {count} devices needs Keras 3.16. Update it, or choose one "
            "device with CUDA_VISIBLE_DEVICES=0."
        )
    return count


def _is_launched() -> bool:
    """By hand with Keras's variables, or by `torchrun`."""
    by_torchrun = _BACKEND == "torch" and "WORLD_SIZE" in os.environ
    return by_torchrun or "KERAS_DISTRIBUTION_NUM_PROCESSES" in os.environ


def _tensorflow_devices() -> Devices:
    import tensorflow as tf

    if "TF_CONFIG" in os.environ:
        strategy = tf.distribute.MultiWorkerMirroredStrategy()
        cluster = strategy.cluster_resolver
        if (jobs := cluster.cluster_spec().jobs) != ["worker"]:
            raise ValueError(f"TF_CONFIG's cluster must have only workers. Received: {jobs}")
        workers = cluster.cluster_spec().num_tasks("worker")
        return Devices(strategy, strategy.num_replicas_in_sync, workers, cluster.task_id)
    local = tf.config.list_logical_devices("GPU") or tf.config.list_logical_devices("CPU")
    if len(local) == 1:
        return Devices()
    return Devices(tf.distribute.MirroredStrategy(local), len(local))

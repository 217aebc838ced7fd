"""Hands an export to a TensorFlow process, since a process has only one Keras backend."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial.export.signature import Arrays
from keras_spatial.internals import all_layers


def write_and_run(
    model: keras.Model, kind: str, path: Path, samples: list[Arrays], metadata: dict[str, Any]
) -> list[Arrays]:
    """Do what `writers.write_and_run` does, in another process."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        model.save(folder / "model.keras")
        names = [f"sample{index}.npz" for index in range(len(samples))]
        for name, sample in zip(names, samples, strict=True):
            np.savez(folder / name, allow_pickle=False, **sample)
        job: dict[str, Any] = {
            "kind": kind,
            "path": str(path),
            "samples": names,
            "modules": _layer_modules(model),
        }
        job["metadata"] = metadata
        (folder / "job.json").write_text(json.dumps(job), encoding="utf-8")

        process = subprocess.run(
            [sys.executable, "-P", "-m", "keras_spatial.export.writers", scratch],
            env={
                **os.environ,
                "KERAS_BACKEND": "tensorflow",
                "CUDA_VISIBLE_DEVICES": "",  # this process may hold all of the GPU's memory
                "PYTHONPATH": os.pathsep.join(str(Path(entry).resolve()) for entry in sys.path),
            },
            capture_output=True,
            text=True,
            errors="replace",
        )
        if process.returncode:
            reason = folder / "error.txt"
            raise RuntimeError(
                reason.read_text(encoding="utf-8") if reason.exists() else process.stderr[-2000:]
            )
        return [dict(np.load(folder / name)) for name in names]


def _layer_modules(model: keras.Model) -> list[str]:
    """Return the modules that the other process must import to know the model's classes."""
    classes = {type(layer) for layer in all_layers(model)}
    if in_script := sorted(cls.__name__ for cls in classes if cls.__module__ == "__main__"):
        raise RuntimeError(
            f"{', '.join(in_script)} must be defined in a module that can be imported, and "
            "registered with `keras.saving.register_keras_serializable`. Or export with "
            "KERAS_BACKEND=tensorflow."
        )
    return sorted({cls.__module__ for cls in classes})

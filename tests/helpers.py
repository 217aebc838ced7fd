"""Small things that several test files need."""

import importlib.util
import os
import subprocess
import sys
import tarfile
import textwrap
from pathlib import Path

import keras
import numpy as np
import pytest

BACKENDS = ("tensorflow", "jax", "torch")
BACKEND = keras.backend.backend()
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"

default_backend_only = pytest.mark.skipif(
    BACKEND != "tensorflow", reason="Slow, and other tests tie this backend to the default one."
)


def slow_but(quick, values):
    """Parameters for a test that is slow, except with those in `quick`."""
    assert set(quick) <= set(values)
    return [x if x in quick else pytest.param(x, marks=pytest.mark.slow) for x in values]


def to_numpy(tensors):
    def convert(x):
        is_half = keras.backend.standardize_dtype(x.dtype) in ("float16", "bfloat16")
        return keras.ops.convert_to_numpy(keras.ops.cast(x, "float32") if is_half else x)

    return keras.tree.map_structure(convert, tensors)


def assert_close(actual, expected, tolerance=1e-4):
    actual, expected = to_numpy(actual), np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=False)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype("float32")


def randomise(layer, scale=0.3):
    """Move every weight off its first value, so that zero biases hide nothing."""
    for index, weight in enumerate(layer.trainable_weights):
        weight.assign(scale * normal(*weight.shape, seed=index + 1))


def another_backend():
    """The next backend in a ring, so that the three runs cover each as writer and as reader."""
    other = BACKENDS[(BACKENDS.index(BACKEND) + 1) % len(BACKENDS)]
    if importlib.util.find_spec(other) is None:
        pytest.fail(f"The tests need all three backends, and {other} is not installed.")
    return other


def run_python(code, *arguments, backend=BACKEND, cwd=None):
    """Run code in a fresh process, and return what it printed."""
    process = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env={**os.environ, "KERAS_BACKEND": backend},
        cwd=cwd,
        capture_output=True,
        text=True,
    )
    assert process.returncode == 0, process.stderr[-3000:]
    return process.stdout


def shared_file(name):
    """A file of the public test data, which is not in the repository."""
    path = SHARED_DATA / name
    if not path.exists():
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop(f"The test data {path} is absent.")
    return path


def unpacked(name, folder):
    with tarfile.open(shared_file(f"{name}.tar.{'xz' if name == 'babi' else 'gz'}")) as archive:
        archive.extractall(folder, filter="data")
    return folder / name

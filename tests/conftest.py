import gc
import os
import sys

import keras
import numpy as np
import pytest
from helpers import shared_file, unpacked

from keras_spatial.datasets.public import BABI, IMAGENETTE
from keras_spatial_shell import commands

# Tests run most programs once, so optimising their machine code takes longer than it saves.
# TensorFlow and JAX both read this at their first compilation, and exit on a flag they lack.
os.environ.setdefault(
    "XLA_FLAGS",
    "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true "
    "--xla_backend_extra_options=xla_cpu_disable_new_fusion_emitters",
)

# Tracing makes millions of objects, and each full collection would walk the frameworks' too.
gc.freeze()
gc.set_threshold(50_000)


@pytest.fixture(autouse=True)
def own_feature_cache(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("KERAS_SPATIAL_CACHE", str(tmp_path_factory.mktemp("cache")))


@pytest.fixture(autouse=True)
def seeded():
    keras.utils.set_random_seed(0)


@pytest.fixture(autouse=True)
def no_downloads(monkeypatch, tmp_path_factory):
    """A test that would download a public set gets the shared copy, or is skipped."""

    def load(name):
        arrays = np.load(shared_file(name))
        test = arrays["x_test"], arrays["y_test"]
        return (
            (arrays["x_train"], arrays["y_train"]) if "x_train" in arrays else [x[:0] for x in test]
        ), test

    monkeypatch.setattr(keras.datasets.mnist, "load_data", lambda: load("mnist.npz"))
    monkeypatch.setattr(keras.datasets.cifar10, "load_data", lambda: load("cifar10_test.npz"))

    def get_file(origin, file_hash, extract):
        folder = tmp_path_factory.mktemp("download")
        if origin == BABI.url:
            unpacked("babi", folder).rename(folder / BABI.folder)
        else:
            (folder / IMAGENETTE.folder).mkdir()
            unpacked("imagenette_sample", folder).rename(folder / IMAGENETTE.folder / "val")
        return folder

    monkeypatch.setattr(keras.utils, "get_file", get_file)
    monkeypatch.delenv("KERAS_SPATIAL_DATA", raising=False)


@pytest.fixture(scope="module")
def data_dir(tmp_path_factory):
    """A folder for TensorFlow Datasets, which stays offline."""
    import tensorflow_datasets as tfds

    folder = tmp_path_factory.mktemp("tfds")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tfds.core.constants, "DATA_DIR", str(folder))  # as TFDS_DATA_DIR would
        patch.setattr(tfds.core.utils.gcs_utils, "_is_gcs_disabled", True)  # it looks online first
        patch.setenv("KERAS_HOME", str(tmp_path_factory.mktemp("keras")))
        yield folder


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """Run `keras-spatial` in `tmp_path`. Returns its output, or its error if it should fail."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False):
        monkeypatch.setattr(sys, "argv", ["keras-spatial", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            commands.main()
        printed = capsys.readouterr()
        assert bool(stop.value.code) == fails, printed.err
        return printed.err if fails else printed.out

    return run

"""What differs on a GPU, simulated on the CPU."""

import shutil

import keras
import numpy as np
import pytest
from helpers import BACKEND, assert_close, normal, randomise

import keras_spatial as ks
from keras_spatial.export import exporting
from keras_spatial.ops import gated_convolution
from keras_spatial.training.devices import Devices


def uses_tf32():
    """As each backend decides on a recent NVIDIA card; torch does so for convolutions."""
    if BACKEND == "jax":
        import jax

        return jax.config.jax_default_matmul_precision != "highest"
    if BACKEND == "torch":
        import torch

        return torch.backends.cudnn.conv.fp32_precision != "ieee"
    import tensorflow as tf

    return tf.config.experimental.tensor_float_32_execution_enabled()


def as_tf32(x):
    """Round to ten bits after the leading one."""
    ops, x = keras.ops, keras.ops.convert_to_tensor(x)
    unit = ops.exp2(ops.floor(ops.log2(ops.abs(x) + 1e-30)) - 10)
    return ops.round(x / unit) * unit


@pytest.mark.slow
def test_the_export_check_does_not_see_tf32_rounding(tmp_path, monkeypatch):
    def call(layer, x, training=None, usual=keras.layers.Dense.call):
        if not uses_tf32() or not keras.ops.is_tensor(x):
            return usual(layer, x)
        return layer.activation(keras.ops.matmul(as_tf32(x), as_tf32(layer.kernel)) + layer.bias)

    model, positions = ks.zoo.load("coordconv_renderer"), np.array([[40, 52]], "float32")
    exact = ks.zoo.load("coordconv_renderer").predict(positions + 0.4, verbose=0)
    monkeypatch.setattr(keras.layers.Dense, "call", call)
    rounded = model.predict(positions + 0.4, verbose=0)
    assert abs(rounded - exact).max() > exporting._TOLERANCE * exact.max()

    ks.export.to_onnx(model, tmp_path / "a.onnx", sample=positions + 0.4)
    assert uses_tf32()


def test_training_names_its_device_and_how_to_reach_an_unused_gpu(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    assert Devices().describe() == f"Training on the CPU, with {BACKEND}."
    monkeypatch.setattr(shutil, "which", str)
    assert "sees no GPU" in Devices().describe() and "install" in Devices().describe()


@pytest.mark.skipif(BACKEND == "torch", reason="Its own form asks each tensor for its device.")
def test_cgc_takes_a_whole_batch_at_once_on_an_accelerator(monkeypatch):
    layer, maps = ks.layers.CGC(64, 3), normal(32, 12, 12, 64)
    layer.build(maps.shape)
    randomise(layer, 0.1)
    expected = keras.ops.convert_to_numpy(layer(maps))
    monkeypatch.setattr(keras.distribution, "list_devices", lambda: ["gpu:0"])
    for slow in ("map_chunks", "_one_by_one"):
        monkeypatch.delattr(gated_convolution, slow)
    assert_close(layer(maps), expected)


@pytest.mark.skipif(BACKEND == "tensorflow", reason="There the GPU is TensorFlow's to use.")
def test_tfds_leaves_the_gpu_to_the_backend(monkeypatch):
    import tensorflow as tf

    calls = []
    monkeypatch.setattr(tf.config, "set_visible_devices", lambda *given: calls.append(given))
    with pytest.raises(TypeError):
        ks.datasets.from_tfds(None)
    assert calls == [([], "GPU")]

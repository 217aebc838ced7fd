import json

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from helpers import BACKEND, assert_close, normal, run_python

import keras_spatial as ks

EXPORTS = [(ks.export.to_onnx, "model.onnx"), (ks.export.to_saved_model, "model")]
INPUTS, _ = ks.datasets.sort_of_clevr(5, seed=40)
FEED = {name: value.astype("float32") for name, value in INPUTS.items()}


@keras.saving.register_keras_serializable(package="tests")
class FirstRow(keras.layers.Layer):
    def call(self, x):
        return x[:1] + 0 * x


@keras.saving.register_keras_serializable(package="tests")
class NoOnnx(keras.layers.Layer):
    def call(self, x):
        return keras.ops.eigh(x)[0]


@pytest.fixture(scope="module")
def model():
    return ks.zoo.load("rn_sortofclevr")


def test_files_run_without_the_package_under_the_same_names(model, tmp_path):
    for export, name in EXPORTS:
        export(model, tmp_path / name)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "model.onnx"]
    np.savez(tmp_path / "inputs.npz", **FEED)
    code = """
        import sys
        sys.modules["keras_spatial"] = None  # makes importing it fail
        import numpy as np, onnxruntime, tensorflow as tf
        inputs = dict(np.load("inputs.npz"))
        session, saved = onnxruntime.InferenceSession("model.onnx"), tf.saved_model.load("model")
        np.save("outputs.npy", [
            session.run(["probabilities"], inputs)[0],
            saved.signatures["serving_default"](**inputs)["probabilities"],
        ])
        print(session.get_modelmeta().custom_metadata_map["labels"])
    """
    assert json.loads(run_python(code, backend="tensorflow", cwd=tmp_path)) == model.labels
    assert json.loads((tmp_path / "model/assets.extra/labels.json").read_text()) == model.labels
    assert_close(np.load(tmp_path / "outputs.npy"), [model.predict(INPUTS, verbose=0)] * 2)


def test_a_users_own_model_with_free_sizes_and_chunks(tmp_path):
    image = keras.Input((None, None, 3), name="picture")
    cells = keras.layers.Conv2D(4, 8, 8)(ks.layers.AddCoords(True)(image / 255))
    relate = ks.layers.RelationNetwork((8,), (2,), self_pairs=False, pooling="both")
    model = keras.Model(image, {"scores": relate(cells), "cells": cells})
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model, tmp_path / "model.onnx"))
    pictures = normal(2, 24, 40, 3)
    expected = model.predict(pictures, verbose=0)["scores"]
    assert_close(session.run(["scores"], {"picture": pictures})[0], expected, 1e-3)


@pytest.mark.parametrize(("export", "name"), EXPORTS)
def test_a_mismatch_raises_and_leaves_nothing(export, name, tmp_path):
    model = keras.Sequential([keras.Input((4,)), FirstRow()])
    model.predict = lambda x, verbose: x  # so the file agrees only on a batch of one
    with pytest.raises(ks.export.ExportError, match="At batch size 3"):
        export(model, tmp_path / "new" / name)
    assert list(tmp_path.iterdir()) == []


def test_a_failed_export_keeps_the_old_file(tmp_path):
    (tmp_path / "model.onnx").write_text("old")
    with pytest.raises(ks.export.ExportError, match="could not be exported"):
        ks.export.to_onnx(
            keras.Sequential([keras.Input((2, 2)), NoOnnx()]), tmp_path / "model.onnx"
        )
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_keras_own_export(model, tmp_path):
    expected = model.predict(INPUTS, verbose=0)
    if BACKEND != "torch":
        model.export(tmp_path / "model", verbose=False)
        saved = tf.saved_model.load(tmp_path / "model")
        assert_close(saved.serve(FEED).numpy(), expected)
    if BACKEND != "jax":  # there Keras needs the jax2onnx package
        model.export(tmp_path / "model.onnx", format="onnx", verbose=False)
        assert_close(
            onnxruntime.InferenceSession(tmp_path / "model.onnx").run(None, FEED)[0], expected
        )

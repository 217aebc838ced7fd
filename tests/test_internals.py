"""Keras still calls, and still has, each private name that `internals.py` relies on."""

import inspect

import keras
import numpy as np
import pytest
from helpers import BACKEND, assert_close, normal, run_python

from keras_spatial import internals
from keras_spatial.training.optimizers import FullMuon, KernelMuon


def dense_model():
    inputs = keras.Input((3,))
    return internals.HookedModel(inputs, keras.layers.Dense(2)(inputs))


def test_predict_checks_the_input_spec():
    inputs = keras.Input((3,))
    with pytest.raises(ValueError, match="incompatible"):
        internals.HookedModel(inputs, inputs * 2).predict_on_batch(normal(2, 4))


def test_a_model_may_take_several_ranks():
    model = dense_model()
    model.input_spec = keras.InputSpec(min_ndim=2)
    with pytest.raises(ValueError, match="Invalid input shape"):
        model(normal(2, 5, 3))
    model.takes_several_ranks = True
    assert tuple(model(normal(2, 5, 3)).shape) == (2, 5, 2)


@pytest.mark.skipif(BACKEND != "tensorflow", reason="Only TensorFlow's trainer needs these.")
def test_fit_calls_the_hooks_for_several_devices(monkeypatch):
    model, built_on = dense_model(), []
    monkeypatch.setattr(
        internals.HookedModel,
        "_maybe_symbolic_build",
        lambda _, iterator: built_on.append(iterator),
    )
    model.compile(keras.optimizers.SGD(1.0, global_clipnorm=1e-2), "mse")
    internals.clip_whole_gradient(model.optimizer, replicas=4)  # of which only one is here
    before = np.concatenate(model.get_weights(), axis=None)
    model.fit(normal(4, 3), normal(4, 2), verbose=0)
    step = np.concatenate(model.get_weights(), axis=None) - before
    assert np.linalg.norm(step) == pytest.approx(1e-2 / 4, rel=1e-3)
    assert [len(next(iter(iterator))) for iterator in built_on] == [3]
    assert "data_batch" in inspect.signature(keras.Model._maybe_symbolic_build).parameters


def test_a_stored_compilation_suits_every_backend():
    model = dense_model()
    model.compile(keras.optimizers.Adam(), "mse")
    config = model.get_compile_config()
    assert (config["optimizer"]["module"], config["jit_compile"]) == ("keras.optimizers", "auto")


@pytest.mark.parametrize(("cls", "by_adam"), [(KernelMuon, [1, 2]), (FullMuon, [1])])
def test_muon_takes_the_variables_that_a_subclass_chooses(cls, by_adam):
    optimizer = cls()
    optimizer.build([keras.Variable(np.ones((2,) * rank, "float32")) for rank in (1, 2, 4)])
    assert [len(x.shape) for x in optimizer.variables if "velocity" in x.name] == by_adam


@pytest.mark.slow
def test_importing_the_package_registers_its_optimizers():
    code = "import keras, keras_spatial; print(keras.saving.get_custom_objects().keys())"
    assert "keras_spatial>KernelMuon" in run_python(code)


def test_all_layers_looks_inside_layers_that_are_not_models():
    inner = keras.layers.Dense(2)
    model = keras.Sequential([keras.layers.TimeDistributed(inner)])
    assert internals.all_layers(model) == [model, model.layers[0], inner]


@pytest.mark.skipif(BACKEND != "jax", reason="The other backends initialise quickly.")
def test_a_blank_model_runs_no_initializer():
    assert_close(internals.built_blank(dense_model).get_weights()[0], np.zeros((3, 2)))

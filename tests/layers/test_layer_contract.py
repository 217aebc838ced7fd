"""What every layer promises. A new layer joins by adding its cases to `CASES`."""

import json
from dataclasses import dataclass, field

import keras
import numpy as np
import pytest
from helpers import (
    another_backend,
    assert_close,
    default_backend_only,
    normal,
    randomise,
    run_python,
    to_numpy,
)

import keras_spatial as ks
from keras_spatial import layers

BATCH = 4


@dataclass
class Case:
    """`shapes` are those of the call arguments, less the batch axis. `mask` is what becomes of a
    mask on the first: "kept", "consumed", or "dropped" with Keras's warning."""

    cls: type
    options: dict
    shapes: list
    output: tuple
    mask: str
    name: str = field(init=False)

    def __post_init__(self):
        self.name = f"{self.cls.__name__}-{'x'.join(map(str, self.shapes[0]))}"

    def make(self, **more):
        return self.cls(**self.options, **more)

    def data(self):
        return [normal(BATCH, *shape, seed=index) for index, shape in enumerate(self.shapes)]

    def model(self, layer):
        inputs = [keras.Input(shape) for shape in self.shapes]
        # A weight in front shows whether gradients pass through the layer.
        first = keras.layers.PReLU(shared_axes=list(range(1, len(self.shapes[0]) + 1)), name="pre")
        return keras.Model(inputs, layer(first(inputs[0]), *inputs[1:]))


SMALL = {"g_units": (8, 6), "f_units": (5, 3)}


class CFNCase(Case):
    def make(self, **more):
        trunk = keras.layers.Conv1D(2, 2, name="trunk", dtype=more.get("dtype"))
        return super().make(trunk=trunk, **more)


PUZZLES = {"permutations": [[0, 1, 2], [1, 2, 0], [1, 0, 2]], "tile_units": 6, "head_units": (8,)}
CASES = [
    CFNCase(layers.CFN, {**PUZZLES, "head": "concatenate"}, [(3, 4, 2)], (3,), "dropped"),
    Case(layers.AddCoords, {}, [(5, 2)], (5, 3), "kept"),
    Case(layers.AddCoords, {"with_r": True}, [(3, 5, 2)], (3, 5, 5), "kept"),
    Case(layers.AddCoords, {"data_format": "channels_first"}, [(2, 3, 4, 5)], (5, 3, 4, 5), "kept"),
    Case(
        layers.CoordConv,
        {"filters": 3, "kernel_size": 2, "padding": "causal"},
        [(5, 2)],
        (5, 3),
        "dropped",
    ),
    Case(
        layers.CoordConv,
        {"filters": 3, "kernel_size": (3, 2), "strides": 2, "activation": "tanh", "with_r": True},
        [(5, 6, 2)],
        (2, 3, 3),
        "dropped",
    ),
    Case(
        layers.CoordConvTranspose,
        {"filters": 3, "kernel_size": 3, "strides": 2, "output_padding": 1, "use_bias": False},
        [(2, 3, 2)],
        (6, 8, 3),
        "dropped",
    ),
    Case(
        layers.CGC, {"filters": 3, "kernel_size": 3, "padding": "causal"}, [(5, 2)], (5, 3), "kept"
    ),
    Case(
        layers.CGC,
        {"filters": 4, "kernel_size": (3, 2), "strides": 2, "activation": "tanh", "latent_dim": 3},
        [(5, 6, 2)],
        (2, 3, 4),
        "dropped",
    ),
    Case(layers.PlacePatch, {"size": (5, 6)}, [(3, 4, 2), (2,)], (5, 6, 2), "dropped"),
    Case(layers.ObjectPooling, {"num_objects": 3, "extent": 2.0}, [(4, 5, 6)], (3, 8), "consumed"),
    Case(layers.RelationNetwork, SMALL, [(5, 4)], (3,), "consumed"),
    Case(
        layers.RelationNetwork,
        {**SMALL, "self_pairs": False, "position_dims": 2, "pooling": "both", "chunk_size": 30},
        [(2, 4, 3), (2, 7)],
        (2, 3),
        "consumed",
    ),
    Case(
        layers.RelationNetwork,
        {**SMALL, "pooling": "attention", "heads": 2},
        [(6, 4), (7,), (4,)],
        (3,),
        "consumed",
    ),
    Case(layers.ScalePixels, {"scale": 0.01, "offset": -1.0}, [(5, 4, 3)], (5, 4, 3), "dropped"),
    Case(layers.SelectObject, {}, [(5, 4), (2, 3)], (2, 4), "consumed"),
]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def test_every_public_layer_has_a_case():
    assert {case.cls.__name__ for case in CASES} == set(layers.__all__)


@every_case
def test_config_survives_json(case):
    layer = case.make()
    layer(*case.data())
    randomise(layer)
    text = json.dumps(keras.saving.serialize_keras_object(layer))
    copy = keras.saving.deserialize_keras_object(json.loads(text))
    copy.set_weights(layer.get_weights())
    assert json.dumps(copy.get_config()) == json.dumps(layer.get_config())
    assert set(case.options) <= set(layer.get_config())
    assert_close(copy(*case.data()), to_numpy(layer(*case.data())), 1e-6)


@every_case
def test_symbolic_and_eager_shapes_agree(case):
    layer = case.make()
    assert layer(*map(keras.Input, case.shapes)).shape == (None, *case.output)
    assert tuple(layer(*case.data()).shape) == (BATCH, *case.output)


@every_case
def test_compiled_fit_moves_every_weight(case):
    model = case.model(case.make())
    before = to_numpy([weight.value for weight in model.trainable_weights])
    before = [value.copy() for value in before]
    # XLA on TensorFlow and JAX. torch.compile takes minutes, and Keras leaves it off.
    model.compile("adam", "mse", jit_compile=keras.backend.backend() != "torch")
    targets = normal(BATCH, *case.output, seed=9)
    losses = model.fit(case.data(), targets, epochs=5, shuffle=False, verbose=0).history["loss"]
    assert losses[-1] < losses[0]
    for weight, old in zip(model.trainable_weights, before, strict=True):
        assert not np.array_equal(to_numpy(weight.value), old), weight.path


@every_case
@pytest.mark.parametrize("half", ["float16", "bfloat16"])
def test_mixed_precision(case, half):
    exact, mixed = case.make(), case.make(dtype=f"mixed_{half}")
    expected = to_numpy(exact(*case.data()))
    model = case.model(mixed)
    mixed.set_weights(exact.get_weights())
    output = mixed(*case.data())
    assert model.output.dtype == keras.backend.standardize_dtype(output.dtype) == half
    assert all(weight.dtype == "float32" for weight in mixed.weights)
    assert np.abs(to_numpy(output) - expected).max() < 0.05 * np.abs(expected).max()
    model.compile(keras.optimizers.SGD(1e-4), "mse")
    assert np.isfinite(model.train_on_batch(case.data(), expected))
    assert all(np.isfinite(weight).all() for weight in model.get_weights())


@every_case
def test_masks(case):
    layer = case.make()
    first, *others = case.data()
    real = np.random.default_rng(0).random(first.shape[:-1]) < 0.7

    def with_padding(value):
        padded = np.where(real[..., None], first, np.float32(value))
        masked = keras.layers.Masking(value)(padded)
        # Masking zeroes the padding, which would hide a layer that ignores the mask.
        refilled = keras.ops.convert_to_tensor(padded)
        keras.src.backend.common.set_keras_mask(refilled, mask_of(masked))
        return layer(refilled, *others)

    def mask_of(x):
        return keras.src.backend.common.get_keras_mask(x)

    if case.mask == "dropped":
        with pytest.warns(UserWarning, match="does not support masking"):
            assert mask_of(with_padding(50.0)) is None
        return
    one, other = with_padding(50.0), with_padding(-70.0)
    if case.mask == "kept":
        assert (to_numpy(mask_of(one)) == real).all()
    else:
        assert mask_of(one) is None
        assert_close(one, to_numpy(other), 1e-6)


@pytest.mark.slow
def test_files_open_in_a_fresh_process_on_another_backend(tmp_path):
    expected = []
    for index, case in enumerate(CASES):
        model, fresh = case.model(case.make()), case.model(case.make())
        randomise(model)
        expected.append(to_numpy(model(case.data())))
        assert not np.allclose(expected[-1], to_numpy(fresh(case.data())))
        model.save(tmp_path / f"{index}.keras")
        np.savez(tmp_path / f"{index}.npz", *case.data())
    code = """
        import pathlib, keras, numpy as np, keras_spatial
        for file in pathlib.Path().glob("*.keras"):
            output = keras.saving.load_model(file)(list(np.load(file.with_suffix(".npz")).values()))
            np.save(file.with_suffix(".npy"), keras.ops.convert_to_numpy(output))
    """
    run_python(code, backend=another_backend(), cwd=tmp_path)
    for index, output in enumerate(expected):
        assert_close(np.load(tmp_path / f"{index}.npy"), output)


@pytest.mark.slow
@default_backend_only  # the others export through it
@every_case
def test_it_runs_on_litert(case, tmp_path):
    layer = case.make()
    model = case.model(layer)
    randomise(layer)
    ks.export.to_litert(model, tmp_path / "layer.tflite", sample=case.data())  # which compares

import keras
import numpy as np
import onnxruntime
import pytest
import references
from helpers import BACKEND, assert_close, normal, randomise, slow_but, to_numpy

import keras_spatial as ks
from keras_spatial.layers import CGC
from keras_spatial.layers.normalization import BatchNorm

CASES = {
    "1d": ((9, 3), {"filters": 5, "kernel_size": 4, "padding": "same", "normalization": "layer"}),
    "causal": (
        (7, 4),
        {"filters": 6, "kernel_size": 3, "padding": "causal", "dilation_rate": 2, "groups": 2},
    ),
    "blocks": ((2, 5, 32), {"filters": 6, "kernel_size": 3, "padding": "same", "use_bias": False}),
    "strided": (
        (8, 7, 3),
        {"filters": 2, "kernel_size": (3, 2), "strides": (2, 3), "padding": "same"},
    ),
    "dilated": (
        (7, 6, 2),
        {"filters": 3, "kernel_size": (2, 3), "dilation_rate": (3, 1), "pool_size": 4},
    ),
    "dilated same": (
        (7, 6, 2),
        {"filters": 4, "kernel_size": (3, 2), "dilation_rate": 2, "padding": "same"},
    ),
    "grouped": (
        (5, 6, 6),
        {
            "filters": 9,
            "kernel_size": 3,
            "groups": 3,
            "strides": 2,
            "data_format": "channels_first",
        },
    ),
    "depthwise": ((6, 5, 4), {"filters": 4, "kernel_size": (3, 2), "strides": 2, "groups": 4}),
    "3d": (
        (4, 5, 3, 2),
        {"filters": 3, "kernel_size": (2, 3, 1), "padding": "same", "latent_dim": 2},
    ),
}
every_case = pytest.mark.parametrize("case", CASES)


def stirred(layer, inputs):
    layer.build(inputs.shape)
    randomise(layer, 0.7)
    for index, weight in enumerate(layer.non_trainable_weights):
        weight.assign(0.2 + normal(*weight.shape, seed=index) ** 2)
    return layer


def make(case):
    """A model of any size, its layer, and a batch as the layer takes it and with channels last."""
    shape, options = CASES[case]
    last = inputs = normal(3, *shape)
    free = *[None] * (len(shape) - 1), shape[-1]
    if options.get("data_format"):
        inputs, free = np.moveaxis(last, -1, 1), free[::-1]
    layer = stirred(CGC(**options), inputs)
    return keras.Sequential([keras.Input(free), layer]), layer, inputs, last


@every_case
def test_it_is_the_papers_layer(case):
    model, layer, inputs, last = make(case)
    expected = np.array([references.cgc(layer, sample) for sample in last])
    expected = expected if inputs is last else np.moveaxis(expected, -1, 1)
    assert_close(model.predict_on_batch(inputs), expected, 1e-3)
    assert_close(model.predict_on_batch(inputs[1:2]), expected[1:2], 1e-3)
    if BACKEND == "tensorflow":  # the other backends hand their models to this one
        import tensorflow as tf

        free = tf.function(lambda x: model(x), input_signature=[tf.TensorSpec(model.input_shape)])
        assert_close(free(inputs), expected, 1e-3)


@pytest.mark.parametrize("case", ["1d", "strided", "grouped"])
def test_gradients_match_finite_differences(case, monkeypatch):
    monkeypatch.setattr("keras_spatial.ops.gated_convolution._CHUNK_VALUES", 1)
    monkeypatch.setattr("keras_spatial.ops.torch_gated_convolution._CHUNK_VALUES", 1)
    _, layer, inputs, _ = make(case)
    for norm in layer.norms:
        norm.trainable = False  # so that training and inference are the same function
    front = keras.layers.PReLU(keras.initializers.Constant(0.5))
    model = keras.Sequential([keras.Input(inputs.shape[1:]), front, layer])
    model.compile(keras.optimizers.SGD(1.0), "mse")
    start, targets = model.get_weights(), normal(3, *model.output_shape[1:])
    model.train_on_batch(inputs, targets)
    slopes = [old - new for old, new in zip(start, model.get_weights(), strict=True)]
    assert sum(slope.any() for slope in slopes) == len(model.trainable_weights) == 7

    def loss(index, change):
        model.set_weights([x + change if i == index else x for i, x in enumerate(start)])
        return np.mean((model.predict_on_batch(inputs).astype("float64") - targets) ** 2)

    for index, slope in enumerate(slopes):
        if slope.any():
            step = 1e-3 * slope / np.linalg.norm(slope)
            measured = (loss(index, step) - loss(index, -step)) / 2e-3
            assert measured == pytest.approx(np.linalg.norm(slope), rel=0.03, abs=1e-3)


@pytest.mark.parametrize(
    ("padding", "strides"), [("same", 1), ("valid", 1), ("causal", 1), ("same", 2), ("causal", 3)]
)
def test_masked_padding_changes_nothing(padding, strides):
    sequence = normal(1, 7, 3)
    layer = stirred(CGC(4, 3, strides, padding), sequence)
    padded, mask = np.full((3, 12, 3), np.nan, "float32"), np.zeros((3, 12), bool)
    for row, start in enumerate([0, 5]):  # and a third row that is all padding
        padded[row, start : start + 7], mask[row, start : start + 7] = sequence, True
    inputs = [keras.Input((12, 3)), keras.Input((12,), dtype="bool")]
    model = keras.Model(inputs, layer(inputs[0], mask=inputs[1]))
    outputs, real = (
        model.predict_on_batch([padded, mask]),
        to_numpy(layer.compute_mask(padded, mask)),
    )
    assert np.isfinite(outputs).all() and not real[2].any()
    for row in range(2):
        assert_close(outputs[row][real[row]], references.cgc(layer, sequence[0]), 1e-3)


def test_causal_outputs_see_nothing_later_in_training():
    sequences = normal(2, 9, 3)
    layer, changed = stirred(CGC(4, 3, padding="causal"), sequences), sequences.copy()
    changed[:, 5] += 3
    before, after = (to_numpy(layer(x, training=True)) for x in (sequences, changed))
    assert np.array_equal(before[:, :5], after[:, :5])
    assert not np.allclose(before[:, 8], after[:, 8])  # beyond the kernel: through the gate


@pytest.mark.parametrize(
    "case", slow_but(["strided"], ["causal", "strided", "dilated same", "grouped", "3d"])
)
def test_exports_keep_the_batch_and_the_size_free(case, tmp_path):
    if BACKEND != "tensorflow" and case != "strided":
        pytest.skip("Every backend exports through TensorFlow; one case covers the hand-over.")
    model, _, inputs, _ = make(case)
    session = onnxruntime.InferenceSession(
        ks.export.to_onnx(model, tmp_path / "a.onnx", sample=inputs)
    )
    more = normal(5, *(size or 11 for size in model.input_shape[1:]))
    assert_close(
        session.run(None, {session.get_inputs()[0].name: more})[0],
        model.predict_on_batch(more),
        1e-3,
    )
    if BACKEND == "tensorflow":
        ks.export.to_saved_model(model, tmp_path / "a", sample=inputs)


def test_gates_of_a_nested_layer_and_their_plot(tmp_path):
    inner, layer, inputs, _ = make("blocks")
    model = keras.Sequential([keras.Input(inputs.shape[1:]), keras.layers.Rescaling(2.0), inner])
    (gates,) = ks.models.get_gates(model, inputs).values()
    expected = [references.cgc_gates(layer, 2 * x).T.reshape(layer.kernel.shape) for x in inputs]
    assert_close(gates, expected)
    assert layer.interaction.shape == (16, 3) and layer.encoder.shape == (9, 5)
    assert_close(ks.plots.gates(gates).axes[0].images[0].get_array().data, gates[0].mean((0, 1)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"padding": "causal", "normalization": "batch"}, "needs normalization='layer'"),
        ({"groups": 4}, "`groups` must divide the input's 6"),
        ({"interaction_groups": 3}, "`interaction_groups` must divide"),
        ({"pool_size": (2, 2)}, "1 spatial axes"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        CGC(4, 3, **options).build((1, 5, 6))


@pytest.mark.parametrize("shape", [(4, 3, 5, 6), (3, 5, 6)])
def test_batch_norm_trains_as_keras_does(shape):
    results = []
    for layer in (BatchNorm(), keras.layers.BatchNormalization(momentum=0.9)):
        model = keras.Sequential([keras.Input(shape[1:]), keras.layers.PReLU(), layer])
        randomise(model)
        model.compile(keras.optimizers.SGD(1.0), "mse")
        model.train_on_batch(3 * normal(*shape) + 1, normal(*shape, seed=1))
        results.append([*model.get_weights(), model.predict_on_batch(normal(*shape))])
    for ours, expected in zip(*results, strict=True):
        assert_close(ours, expected)

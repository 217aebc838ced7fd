import keras
import numpy as np
import pytest
import references
from helpers import BACKEND, assert_close, normal, randomise, to_numpy

from keras_spatial.layers import AddCoords, CoordConv, CoordConvTranspose, PlacePatch

CASES = [
    (CoordConv, (9,), {"kernel_size": 3, "padding": "causal", "dilation_rate": 2}),
    (CoordConv, (8,), {"kernel_size": 2, "strides": 3, "padding": "SAME", "use_bias": False}),
    (CoordConv, (1, 6), {"kernel_size": 1, "activation": "relu"}),
    (CoordConv, (7, 10), {"kernel_size": (2, 3), "strides": 2, "padding": "same"}),
    (CoordConv, (7, 6), {"kernel_size": 3, "dilation_rate": (2, 1)}),
    (CoordConv, (3, 5, 4), {"kernel_size": (1, 3, 2), "strides": (1, 2, 1), "padding": "same"}),
    (CoordConvTranspose, (5,), {"kernel_size": 3, "strides": 2}),
    (CoordConvTranspose, (3, 4), {"kernel_size": (4, 3), "strides": 2, "padding": "same"}),
    (CoordConvTranspose, (3, 4), {"kernel_size": 3, "strides": 2, "output_padding": 1}),
    (CoordConvTranspose, (4, 3), {"kernel_size": 2, "dilation_rate": 2, "activation": "tanh"}),
    (CoordConvTranspose, (2, 3, 2), {"kernel_size": 2, "strides": (2, 1, 2), "padding": "same"}),
]


def plain_twin(cls, sizes, options):
    name = f"Conv{len(sizes)}D{'Transpose' if cls is CoordConvTranspose else ''}"
    return getattr(keras.layers, name)(4, **options)


@pytest.mark.parametrize(("cls", "sizes", "options"), CASES)
def test_equals_add_coords_then_a_convolution(cls, sizes, options):
    maps, with_r = normal(2, *sizes, 3), sum(sizes) % 2 == 1
    plain, extended = plain_twin(cls, sizes, options), references.add_coords(maps, with_r)
    plain(extended)
    randomise(plain)
    expected = to_numpy(plain(extended))

    last = cls(4, **options, with_r=with_r)
    model = keras.Sequential([keras.Input((*[None] * len(sizes), 3)), last])
    last.set_weights(plain.get_weights())
    assert_close(model.predict(maps, verbose=0), expected)
    assert last.compute_output_shape(maps.shape) == expected.shape

    first = cls(4, **options, with_r=with_r, data_format="channels_first")
    first.build(np.moveaxis(maps, -1, 1).shape)
    first.set_weights(plain.get_weights())
    assert_close(first(np.moveaxis(maps, -1, 1)), np.moveaxis(expected, -1, 1))


@pytest.mark.parametrize(("cls", "sizes", "options"), CASES[::2])
def test_zero_coordinate_weights_give_exactly_the_plain_convolution(cls, sizes, options):
    maps, plain, layer = normal(2, *sizes, 3), plain_twin(cls, sizes, options), cls(4, **options)
    plain(maps), layer(maps)
    randomise(plain)
    kernel, *bias = plain.get_weights()
    padding = [(0, 0)] * kernel.ndim
    padding[-1 if cls is CoordConvTranspose else -2] = (0, len(sizes))
    layer.set_weights([np.pad(kernel, padding), *bias])
    # On JAX a 1×1 kernel is a matrix product, which adds the same terms in another order.
    rounding = 1e-6 if (BACKEND, options["kernel_size"]) == ("jax", 1) else 0
    assert_close(layer(maps), to_numpy(plain(maps)), rounding)


def test_matches_numpy_at_an_odd_size_with_same_padding():
    maps, layer = normal(1, 5, 6, 2), CoordConv(3, 3, strides=2, padding="same")
    layer(maps)
    randomise(layer)
    kernel, bias = layer.get_weights()
    padded = np.pad(references.add_coords(maps)[0], ((1, 1), (0, 1), (0, 0)))
    expected = [
        [np.tensordot(padded[i : i + 3, j : j + 3], kernel, 3) + bias for j in (0, 2, 4)]
        for i in (0, 2, 4)
    ]
    assert_close(layer(maps)[0], expected)


@pytest.mark.parametrize("size", [1, 3])
def test_training_with_regularisers_and_constraints_equals_concatenating(size):
    options = {
        "activation": "relu",
        "kernel_regularizer": keras.regularizers.L2(0.1),
        "bias_regularizer": keras.regularizers.L1(0.1),
        "activity_regularizer": keras.regularizers.L2(0.01),
        "kernel_constraint": keras.constraints.MaxNorm(0.5, axis=[0, 1, 2]),
        "bias_constraint": "non_neg",
    }
    results = []
    for stack in (
        [CoordConv.from_config(CoordConv(4, size, **options).get_config())],
        [AddCoords(), keras.layers.Conv2D(4, size, **options)],
    ):
        model = keras.Sequential([keras.Input((5, 6, 2)), keras.layers.Dense(2), *stack])
        randomise(model)
        model.compile("sgd", "mse")
        loss = model.train_on_batch(normal(3, 5, 6, 2), normal(3, 6 - size, 7 - size, 4))
        results.append([loss, *model.get_weights()])
    for ours, theirs in zip(*results, strict=True):
        assert_close(np.asarray(ours), theirs)


def test_one_model_takes_many_sizes():
    layer = CoordConv(2, 1, with_r=True)
    model = keras.Sequential([keras.Input((None, None, 1)), layer])
    model.compile("sgd", "mse")
    for maps in (normal(2, 3, 4, 1), normal(1, 6, 2, 1), normal(3, 5, 5, 1)):
        model.train_on_batch(maps, np.tile(maps, 2))
        kernel, bias = layer.get_weights()
        expected = references.add_coords(maps, with_r=True) @ kernel[0, 0] + bias
        assert_close(model.predict(maps, verbose=0), expected)


@pytest.mark.parametrize(
    ("cls", "options", "message"),
    [
        (CoordConv, {"groups": 2}, "groups=2"),
        (CoordConv, {"padding": "causal"}, "one spatial axis"),
        (CoordConv, {"strides": (1, 1, 1)}, "2 spatial axes"),
        (CoordConv, {"strides": 2, "dilation_rate": 2}, "cannot both"),
        (CoordConv, {"output_padding": 1}, "output_padding"),
        (CoordConv, {"lora_rank": 2}, "lora_rank"),
        (CoordConv, {"use_bias": False, "bias_regularizer": "l2"}, "use_bias=True"),
        (CoordConvTranspose, {"padding": "causal"}, "causal"),
        (CoordConvTranspose, {"output_padding": (0, 0, 0)}, "2 spatial axes"),
    ],
)
def test_an_argument_that_cannot_apply_is_refused(cls, options, message):
    with pytest.raises(ValueError, match=message):
        cls(4, 3, **options)(normal(1, 8, 8, 2))


def test_a_patch_lands_on_whole_pixels_and_is_cut_at_the_edge():
    patch = np.tile(np.array([[1, 2, 3], [4, 5, 6]], "float32")[..., None], (2, 1, 1, 1))
    canvas = to_numpy(PlacePatch((4, 5))(patch, np.array([[0.1, -0.4], [-0.6, 1.0]])))[..., 0]
    assert canvas[0].tolist() == [[0] * 5, [1, 2, 3, 0, 0], [4, 5, 6, 0, 0], [0] * 5]
    assert canvas[1].tolist() == [[0, 0, 0, 1, 2], [0, 0, 0, 4, 5], [0] * 5, [0] * 5]

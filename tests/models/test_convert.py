import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only, normal, randomise, to_numpy
from keras import layers

import keras_spatial as ks
from keras_spatial.layers import CoordConv, CoordConvTranspose
from keras_spatial.models import convert

IMAGES = normal(2, 9, 12, 3)


def tangled():
    """Nested models, one layer shared across them, tensor arithmetic and two outputs."""
    shared = layers.Conv2D(3, 3, padding="same", name="shared")
    inner = keras.Sequential(
        [keras.Input((9, 12, 3)), shared, layers.BatchNormalization(name="norm")], name="inner"
    )
    image = keras.Input((9, 12, 3), name="image")
    x = layers.Normalization(mean=[1, 2, 3], variance=[4, 5, 6])(image)
    x = inner(inner(shared(x)) * 2 + image)
    x = layers.Conv2D(6, 1, groups=3, name="grouped")(layers.Lambda(lambda x: x + 1)(x))
    up = layers.Conv2DTranspose(2, 3, 2, name="up")(layers.DepthwiseConv2D(3, name="depthwise")(x))
    line = layers.Conv1D(2, 3, padding="causal", name="line")(keras.ops.mean(x, axis=1))
    model = keras.Model({"image": image}, {"up": up, "line": line})
    randomise(model)
    model({"image": IMAGES}, training=True)  # moves the batch norm's statistics
    return model


def replaced(model):
    return {layer.name for layer in model._flatten_layers() if isinstance(layer, CoordConv)}


def assert_same_outputs(one, other, inputs):
    keras.tree.map_structure(assert_close, one(inputs), to_numpy(other(inputs)))


def test_outputs_and_sharing_are_kept():
    model = tangled()
    converted = convert(model, to="coordconv", with_r=True)
    assert replaced(converted) == {"shared", "up", "line"}
    assert isinstance(converted.get_layer("up"), CoordConvTranspose)
    assert converted.get_layer("shared") is converted.get_layer("inner").get_layer("shared")
    assert converted.count_params() - model.count_params() == 3 * 9 * 3 + 3 * 9 * 2 + 2 * 3 * 2
    assert_same_outputs(converted, model, {"image": IMAGES})


def test_coordinates_learn_and_the_original_is_untouched():
    model = tangled()
    model.get_layer("line").trainable = False
    model.get_layer("inner").get_layer("norm").trainable = False
    before = [weight.copy() for weight in model.get_weights()]
    converted = convert(model)
    assert len(converted.trainable_weights) == len(model.trainable_weights)
    converted.compile("adam", {"up": "mse", "line": "mse"})
    targets = {name: np.zeros(x.shape) for name, x in model({"image": IMAGES}).items()}
    converted.fit({"image": IMAGES}, targets, verbose=0)
    assert converted.get_layer("shared").get_weights()[0][:, :, 3:].all()
    assert not converted.get_layer("line").get_weights()[0][:, 6:].any()
    assert all(map(np.array_equal, before, model.get_weights()))
    assert not replaced(model)


def test_chosen_layers_only():
    model = tangled()
    assert replaced(convert(model, layers=["up"])) == {"up"}
    assert replaced(convert(model, layers=lambda x: x.kernel_size == (3, 3))) == {"shared", "up"}


def test_a_converted_sequential_saves_and_loads(tmp_path):
    model = keras.Sequential([layers.Conv2D(4, 3, activation="relu"), layers.Conv2D(1, 1)])
    model(IMAGES)
    convert(model).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert isinstance(loaded, keras.Sequential)
    assert len(replaced(loaded)) == 2
    assert_same_outputs(loaded, model, IMAGES)


def test_a_converted_zoo_model_keeps_its_labels_and_saves(tmp_path):
    model = ks.zoo.load("rn_sortofclevr")
    convert(model).save(tmp_path / "model.keras")
    loaded = keras.saving.load_model(tmp_path / "model.keras")
    assert loaded.labels == model.labels
    assert_same_outputs(loaded, model, ks.datasets.sort_of_clevr(3)[0])
    with pytest.raises(ValueError, match=r"model\.save"):
        ks.zoo.save(loaded, tmp_path / "folder")


LARGE = [
    pytest.param(x, marks=default_backend_only)
    for x in ("ResNet50", "EfficientNetB0", "ConvNeXtTiny")
]


@pytest.mark.parametrize("name", ["MobileNetV3Small", *LARGE])
@pytest.mark.slow
def test_keras_applications(name):
    model = getattr(keras.applications, name)(
        weights=None, include_top=False, input_shape=(32, 48, 3)
    )
    rng = np.random.default_rng(0)
    for weight in model.weights:  # as training would: no statistic or scale stays at its default
        if len(weight.shape) == 1 and "float" in weight.dtype:
            weight.assign(weight.numpy() + rng.uniform(0.01, 0.1, weight.shape))
    images = rng.uniform(0, 255, (2, 32, 48, 3)).astype("float32")
    # Loading is what makes a `Normalization` layer take up its new weights.
    for layer in model.layers:
        if isinstance(layer, layers.Normalization):
            layer.finalize_state()
    converted = convert(model)
    assert not any(type(x) is layers.Conv2D and x.groups == 1 for x in converted._flatten_layers())
    expected = to_numpy(model(images))
    assert_close(converted(images) / np.abs(expected).max(), expected / np.abs(expected).max())


class Block(layers.Layer):
    def __init__(self, **kwargs):
        super().__init__(**kwargs)
        self.conv = layers.Conv2D(3, 1, name="hidden")

    def build(self, shape):
        self.conv.build(shape)

    def call(self, x):
        return self.conv(x)


class Subclassed(keras.Model):
    def call(self, x):
        return x


class WithoutConfig(layers.Layer):
    def __init__(self, function):
        super().__init__(name="odd")
        self.function = function

    def call(self, x):
        return x

    def get_config(self):
        return {}


def sequential(*stack):
    return keras.Sequential([keras.Input((9, 12, 3)), *stack])


@pytest.mark.parametrize(
    ("make", "options", "message"),
    [
        (Subclassed, {}, "subclassed model"),
        (lambda: keras.Sequential([layers.Conv2D(1, 1)]), {}, "that is built"),
        (lambda: sequential(layers.Dense(1)), {}, "no plain convolution"),
        (lambda: sequential(Block(name="block")), {}, "'hidden' is inside 'block'"),
        (lambda: sequential(layers.Conv2D(1, 1), WithoutConfig(print)), {}, "'odd' cannot be"),
        (lambda: ks.models.coordconv_gan(coordinates=False), {}, "two networks"),
        (tangled, {"to": "coord"}, "to='coord'"),
        (tangled, {"layers": ["shard"]}, "Did you mean 'shared'"),
        (tangled, {"layers": ["grouped"]}, "it is grouped"),
        (tangled, {"layers": ["depthwise"]}, "it is a DepthwiseConv2D"),
    ],
)
def test_says_why_it_cannot(make, options, message):
    with pytest.raises(ValueError, match=message):
        convert(make(), **options)


def test_a_custom_block_is_copied_when_it_is_not_chosen():
    model = sequential(Block(), layers.Conv2D(2, 3, name="last"))
    assert_same_outputs(convert(model, layers=["last"]), model, IMAGES)


def test_gates_change_nothing_at_first_and_then_learn():
    model = tangled()
    converted = convert(model, to="cgc")
    gated = [layer for layer in converted._flatten_layers() if isinstance(layer, ks.layers.CGC)]
    assert {layer.name for layer in gated} == {"shared", "line"}
    assert_same_outputs(converted, model, {"image": IMAGES})
    assert all((x == 0.5).all() for x in ks.models.get_gates(converted, {"image": IMAGES}).values())
    encoders = [layer.encoder.numpy().copy() for layer in gated]
    converted.compile(keras.optimizers.Adam(0.05), {"up": "mse", "line": "mse"})
    targets = {name: np.zeros(x.shape) for name, x in model({"image": IMAGES}).items()}
    converted.fit({"image": IMAGES}, targets, epochs=2, verbose=0)
    for gates in ks.models.get_gates(converted, {"image": IMAGES}).values():
        assert np.abs(gates[0] - gates[1]).max() > 1e-3
    assert not any(
        np.array_equal(x.encoder.numpy(), old) for x, old in zip(gated, encoders, strict=True)
    )


def test_gates_ignore_a_mask_as_the_convolution_did():
    stack = [layers.Embedding(5, 4, mask_zero=True), layers.Conv1D(3, 3, padding="same")]
    model = keras.Sequential(
        [keras.Input((6,), dtype="int32"), *stack, layers.GlobalAveragePooling1D()]
    )
    assert_same_outputs(convert(model, to="cgc"), model, np.array([[1, 2, 3, 0, 0, 0]], "int32"))

"""What every model promises about its data: no wrong result in silence, and no change in vain."""

import keras
import numpy as np
import pytest
from helpers import BACKEND, assert_close, default_backend_only
from PIL import Image

import keras_spatial as ks

RNG = np.random.default_rng(0)
IMAGES = RNG.integers(256, size=(6, 8, 8, 3), dtype="uint8")


def classifier(**classes):
    trunk = keras.Sequential([keras.Input((None, None, 3)), keras.layers.Conv2D(4, 1)])
    trunk.set_weights([x / 100 for x in trunk.get_weights()])
    return ks.models.cgc_resnet(**classes or {"labels": ["a", "b", "c"]}, backbone=trunk)


def folders(root, names):
    for index in range(4 * len(names)):
        (folder := root / names[index % len(names)]).mkdir(exist_ok=True)
        Image.new("RGB", (8, 8), (20 * index, 90, 200 - 9 * index)).save(folder / f"{index}.png")
    return ks.datasets.read_images(root, 8, batch_size=5)


def test_a_reader_is_predicted_in_the_order_of_its_files(tmp_path):
    data, model = folders(tmp_path, "abc"), classifier()
    images = np.array([ks.datasets.read_image(file) for file in data.files])
    assert_close(model.predict(data, verbose=0), model.predict(images, verbose=0), 1e-6)
    assert_close(ks.models.embed(model.backbone, data), ks.models.embed(model.backbone, images))


def test_digits_are_names_unless_only_a_count_was_given(tmp_path):
    data = folders(tmp_path, "123")
    for call in ("fit", "evaluate"):
        with pytest.raises(ValueError, match=r"\['3'\], which are not among"):
            getattr(classifier(labels=["0", "1", "2"]), call)(data)

    ks.zoo.save(classifier(num_classes=3), tmp_path / ".unnamed")
    model = ks.zoo.load(tmp_path / ".unnamed")
    model.fit(data, verbose=0)
    assert model.labels == ["1", "2", "3"] and model.blueprint.is_named


@pytest.mark.parametrize("labels", [["no", "yes"], ["CIRCLE", "new", " square"]])
def test_a_known_class_keeps_its_weights(labels):
    inputs, _ = ks.datasets.sort_of_clevr(4, seed=5)
    source, model = ks.zoo.load("rn_sortofclevr"), ks.zoo.load("rn_sortofclevr", labels=labels)
    first, last = (source.labels.index(labels[i].strip().lower()) for i in (0, -1))
    before, after = (np.log(x.predict(inputs, verbose=0)) for x in (source, model))
    assert_close(after[:, 0] - after[:, -1], before[:, first] - before[:, last], 1e-3)


@default_backend_only
def test_a_detectors_classes_keep_their_scores_and_boxes():
    images, _ = ks.datasets.scattered_mnist(2, "test", min_digits=4)
    backwards = ks.zoo.load("faster_rcnn_mnist", labels=list("9876543210"))
    found, expected = (x.predict(images) for x in (backwards, ks.zoo.load("faster_rcnn_mnist")))
    assert_close(found["boxes"], expected["boxes"], 1e-3)
    assert (found["labels"] + expected["labels"] == 9)[found["labels"] >= 0].all()


@pytest.mark.parametrize(
    ("images", "message"),
    [
        (IMAGES / 127.5 - 1, "from -1 to 1"),
        ((IMAGES / 255 - 0.13) / 0.31, "from -0.4194 to 2.806"),
        (IMAGES - 120.0, "from -120 to 135"),
        (IMAGES * np.uint16(257), "0-255"),
        (np.where(IMAGES == 7, np.nan, IMAGES), "NaN"),
    ],
)
def test_pixels_in_another_range_are_refused(images, message):
    model = classifier()
    with pytest.raises(ValueError, match=message):
        model.predict(images)
    with pytest.raises(ValueError, match=message):
        model.fit(IMAGES, np.zeros(6), validation_data=(images, np.zeros(6)))


def test_a_nearly_black_integer_image_is_not_brightened():
    noise = RNG.integers(2, size=(2, 32, 32, 3), dtype="uint8")
    assert_close(ks.layers.ScalePixels()(noise), noise)
    model = ks.zoo.load("faster_rcnn_mnist")
    assert model.predict(noise, verbose=0)["confidence"].max() < 0.5

    nested = ks.models.jigsaw_pretrainer(width=1, normalize=False).classifier(["a", "b"])
    pooled = ks.models.base.SpatialModel(nested.input, nested.get_layer("pool").output)
    dark, lit = (pooled.predict(x, verbose=0) for x in (0 * noise, 255 * noise))
    assert abs(pooled.predict(noise, verbose=0) - dark).max() < abs(lit - dark).max() / 20


class Batches(keras.utils.PyDataset):
    num_batches = 3

    def __init__(self, classes):
        super().__init__()
        self.classes = classes

    def __getitem__(self, index):
        return IMAGES[2 * index :][:2], self.classes[2 * index :][:2]


def tf_data(classes):
    import tensorflow as tf

    return (tf.data.Dataset.from_tensor_slices((IMAGES, classes)).batch(2),)


def data_loader(classes):
    import torch

    return (torch.utils.data.DataLoader(list(zip(IMAGES, classes, strict=True)), batch_size=2),)


FORMS = {
    "arrays": lambda classes: (IMAGES, classes),
    "list": lambda classes: (IMAGES, classes.tolist()),
    "tensors": lambda classes: map(keras.ops.convert_to_tensor, (IMAGES, classes)),
    "PyDataset": lambda classes: (Batches(classes),),
    "tf.data": tf_data,
    "DataLoader": data_loader,
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    ("classes", "message"),
    [(np.array([1, 1, 2, 2, 2, 3]), "Received: 3"), (np.eye(6, 3), "one-hot")],
)
def test_wrong_classes_are_refused_in_any_form_before_the_model_changes(form, classes, message):
    model = classifier()
    before = model.blueprint, model.get_weights()
    for call in (model.fit, model.evaluate):
        with pytest.raises(ValueError, match=message):
            call(*FORMS[form](classes))
    assert model.blueprint == before[0]
    assert all(map(np.array_equal, model.get_weights(), before[1]))


def test_a_generator_is_checked_as_it_goes_and_its_steps_are_undone():
    model = classifier()
    before = model.get_weights()
    batches = ((IMAGES, np.full(6, index // 3)) for index in range(12))
    with pytest.raises(Exception if BACKEND == "tensorflow" else ValueError, match="Received: 3"):
        model.fit(batches, shuffle=False, verbose=0)
    assert all(map(np.array_equal, model.get_weights(), before))
    assert model.image_size == (32, 32) and model.optimizer.iterations.numpy() == 0


@pytest.mark.parametrize("whole_epochs", [0, 1])
def test_a_failed_fit_changes_nothing_until_an_epoch_is_whole(tmp_path, whole_epochs):
    data, model = folders(tmp_path, "abc"), classifier(num_classes=3)
    before = model.get_weights()
    fail = keras.callbacks.LambdaCallback(on_epoch_end=lambda n, _: 1 / (whole_epochs - n))
    with pytest.raises(ZeroDivisionError):
        model.fit(data, epochs=2, callbacks=[fail], verbose=0)
    expected = [(["0", "1", "2"], (32, 32), True), (["a", "b", "c"], (8, 8), False)][whole_epochs]
    is_same = all(map(np.array_equal, model.get_weights(), before))
    assert (model.labels, model.image_size, is_same) == expected


@default_backend_only
@pytest.mark.parametrize(
    ("box", "message"), [([30, 30, 9, 9], "x1 < x2"), ([0.1, 0.1, 0.5, 0.5], "in pixels")]
)
def test_boxes_in_another_format_are_not_scored(box, message):
    model, images = ks.zoo.load("faster_rcnn_mnist"), np.zeros((1, 64, 64, 3), "uint8")
    targets = {"boxes": np.array([[box]]), "labels": np.array([[0]])}
    with pytest.raises(ValueError, match=message):
        ks.callbacks.score_detector(model, (images, targets))
    with pytest.raises(ValueError, match=message):
        ks.datasets.score_detections(targets, {**targets, "confidence": np.ones((1, 1))})

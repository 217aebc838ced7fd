"""A model predicts on files as it does on the arrays that training reads from them."""

from pathlib import Path

import keras
import numpy as np
import own_data
import pytest
from helpers import assert_close, randomise
from own_data import CASES

import keras_spatial as ks

NO_IMAGES_IN = {"coordconv_classifier", "coordconv_gan", "coordconv_renderer", "relation_text_qa"}
CROPPED = ["cgc_resnet", "classifier", "coordconv_vae", "jigsaw_pretrainer"]


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def build(name, **more):
    model = getattr(ks.models, name)(**CASES[name].arguments, **more)
    randomise(model)
    return model


def test_every_image_model_is_covered():
    assert CASES.keys() - NO_IMAGES_IN == {
        *CROPPED,
        *("coordconv_regressor", "faster_rcnn", "relation_vqa"),
    }


def assert_files_give(expected, model, folder, files):
    """Outputs that differ from file to file, or a wrong order or preparation might not show."""
    assert np.ptp(expected, axis=0).max() > 1e-3
    assert_close(model.predict(folder, verbose=0), expected, 1e-5)
    assert_close(model.predict(files[::-1], batch_size=5, verbose=0), expected[::-1], 1e-4)
    assert_close(model.predict(str(files[3]), verbose=0), expected[3:4], 1e-4)


@pytest.mark.parametrize("name", CROPPED)
def test_photos_are_cropped_as_read_images_crops_them(name):
    model = build(name, **{"num_classes": 3} if name in ("cgc_resnet", "classifier") else {})
    data = ks.datasets.read_images(own_data.photos(), model.image_size)
    assert_files_give(model.predict(np.array(data.images), verbose=0), model, "data", data.files)


def test_a_model_of_any_size_takes_files_at_another():
    model = ks.models.cgc_resnet(num_classes=3, depth=8, width=2, gated=False)
    images = np.array(ks.datasets.read_images(own_data.photos(), (8, 12)).images)
    expected = model.predict(images, verbose=0)
    assert_close(model.predict("data", image_size=(8, 12), verbose=0), expected, 1e-6)
    middles = model.predict(images[:, :, 2:10], verbose=0)
    assert_close(model.predict(images, image_size=8, verbose=0), middles, 1e-6)


def test_maps_of_one_lit_pixel():
    model = ks.zoo.load("coordconv_regressor")
    expected = model.predict(np.load(own_data.positions())["onehot"], verbose=0)
    assert_files_give(expected, model, "maps", sorted(Path("maps").iterdir()))


def test_a_detectors_files_are_letterboxed_as_read_boxes_does():
    model = ks.zoo.load("faster_rcnn_mnist", min_confidence=0.0, max_detections=3)
    data = ks.datasets.read_boxes(own_data.boxes(), (32, 64), batch_size=12, shuffle=False)
    model.image_size = 32, 64  # the files' own shape, at four fifths of their size
    expected = model.predict(data[0][0], verbose=0)
    assert expected["num_detections"].all()
    expected["boxes"] = np.where(expected["boxes"] < 0, -1, expected["boxes"] * 5 / 4)
    for files in ("data", data.files):
        found = model.predict(files, verbose=0)
        keras.tree.map_structure(lambda x, y: assert_close(x, y, 1e-3), found, expected)


def test_a_questions_image_is_padded_as_read_vqa_pads_it():
    data = ks.datasets.read_vqa(own_data.questions(), own_data.SIDE, shuffle=False)
    model = build("relation_vqa", vocabulary=data.vocabulary, labels=data.labels)
    question = model.encode(["How bright?"] * own_data.COUNT)
    expected = model.predict({"image": data[0][0]["image"], "question": question}, verbose=0)
    assert np.ptp(expected, axis=0).max() > 1e-3
    for files in ("data", data.files):
        found = model.predict({"image": files, "question": question}, verbose=0)
        assert_close(found, expected, 1e-5)

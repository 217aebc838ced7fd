"""A photo at its own size gives one result: as a file, as an array, and through every export."""

import json
import re
import zipfile
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
from ai_edge_litert.interpreter import Interpreter
from helpers import assert_close, default_backend_only, run_python, unpacked
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.boxes.letterbox import letterbox
from keras_spatial.export.preparation import FitImages


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("fitting", ["crop", "pad", "letterbox"])
def test_the_layer_fits_an_image_as_the_readers_do(fitting, seed):
    rng = np.random.default_rng(seed)
    size, own = (tuple(rng.integers(8, most, 2).tolist()) for most in (40, 130))
    coarse = Image.fromarray(rng.integers(30, 226, (6, 6, 3), dtype="uint8"))
    photo = np.asarray(coarse.resize(own, Image.Resampling.NEAREST))
    if fitting == "letterbox":
        expected = letterbox(photo, size)[0]
    else:
        expected = ks.datasets.read_image(photo, size, crop=fitting == "crop")
    fitted = keras.ops.convert_to_numpy(FitImages(size, fitting)(photo[None].astype("float32")))
    assert abs(fitted[0] - expected).max() < 1.1 and abs(fitted[0] - expected).mean() < 0.05


def exports(model, folder):
    """Each format as a function of named inputs."""
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model, folder / "mine.onnx"))
    names = [output.name for output in session.get_outputs()]
    saved = tf.saved_model.load(ks.export.to_saved_model(model, folder / "mine"))
    lite = Interpreter(str(ks.export.to_litert(model, folder / "mine.tflite")))
    return [
        lambda **feed: dict(zip(names, session.run(names, feed), strict=True)),
        lambda **feed: {
            k: x.numpy() for k, x in saved.signatures["serving_default"](**feed).items()
        },
        lite.get_signature_runner(),
    ]


@pytest.mark.slow
@default_backend_only
def test_a_detector_that_learned_from_files_finds_boxes_in_a_photos_own_pixels(tmp_path):
    model = ks.zoo.load("faster_rcnn_mnist")
    model.blueprint = replace(model.blueprint, fits_images=True)
    images, targets = ks.datasets.scattered_mnist(40, "test", image_size=(44, 64), min_digits=3)
    photos = np.array([Image.fromarray(x).resize((448, 308)) for x in images])
    files = [tmp_path / f"{index:02}.png" for index in range(len(photos))]
    for photo, file in zip(photos, files, strict=True):
        Image.fromarray(photo).save(file)

    found = [model.predict(x, verbose=0) for x in (files, photos, list(photos / 255))]
    found += [run(image=photos.astype("float32")) for run in exports(model, tmp_path)]

    truth = {**targets, "boxes": 7 * targets["boxes"]}
    scores = [ks.datasets.score_detections(truth, x)["map"] for x in found]
    assert min(scores) > 0.7 and np.ptp(scores) < 0.01
    expected = {"task": "object-detection", "labels": model.labels, "image_size": [64, 64]}
    expected |= {"fitting": "letterbox", "min_confidence": 0.5}
    stored = onnxruntime.InferenceSession(tmp_path / "mine.onnx").get_modelmeta()
    assert {k: json.loads(x) for k, x in stored.custom_metadata_map.items()} == expected
    assert json.loads(zipfile.ZipFile(tmp_path / "mine.tflite").read("metadata.json")) == expected
    assert json.loads((tmp_path / "mine/assets.extra/metadata.json").read_bytes()) == expected

    page = (Path(__file__).parents[2] / "docs" / "export.md").read_text(encoding="utf-8")
    Image.fromarray(photos[0]).save(tmp_path / "photo.jpg", quality=95)
    without = "import sys; sys.modules.update(keras_spatial=None, keras=None, tensorflow=None)\n"
    printed = run_python(without + re.search(r"```py\n(.*?)```", page, re.S)[1], cwd=tmp_path)
    assert sorted(re.findall(r"\('(\d)'", printed)) == sorted(
        str(label) for label in targets["labels"][0] if label >= 0
    )


@pytest.mark.slow
@default_backend_only
def test_a_classifier_gives_a_photo_the_same_probabilities_every_way(tmp_path):
    model = ks.zoo.load("cgc_resnet_cifar10")
    files = sorted(unpacked("imagenette_sample", tmp_path).glob("*/*"))[::30]
    photos = np.array([ks.datasets.read_image(file)[:150] for file in files])
    files = [tmp_path / f"{index}.png" for index in range(len(photos))]
    for photo, file in zip(photos, files, strict=True):
        Image.fromarray(photo).save(file)

    expected = model.predict(files, verbose=0)
    assert_close(model.predict(photos, verbose=0), expected, 1e-6)
    for run in exports(model, tmp_path):
        assert abs(run(image=photos.astype("float32"))["probabilities"] - expected).max() < 0.005


def test_a_question_about_a_larger_scene_gets_the_same_answer():
    model, (inputs, answers) = ks.zoo.load("rn_sortofclevr"), ks.datasets.sort_of_clevr(8, seed=4)
    larger = inputs["image"].repeat(3, axis=1).repeat(3, axis=2)
    assert (model.predict({**inputs, "image": larger}, verbose=0).argmax(-1) == answers).all()


def test_a_model_fits_images_once_it_has_learned_from_files_and_is_saved_so(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        Image.effect_noise((30, 20), 60).save(tmp_path / name / "0.png")
    model = ks.models.cgc_resnet(labels=["a", "b"], depth=8, width=1, gated=False)
    data = ks.datasets.read_images(tmp_path, 8)
    model.fit(data, verbose=0)
    ks.zoo.save(model, tmp_path / ".zoo")
    model.save(tmp_path / "a.keras")

    photo = ks.datasets.read_image(data.files[0])[None]
    for copy in (ks.zoo.load(tmp_path / ".zoo"), keras.saving.load_model(tmp_path / "a.keras")):
        assert_close(copy.predict(photo, verbose=0), model.predict(data, verbose=0)[:1], 1e-6)
    model.fit(data.images, data.classes, verbose=0)
    assert not model.fits_images and not ks.zoo.load("faster_rcnn_mnist").fits_images


@pytest.mark.slow
def test_the_shell_writes_litert_at_a_fixed_size_from_every_backend(shell):
    shell("export", "rn_sortofclevr", "rn.tflite", "--image-size", "200x100")
    inputs = Interpreter("rn.tflite").get_signature_runner().get_input_details()
    assert inputs["image"]["shape_signature"].tolist() == [-1, 100, 200, 3]


@default_backend_only
def test_a_relation_network_with_a_mask_runs_on_litert_with_any_number_of_objects(tmp_path):
    objects = keras.Input((None, 4), name="objects")
    relate = ks.layers.RelationNetwork((8,), (2,), self_pairs=False, pooling="both", name="sum")
    model = keras.Model(objects, relate(keras.layers.Masking()(objects)))
    run = Interpreter(str(ks.export.to_litert(model, tmp_path / "a.tflite"))).get_signature_runner()
    values = np.random.default_rng(0).normal(size=(2, 11, 4)).astype("float32")
    padded = np.pad(values, [(0, 0), (0, 3), (0, 0)])
    assert_close(run(objects=padded)["sum"], model.predict(values, verbose=0), 1e-3)

"""The best weights, the options, the scores in detail, and what the record says of the data."""

import csv
from pathlib import Path

import keras
import numpy as np
import pytest
from box_files import picture, voc, write
from helpers import assert_close, default_backend_only
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.boxes.scores import DetectionScores

COLOURS = {"red": (200, 0, 0), "blue": (0, 0, 200)}


@pytest.fixture(autouse=True)
def colours(tmp_path, monkeypatch):
    """Red and blue images. Those in val are in the wrong folder, as is one in test."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    for split, folder, colour, count in [
        *(("train", name, name, 6) for name in COLOURS),
        *(("val", "red", "blue", 2), ("val", "blue", "red", 2)),
        *(("test", "red", "red", 3), ("test", "red", "blue", 1), ("test", "blue", "blue", 2)),
    ]:
        Path("data", split, folder).mkdir(parents=True, exist_ok=True)
        for index in range(count):
            pixels = (COLOURS[colour] + rng.integers(50, size=(8, 8, 3))).astype("uint8")
            Image.fromarray(pixels).save(f"data/{split}/{folder}/{colour}{index}.png")


def tiny():
    scale, mix = keras.layers.Rescaling(1 / 255), keras.layers.Conv2D(4, 1)
    trunk = keras.Sequential([keras.Input((None, None, 3)), scale, mix])
    return ks.models.cgc_resnet(labels=["blue", "red"], backbone=trunk, image_size=8)


def history(folder):
    with Path(folder, "history.csv").open() as file:
        return [{name: float(x) for name, x in row.items()} for row in csv.DictReader(file)]


@pytest.mark.parametrize("interrupted", [False, True])
def test_the_best_weights_are_kept_and_a_run_that_worsens_ends(interrupted):
    start, options = tiny(), {"steps": 200, "batch_size": 4, "learning_rate": 0.05}
    if interrupted:
        stop = keras.callbacks.LambdaCallback(on_epoch_end=lambda epoch, _: 1 / (epoch - 2))
        with pytest.raises(ZeroDivisionError):
            ks.train(start, "data", "run", callbacks=[stop], **options)
    model = ks.train(start, "data", "run", **options)

    losses, record = [row["val_loss"] for row in history("run")], ks.zoo.info("run")
    assert len(losses) == 5 and losses[0] == min(losses) < losses[-1] / 2
    assert record.metrics["val_loss"] == pytest.approx(losses[0])
    validation = ks.datasets.read_images("data", 8, split="val")
    assert model.evaluate(validation, verbose=0)[0] == pytest.approx(losses[0], rel=1e-4)
    card = Path("run/README.md").read_text()
    assert "on 4 validation examples" in card and "12 training examples" in card


@pytest.mark.parametrize("freeze", [False, True])
def test_a_backbone_can_be_frozen(freeze):
    start = tiny()
    model = ks.train(start, "data", "run", steps=4, freeze=freeze, flip=True)
    assert np.array_equal(*(x.backbone.get_weights()[0] for x in (start, model))) == freeze


def test_read_images_augments_what_it_trains_on_and_not_what_it_predicts():
    pixels = np.zeros((32, 32, 3), "uint8")
    pixels[12:20, 6:14] = 255
    Path("one").mkdir()
    Image.fromarray(pixels).save("one/a.png")
    data = ks.datasets.read_images("one", 32, flip=True, scale=(0.9, 1.3))
    lit = data.batch(np.zeros(200, int), np.random.default_rng(0))[..., 0] / 255

    assert 0.4 < (lit[:, :, :16].sum((1, 2)) > lit[:, :, 16:].sum((1, 2))).mean() < 0.6
    assert np.sqrt(np.percentile(lit.sum((1, 2)), [0, 100])) / 8 == pytest.approx([0.9, 1.3], 0.03)
    assert np.array_equal(data.inputs_of(data.rows)[0], pixels)


@default_backend_only
def test_a_classifier_is_scored_by_class_with_its_mistakes(shell):
    model = tiny()
    model.backbone.set_weights([np.eye(3, 4)[None, None], np.zeros(4)])
    model.get_layer("head").set_weights([np.array([[0, 9], [0, 0], [9, 0], [0, 0]]), np.zeros(2)])
    scores = ks.evaluate(model, "data")

    assert (scores, scores.count) == ({"accuracy": 5 / 6}, 6)
    assert scores.by_class["red"] == {"accuracy": 0.75, "count": 4}
    assert scores.plot().axes[0].images[0].get_array().tolist() == [[1, 0], [0.25, 0.75]]
    assert [ax.get_title() for ax in scores.plot_mistakes().axes] == ["red, not blue (100%)"]
    assert ks.evaluate(model, "data", split="train").plot_mistakes is None

    ks.zoo.save(model, "saved")
    options = "--data data --split val --out matrix.png --mistakes worst.png"
    assert shell("evaluate", "saved", *options.split()).endswith("accuracy  0.0000\n")
    assert Path("matrix.png").exists() and Path("worst.png").exists()


def test_boxes_are_scored_by_class_and_by_image():
    box, far = [0, 0, 10, 10], [20, 20, 30, 30]
    targets = {"boxes": np.array([[box, far]] * 2), "labels": np.array([[0, 2], [0, -1]])}
    found = {
        **targets,
        "labels": np.array([[0, 2], [2, -1]]),
        "confidence": np.array([[0.6, 0.7], [0.9, -1]]),
    }
    scores = DetectionScores(targets, found)
    assert (scores.misses.tolist(), scores.false_alarms.tolist()) == ([0, 1], [0, 1])
    by_class = scores.by_class()
    assert {index: x["count"] for index, x in by_class.items()} == {0: 2, 2: 1}
    # Half of one class is found, and the other's box ranks behind a false alarm.
    assert_close(np.array([x["map50"] for x in by_class.values()]), [51 / 101, 0.5])


@default_backend_only
def test_a_detector_draws_its_curves_and_its_worst_images():
    picture(Path("boxes/a.png"))
    write(Path("boxes/a.xml"), voc(("7", (8, 8, 30, 30))))
    scores = ks.evaluate("faster_rcnn_mnist", "boxes")
    assert scores.by_class == {"7": {"map": 0, "map50": 0, "map75": 0, "count": 1}}
    assert len(scores.plot().axes[0].lines) == 1
    assert scores.plot_mistakes().axes[0].get_title() == "a.png: 1 missed, 0 false"


@default_backend_only
def test_a_model_made_from_other_weights_carries_their_terms():
    def terms(model, **credit):
        return ks.zoo.save(model, "saved", data=ks.zoo.DataCredit(**credit)).data.terms

    ks.zoo.load("jigsaw_imagenette").save("jigsaw.keras")
    pretrained = keras.saving.load_model("jigsaw.keras")
    detector = ks.models.faster_rcnn(num_classes=1, backbone=pretrained.backbone, width=4)
    for model in (detector, pretrained.classifier(["blue", "red"])):
        assert terms(model, terms="MIT").startswith("MIT. ")
        assert "non-commercial" in ks.zoo.info("saved").data.terms

    ks.train("saved", "data", "run", steps=1, image_size=16)
    inherited = ks.zoo.info("run").data.all_terms()
    assert inherited == ["MIT", ks.zoo.info("jigsaw_imagenette").data.terms]
    assert terms(ks.zoo.load("saved", pretrained=False)) == "Not stated"

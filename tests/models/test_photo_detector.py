import keras
import numpy as np
import pytest
from box_files import picture, voc, write
from helpers import assert_close, default_backend_only, to_numpy, unpacked

import keras_spatial as ks
from keras_spatial.backbones.pretrained import FOLDER_VARIABLE
from keras_spatial.models.detection import losses
from keras_spatial.models.detection.photo_stages import Quarters
from keras_spatial.models.detection.resemblance import Resemblance
from keras_spatial.ops.boxes import iou
from keras_spatial.ops.nms import vote
from keras_spatial_zoo.catalogue import CATALOGUE

NAME = "faster_rcnn_voc"


def floats(values):
    return keras.ops.array(values, "float32")


def bars(folder, count=8):
    """In images of another shape than the frame's, so that boxes have a way back to go."""
    for index in range(count):
        box = (6 * index, 20, 6 * index + 90, 60 + 4 * index)
        picture(folder / f"{index}.png", box, size=(160, 100))
        write(folder / f"{index}.xml", voc(("bar", box), size=(160, 100)))
    return folder


def test_each_cell_fills_its_own_four_quarters():
    cells = floats(np.arange(8).reshape(1, 1, 2, 4))
    assert to_numpy(Quarters()(cells))[0, ..., 0].tolist() == [[0, 1, 4, 5], [2, 3, 6, 7]]


def test_only_near_boxes_of_the_same_class_vote():
    boxes = floats([[[0, 0, 10, 10], [0, 0, 10, 14], [0, 0, 12, 10], [0, 0, 30, 30]]])
    classes = keras.ops.array([[0, 0, 1, 0]])
    voted = vote(boxes[:, :1], classes[:, :1], boxes, classes, floats([[3, 1, 9, 9]]))
    assert_close(voted, [[[0, 0, 10, 11]]])


def test_jittered_boxes_lie_near_real_ones_only():
    boxes = floats([[[-1] * 4, [10, 10, 50, 90]], [[-1] * 4] * 2])
    truth = losses.Truth.of({"boxes": boxes, "labels": keras.ops.array([[-1, 0], [-1, -1]])})
    near, valid = losses.jittered(truth, 50, keras.random.SeedGenerator(0))
    assert to_numpy(valid).tolist() == [[True] * 50, [False] * 50]
    overlaps = to_numpy(iou(near, boxes))[0, :, 1]
    assert 0.3 < overlaps.min() < overlaps.max() < 1


def test_resemblance_doubts_only_what_is_far_from_a_distinct_class():
    layer, regions = Resemblance(3), floats([[[4, 0], [2, 3], [0, 3], [-4, 0]]])
    assert_close(layer(regions), np.ones((1, 4, 3)))
    layer.observe(floats([[[3, 0], [5, 0], [0.1, 0], [9, 9]]]), keras.ops.array([[0, 0, 1, -1]]))
    assert_close(layer.means.value, [[4, 0.1, 0], [0, 0, 0]])
    trust = to_numpy(layer(regions))[0]
    assert_close(trust[:, 0], [1, 1, 0, 0])
    assert_close(trust[:3, 1:], np.ones((3, 2)))  # one is like any object, and one was never seen


def test_views_keep_their_boxes_on_the_object(tmp_path):
    data = ks.datasets.read_boxes(bars(tmp_path, 1), (56, 56), flip=True, scale=(0.7, 0.9))
    views = [data.view(0, view) for view in range(3)]
    for images, targets in views:
        rows, columns = np.nonzero(images[0, ..., 0] > 127)
        seen = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        assert np.abs(targets["boxes"][0, 0] - seen).max() < 1
    assert [x["boxes"][0, 0, 2] > 40 for _, x in views[:2]] == [
        False,
        True,
    ]  # the second is mirrored


@pytest.mark.slow
@pytest.mark.parametrize(
    "backbone", [pytest.param("resnet18", marks=default_backend_only), "dinov2_small"]
)
def test_it_learns_from_a_cache_what_holds_on_files(backbone, tmp_path):
    data = ks.datasets.read_boxes(bars(tmp_path / "data"), (60, 75), batch_size=4)
    options = {"width": 32, "head_units": [64], "num_proposals": 24}
    model = ks.models.faster_rcnn(labels=data.labels, backbone=backbone, **options)
    model.compile_default(ks.training.warmup_cosine(3e-3, 120, 10))
    cached = model.cached(data)
    watch = ks.callbacks.MeanAveragePrecision(cached, every=100)

    history = model.fit(cached, epochs=60, callbacks=[watch], verbose=0).history

    assert model.image_size == (60, 75) and history["val_map50"][0] > 0.9
    from_files, from_cache = (model.predict(x, verbose=0) for x in (data.files, cached))
    assert np.abs(from_files["boxes"] - from_cache["boxes"])[:, 0].max() < 2
    assert np.isfinite(model.fit(data, verbose=0).history["loss"]).all()
    model.save(tmp_path / "model.keras")
    copy = keras.saving.load_model(tmp_path / "model.keras")
    assert_close(*(x.predict(cached, verbose=0)["confidence"] for x in (copy, model)))


@pytest.mark.slow
@default_backend_only
def test_tuned_on_one_class_it_is_saved_whole_and_leaves_other_things_alone(
    shell, tmp_path, monkeypatch
):
    others = sorted(unpacked("voc_sample", tmp_path).glob("JPEGImages/*"))[:10]
    bars(tmp_path / "data", 10)
    options = "--steps", 60, "--batch-size", 4, "--image-size", "140x84"
    shell("train", NAME, "--data", "data", *options, "--out", "run")
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "nowhere"))
    with pytest.raises(FileNotFoundError, match="has no weights for 'dinov2_small'"):
        ks.zoo.load(NAME)
    assert (CATALOGUE / NAME / "model.weights.h5").stat().st_size < 9e6

    model = ks.zoo.load("run")
    assert model.labels == ["bar"] and ks.evaluate(model, "data")["map50"] > 0.9

    def marked():
        return sum(bool(x["boxes"]) for x in ks.predict(model, others))

    checked, means = marked(), model.get_layer("head_resemblance").means
    means.assign(0 * means)
    assert checked <= 1 and marked() >= 3


@pytest.mark.slow
@default_backend_only
def test_the_shipped_model_finds_what_it_was_trained_on(tmp_path):
    assert ks.evaluate(NAME, unpacked("voc_sample", tmp_path))["map50"] > 0.8
    assert ks.demo(NAME)[0]["labels"] == ["person"]


def test_a_known_class_keeps_what_it_looks_like():
    model = ks.zoo.load(NAME)
    fewer = model.rebuilt(model.blueprint.changed(labels=["dog", "cat"]))
    before, after = (to_numpy(x.get_layer("head_resemblance").means.value) for x in (model, fewer))
    assert before.any()
    assert_close(after, before[:, [model.labels.index(name) for name in fewer.labels]])

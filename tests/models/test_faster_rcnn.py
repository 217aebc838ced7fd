import json

import cv2
import keras
import numpy as np
import onnxruntime
import pytest
from box_files import picture, voc, write
from helpers import BACKEND, assert_close, default_backend_only, to_numpy
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.mnist_scenes import scatter
from keras_spatial.datasets.public import MNIST
from keras_spatial.models.detection import losses
from keras_spatial_zoo.faster_rcnn_mnist.digits import drawn_digits

NAME = "faster_rcnn_mnist"
tensor = keras.ops.convert_to_tensor


@pytest.fixture(scope="module")
def model():
    return ks.zoo.load(NAME)


def scenes(count, size=64):
    return scatter(drawn_digits(), np.arange(10), count, np.random.default_rng(0), size, (3, 5))


def test_scattered_mnist_keeps_its_definition():
    images, targets = ks.datasets.scattered_mnist(200, "test", seed=1)
    assert (images.shape, images.dtype) == ((200, 64, 64, 3), "uint8")
    assert set((targets["labels"] >= 0).sum(axis=1)) == {1, 2, 3, 4, 5}
    for image, boxes, labels in zip(images, *targets.values(), strict=True):
        ink, near = image[..., 0] >= 64, np.zeros((65, 65), int)
        for x1, y1, x2, y2 in boxes[labels >= 0].astype(int):
            inside = ink[y1:y2, x1:x2]
            assert all(edge.any() for edge in (inside[0], inside[-1], inside[:, 0], inside[:, -1]))
            inside[:] = False
            near[y1 : y2 + 1, x1 : x2 + 1] += 1
        assert not ink.any() and near.max() == 1


def test_splits_share_no_digit():
    def digits_of(split):
        seen = set()

        def resize(digit, side, rng):
            seen.add(digit.tobytes())
            assert 15 <= side <= 25
            return digit[:side, :side]

        ks.datasets.scattered_mnist(1000, split, resize=resize)
        return seen

    train, validation, test = map(digits_of, ("train", "validation", "test"))
    assert test <= {digit.tobytes() for digit in MNIST.load()[1][0]}
    assert not (train & validation or train & test or validation & test)


@pytest.mark.parametrize(
    ("method", "size"), [(cv2.INTER_LINEAR, 64), (cv2.INTER_AREA, 64), (cv2.INTER_CUBIC, (75, 131))]
)
@default_backend_only
@pytest.mark.slow
def test_other_resizing_and_sizes_cost_under_two_points(model, method, size):
    def resize(digit, side, rng):
        return cv2.resize(digit, (side, side), interpolation=method)

    options = {"seed": 7, "min_digits": 5, "resize": resize, "image_size": size}
    scores = ks.callbacks.score_detector(model, ks.datasets.scattered_mnist(400, "test", **options))
    print(scores)
    usual = ks.zoo.info(NAME).metrics
    assert usual["map50"] >= 0.985 and usual["map"] >= 0.90
    assert scores["map50"] > usual["map50"] - 0.02 and scores["map"] > usual["map"] - 0.02


def test_an_image_of_one_colour_has_no_detections():
    eager = ks.zoo.load(NAME, min_confidence=0.0)  # gives boxes wherever nothing forbids them
    images = np.zeros((4, 32, 32, 3), "uint8")
    images[2:] = 255, 200, 90
    images[1::2, 5, 7, 2] += 1
    found = eager.predict(images, verbose=0)
    assert (found["num_detections"] > 0).tolist() == [False, True, False, True]


def test_only_the_mnist_model_has_brightness_steps(model, tmp_path):
    ks.zoo.save(ks.models.faster_rcnn(num_classes=1, width=6, head_units=[4]), tmp_path)
    for detector, expected in [(model, True), (ks.zoo.load(tmp_path), False)]:
        assert ("steps" in [layer.name for layer in detector.backbone.layers]) is expected


def test_predictions_and_the_export(model, tmp_path):
    images, targets = scenes(4, (70, 90))
    images[1] = 0
    found = model.predict(images, verbose=0)
    assert found["num_detections"].tolist() == (found["labels"] >= 0).sum(axis=1).tolist()
    assert (found["boxes"][found["labels"] < 0] == -1).all()
    assert (found["confidence"][0] > 0.5).sum() == (targets["labels"][0] >= 0).sum()
    assert_close(model.predict(images / 255, verbose=0)["boxes"], found["boxes"], 1e-3)
    if BACKEND == "tensorflow":  # the others export through this one
        session = onnxruntime.InferenceSession(ks.export.to_onnx(model, tmp_path / "a.onnx"))
        for rows in (slice(None), slice(1, 2)):
            outputs = session.run(list(found), {"image": images[rows].astype("float32")})
            for output, expected in zip(outputs, found.values(), strict=True):
                assert_close(output, expected[rows], 1e-3)


def test_files_give_boxes_in_their_own_pixels(model, shell, tmp_path):
    images, targets = scenes(1, (48, 64))
    exif = Image.Exif()
    exif[0x0112] = 6
    large = Image.fromarray(images[0]).resize((320, 240), Image.Resampling.NEAREST)
    large.transpose(Image.Transpose.ROTATE_90).save(tmp_path / "a.png", exif=exif)
    picture(tmp_path / "blank.png", (0, 0, 80, 40))
    found = model.predict([tmp_path / "a.png", tmp_path / "blank.png"], verbose=0)
    truth = {"boxes": 5 * targets["boxes"], "labels": targets["labels"]}
    assert (
        ks.datasets.score_detections(truth, {k: v[:1] for k, v in found.items()})["mean_iou"] > 0.8
    )
    assert found["num_detections"][1] == 0

    printed = shell(
        "predict",
        NAME,
        ".",
        "--json",
        "found.json",
        "--min-confidence",
        0,
        "--out",
        "out/found.png",
    )
    assert "blank.png  nothing found" in printed and (tmp_path / "out/found.png").exists()
    assert json.loads((tmp_path / "found.json").read_bytes())["annotations"][0]["score"] > 0.5
    again = ks.datasets.read_boxes(tmp_path / "found.json").targets()
    assert_close(again["boxes"][0], found["boxes"][0, : found["num_detections"][0]], 1e-3)
    assert "exists" in shell("predict", NAME, "a.png", "--json", "found.json", fails=True)


def bars(folder, count, labels=("wide", "tall")):
    rng = np.random.default_rng(0)
    for index in range(count):
        x, y = rng.integers(0, 45, 2).tolist()
        box = (x, y, x + 50, y + 20) if index % 2 == 0 else (x, y, x + 20, y + 50)
        picture(folder / f"{index}.png", box, size=(96, 96))
        write(folder / f"{index}.xml", voc((labels[index % len(labels)], box), size=(96, 96)))
    return folder


def test_a_new_head_learns_from_a_reader_and_is_saved(model, tmp_path):
    data = ks.datasets.read_boxes(bars(tmp_path / "data", 24), 48)
    tuned = ks.zoo.load(NAME, num_classes=2)
    assert tuned.get_layer("head_boxes").units == 8
    assert_close(tuned.backbone.weights[0].value, to_numpy(model.backbone.weights[0].value))
    watch = ks.callbacks.MeanAveragePrecision(data, every=100)
    history = tuned.fit(data, epochs=25, callbacks=[watch], verbose=0).history
    assert all(history[name][-1] < history[name][0] for name in ("loss", *losses.LOSS_NAMES))
    assert len(history["val_map50"]) == 1 and history["val_map50"][0] > 0.9
    sizes, ratios = to_numpy(tuned.anchors.sizes_and_ratios())
    assert sizes[1] == pytest.approx(np.sqrt(25 * 10), 1e-3)
    assert ratios == pytest.approx([0.44, 2.28], abs=0.02)

    tuned.save(tmp_path / "model.keras")
    copy = keras.saving.load_model(tmp_path / "model.keras")
    assert (copy.labels, copy.image_size) == (["tall", "wide"], (48, 48))
    assert ks.callbacks.score_detector(copy, data)["map"] == pytest.approx(history["val_map"][0])


@default_backend_only
def test_the_shell_trains_on_a_folder_of_one_class(shell, tmp_path):
    bars(tmp_path / "data", 10, labels=["$bar$"])
    shell("train", NAME, "--data", "data", "--steps", 4, "--image-size", "48x32", "--out", "run")
    assert {"curves.png", "samples.png"} <= {file.name for file in (tmp_path / "run").iterdir()}
    record = ks.zoo.info("run")
    assert (record.labels, record.arguments["image_size"]) == (["$bar$"], [32, 48])
    assert "val_map50" in record.metrics
    assert "map50" in shell("evaluate", "run", "--data", "data")
    assert "not among" in shell("evaluate", NAME, "--data", "data", fails=True)


@pytest.mark.slow
def test_a_pyramid_trains_compiled_on_batches_with_no_objects(tmp_path):
    image = keras.Input((None, None, 3))
    fine = keras.layers.Conv2D(4, 5, 4)(keras.layers.Rescaling(1 / 255)(image))
    backbone = keras.Model(image, {"a": keras.layers.Conv2D(6, 3, 2)(fine), "b": fine})
    model = ks.models.faster_rcnn(num_classes=10, backbone=backbone, width=8, head_units=[8])
    assert model.backbone is backbone and model.anchors.strides == [4, 8]
    model.compile("adam", jit_compile=BACKEND != "torch")
    images, targets = scenes(4, (40, 50))
    targets["labels"][2:] = -1
    before = to_numpy(backbone.weights[0].value).copy()
    history = model.fit(images, targets, batch_size=2, shuffle=False, verbose=0).history
    assert np.isfinite(list(history.values())).all()
    assert not np.array_equal(before, to_numpy(backbone.weights[0].value))
    scores = model.evaluate(
        images[2:], {k: v[2:] for k, v in targets.items()}, verbose=0, return_dict=True
    )
    assert scores["box_loss"] == scores["rpn_box_loss"] == 0 < scores["class_loss"]
    ks.zoo.save(model, tmp_path)
    assert all(map(np.array_equal, ks.zoo.load(tmp_path).get_weights(), model.get_weights()))


def test_crowds_are_neither_objects_nor_background():
    boxes = tensor([[[0.0, 0, 10, 10], [50, 50, 60, 60], [90, 0, 99, 9]]])
    targets = {"boxes": boxes[:, :1], "labels": tensor([[0]])}

    def class_losses(logit, **crowd):
        truth, logits = losses.Truth.of({**targets, **crowd}), tensor([[1.0, logit, 0]])
        both = keras.ops.stack([logits, 0 * logits], axis=-1)
        first = losses.proposal_losses(truth, [boxes[None]], logits, 0 * boxes)
        second = losses.detection_losses(truth, boxes, tensor([[True] * 3]), both, 0 * boxes)
        return np.ravel(to_numpy([first[0], second[0]]))

    crowd = {"crowd_boxes": tensor([[[40.0, 40, 80, 80], [-1, -1, -1, -1]]])}
    assert_close(class_losses(9.0, **crowd), class_losses(-9.0, **crowd))
    assert (class_losses(9.0) > class_losses(-9.0) + 1).all()


@pytest.mark.parametrize(
    ("boxes", "labels", "message"),
    [
        ([[9, 9, 5, 20]], [0], "x1 < x2"),
        ([[70, 9, 80, 20]], [0], "on its image"),
        ([[0.1, 0.1, 0.5, 0.5]], [0], "in pixels"),
        ([[1, 1, 5, 5]], [10], "from 0 to 9"),
        ([1, 1, 5, 5], 0, "padded with -1"),
    ],
)
def test_wrong_targets_are_refused(model, boxes, labels, message):
    with pytest.raises(ValueError, match=message):
        model.fit(
            np.zeros((1, 64, 64, 3)), {"boxes": np.array([boxes]), "labels": np.array([labels])}
        )


@pytest.mark.parametrize("finds_it", [False, True])
def test_a_difficult_object_is_neither_a_miss_nor_a_false_alarm(tmp_path, finds_it):
    easy, hard = (40, 10, 60, 30), (2, 2, 30, 38)
    picture(tmp_path / "a.png")
    text = voc(("x", hard), ("x", easy)).replace("<name>", "<difficult>1</difficult><name>", 1)
    write(tmp_path / "a.xml", text)
    targets = ks.datasets.read_boxes(tmp_path).targets()

    def score(first):
        found = {"boxes": np.array([[first, easy]]), "confidence": np.array([[0.9, 0.8]])}
        return ks.datasets.score_detections(
            targets, {**found, "labels": np.array([[finds_it - 1, 0]])}
        )

    assert score(hard) == pytest.approx({"map": 1, "map50": 1, "map75": 1, "mean_iou": 1})
    # A small box inside it matches nothing, where inside a crowd it would be ignored.
    assert score((5, 5, 9, 9))["map"] == pytest.approx(0.5 if finds_it else 1)

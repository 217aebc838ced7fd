import keras
import keras_cv
import numpy as np
import pytest
import tensorflow as tf
from helpers import assert_close, run_python, shared_file

import keras_spatial as ks

IMAGES = np.zeros((4, 32, 48, 3), "float32")
BOXES = {"boxes": np.full((4, 2, 4), -1, "float32"), "labels": np.full((4, 2), -1, "int32")}
for row in range(4):
    IMAGES[row, 4:20, 2 + row : 14 + row] = 255
    BOXES["boxes"][row, 0], BOXES["labels"][row, 0] = (2 + row, 4, 14 + row, 20), row % 2


@pytest.fixture
def resnet():
    return keras_cv.models.ResNetBackbone(
        stackwise_filters=[64, 8],
        stackwise_blocks=[1, 1],
        stackwise_strides=[1, 2],
        include_rescaling=True,
        block_type="basic_block",
    )


def trains_its_backbone(model, *data):
    before = model.backbone.get_weights()[0]
    assert np.isfinite(model.fit(*data, verbose=0).history["loss"][0])
    return not np.array_equal(before, model.backbone.get_weights()[0])


def augmented(*layers, bounding_box_format="xyxy"):
    boxes = keras_cv.bounding_box.convert_format(
        ks.datasets.to_keras_cv(BOXES), "xyxy", bounding_box_format, images=IMAGES
    )
    boxes = {key: keras.ops.convert_to_numpy(x).astype("float32") for key, x in boxes.items()}
    data = tf.data.Dataset.from_tensors({"images": IMAGES, "bounding_boxes": boxes})
    for layer in layers:
        data = data.map(layer)
    return data


def test_a_backbone_and_augmented_box_dictionaries_train_a_detector(resnet, tmp_path):
    model = ks.models.faster_rcnn(num_classes=2, backbone=resnet, width=4, head_units=[8])
    data = augmented(keras_cv.layers.RandomFlip(bounding_box_format="xyxy"))
    for wrong in (data, data.map(lambda x: (x["images"], x["bounding_boxes"]))):
        with pytest.raises(ValueError, match="from_keras_cv"):
            model.fit(wrong)
    assert trains_its_backbone(model, data.map(ks.datasets.from_keras_cv))
    by_classes = model.evaluate(IMAGES, ks.datasets.to_keras_cv(BOXES), verbose=0)
    assert by_classes == model.evaluate(IMAGES, BOXES, verbose=0)

    ks.zoo.save(model, tmp_path / "mine")
    code = (
        "import keras_spatial as ks; print(ks.zoo.load('mine').backbone.weights[0].numpy().sum())"
    )
    printed = run_python(code, cwd=tmp_path)  # where nobody has imported KerasCV
    assert float(printed) == pytest.approx(resnet.get_weights()[0].sum(), abs=1e-4)


def test_a_backbone_that_does_not_rescale_is_refused_until_it_is_given_a_scaling(resnet):
    bare = type(resnet).from_config({**resnet.get_config(), "include_rescaling": False})
    for use in (
        ks.models.as_backbone,
        ks.models.convert,
        lambda x: ks.models.faster_rcnn(num_classes=2, backbone=x),
    ):
        with pytest.raises(ValueError, match="include_rescaling=True"):
            use(bare)
    bare.set_weights(resnet.get_weights())
    scaled = ks.models.as_backbone(bare, scaling=keras.layers.Rescaling(1 / 255))
    assert_close(scaled(IMAGES), resnet(IMAGES))


def test_its_pyramid_becomes_the_detectors(resnet):
    backbone = ks.models.as_backbone(resnet, ["P2", "P3"])
    assert ks.models.faster_rcnn(num_classes=2, backbone=backbone).anchors.strides == [4, 8]
    assert_close(backbone(IMAGES)[1], resnet.predict(IMAGES, verbose=0))
    with pytest.raises(ValueError, match=r"\['P2', 'P3'\]"):
        ks.models.as_backbone(resnet, ["P5"])


def test_a_backbone_is_pretrained_on_puzzles_and_becomes_a_classifier(resnet):
    model = ks.models.jigsaw_pretrainer(backbone=resnet, grid=2, permutations=4, tile_size=16)
    assert trains_its_backbone(model, IMAGES)
    classifier = model.classifier(["a", "b"])
    assert_close(classifier.backbone(IMAGES), resnet.predict(IMAGES, verbose=0))


@pytest.mark.parametrize(
    ("to", "cls"), [("coordconv", ks.layers.CoordConv), ("cgc", ks.layers.CGC)]
)
def test_a_backbone_passes_through_convert(resnet, to, cls):
    converted = ks.models.convert(resnet, to)
    assert sum(isinstance(layer, cls) for layer in converted.layers) >= 5
    assert_close(converted(IMAGES), resnet.predict(IMAGES, verbose=0))


@pytest.mark.parametrize("box_format", ["xyxy", "rel_yxyx"])
def test_augmented_boxes_stay_on_their_objects(box_format):
    options = {"bounding_box_format": box_format}
    data = augmented(
        keras_cv.layers.RandomFlip(rate=1.0, **options),
        keras_cv.layers.Resizing(64, 96, pad_to_aspect_ratio=True, **options),
        **options,
    ).map(lambda batch: ks.datasets.from_keras_cv(batch, box_format))
    images, targets = next(data.as_numpy_iterator())
    assert targets["labels"][:, 0].tolist() == [0, 1, 0, 1]
    for image, box in zip(images, targets["boxes"][:, 0], strict=True):
        y, x = np.nonzero(image[..., 0] > 127)
        assert x.min() > 48
        assert_close(box, [x.min(), y.min(), x.max() + 1, y.max() + 1], 1e-3)


def test_its_plots_draw_the_confident_predictions(tmp_path):
    images, _ = ks.datasets.scattered_mnist(2, "test", path=shared_file("mnist.npz"))
    model = ks.zoo.load("faster_rcnn_mnist")
    found = model.predict(images, verbose=0)
    boxes = ks.datasets.to_keras_cv(found)
    confident = found["confidence"] >= 0.5
    assert 0 < (boxes["classes"] >= 0).sum() == confident.sum() <= found["num_detections"].sum()

    drawn = keras_cv.visualization.draw_bounding_boxes(images, boxes, (255, 0, 0), "xyxy")
    for row, (x1, y1, _, _) in zip(confident.nonzero()[0], found["boxes"][confident], strict=True):
        assert drawn[row, int(y1), int(x1)].tolist() == [255, 0, 0]
    keras_cv.visualization.plot_bounding_box_gallery(
        images, (0, 255), "xyxy", y_pred=boxes, rows=1, cols=2, path=tmp_path / "gallery.png"
    )
    assert (ks.datasets.read_image(tmp_path / "gallery.png") == (255, 235, 59)).all(-1).any()

"""With a real pretrained network, which these tests download."""

import os

import keras_hub
import numpy as np
import pytest
from helpers import assert_close, unpacked

import keras_spatial as ks
from keras_spatial.datasets.boxes.batches import BoxBatches

IMAGENETTE_CLASSES = np.array([0, 217, 482, 491, 497, 566, 569, 571, 574, 701])  # of ImageNet's
STRIDE = int(os.environ.get("IMAGENETTE_STRIDE", 30))  # 1 for all 300 photos


@pytest.fixture(scope="module")
def resnet():
    return keras_hub.models.ImageClassifier.from_preset("hf://timm/resnet18.a1_in1k")


@pytest.fixture(scope="module")
def photos(resnet, tmp_path_factory):
    folder = unpacked("imagenette_sample", tmp_path_factory.mktemp("photos"))
    data = ks.datasets.read_images(folder, (224, 240))  # not the network's size, so it resizes
    images, classes = data.examples(np.arange(0, len(data.files), STRIDE))
    logits = resnet.predict(images, verbose=0)
    assert (logits[:, IMAGENETTE_CLASSES].argmax(-1) == classes).mean() >= 0.9
    return images, logits


@pytest.mark.parametrize(
    ("to", "cls", "count"), [("coordconv", ks.layers.CoordConv, 20), ("cgc", ks.layers.CGC, 17)]
)
def test_conversion_leaves_the_predictions_unchanged(resnet, photos, to, cls, count):
    images, expected = photos
    converted = ks.models.convert(resnet, to)
    assert sum(isinstance(layer, cls) for layer in converted._flatten_layers()) == count
    logits = converted.predict(images, verbose=0)
    assert_close(logits, expected, 1e-3)
    np.testing.assert_array_equal(logits.argmax(-1), expected.argmax(-1))


def test_as_a_backbone_it_scales_pixels_as_it_was_trained_to(resnet, photos):
    image = photos[0][:1, :, :224]
    expected = resnet.backbone.predict(resnet.preprocessor(image), verbose=0)
    assert_close(ks.models.as_backbone(resnet)(image), expected, 1e-3)


def test_it_serves_a_detector_that_is_saved_without_keras_hub(tmp_path):
    resnet = keras_hub.models.ImageClassifier.from_preset("hf://timm/resnet18.a1_in1k")
    backbone = ks.models.as_backbone(resnet, ["P2", "P3"])
    data = ks.datasets.read_boxes(unpacked("bccd", tmp_path), (48, 64), split="test")
    data = BoxBatches(data.examples[:8], data.labels, data.how)
    model = ks.models.faster_rcnn(labels=data.labels, backbone=backbone, width=8, head_units=[16])
    assert model.anchors.strides == [4, 8]
    losses = model.fit(data, epochs=6, verbose=0).history["rpn_class_loss"]
    assert losses[-1] < losses[0]
    ks.zoo.save(model, tmp_path / "cells")
    assert "keras_hub" not in (tmp_path / "cells" / "record.json").read_text()
    loaded = ks.zoo.load(tmp_path / "cells")
    assert all(map(np.array_equal, loaded.get_weights(), model.get_weights()))

"""With a real pretrained network, which these tests download."""

import os

import keras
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


SHAPE = {"image_shape": (32, 48, 3), "patch_size": 8}
SIZES = {"num_layers": 1, "num_heads": 2, "hidden_dim": 6}
TRANSFORMERS = {  # the backbone's arguments, and the shape of its map
    "ViT": ({**SHAPE, **SIZES, "mlp_dim": 4}, (4, 6, 6)),
    "DeiT": ({**SHAPE, **SIZES, "intermediate_dim": 4}, (4, 6, 6)),
    "SwinTransformer": (
        {**SHAPE, "embed_dim": 4, "depths": (1, 1), "num_heads": (1, 1), "window_size": 1},
        (2, 3, 8),
    ),
}
PIXELS = np.random.default_rng(0).uniform(0, 255, (2, 32, 48, 3)).astype("float32")


def transformer(name):
    converter = keras_hub.layers.ImageConverter((32, 48), [0.01, 0.02, 0.03], -1.0)
    preprocessor = keras_hub.models.ImageClassifierPreprocessor(converter)
    backbone = getattr(keras_hub.models, f"{name}Backbone")(**TRANSFORMERS[name][0])
    return getattr(keras_hub.models, f"{name}ImageClassifier")(backbone, 2, preprocessor)


@pytest.mark.parametrize("name", TRANSFORMERS)
def test_a_transformers_tokens_become_a_map_of_scaled_pixels(name, tmp_path):
    task, (height, width, channels) = transformer(name), TRANSFORMERS[name][1]
    tokens = task.backbone(task.preprocessor(PIXELS)).numpy()[:, -height * width :]
    backbone = ks.models.as_backbone(task)
    assert_close(backbone(PIXELS), tokens.reshape(2, height, width, channels))
    assert ks.models.faster_rcnn(num_classes=2, backbone=backbone).anchors.strides == [32 / height]
    classifier = ks.models.cgc_resnet(num_classes=2, backbone=backbone)
    ks.zoo.save(classifier, tmp_path / "mine")
    assert_close(ks.zoo.load(tmp_path / "mine")(PIXELS), classifier(PIXELS))
    with pytest.raises(ValueError, match=r"is inside .* cannot be rewired"):
        ks.models.convert(task)


def test_a_backbone_without_its_task_is_refused_until_it_is_given_a_scaling(resnet):
    bare, image = resnet.backbone, keras.Input((None, None, 3))
    for use in (
        ks.models.as_backbone,
        ks.models.convert,
        lambda x: ks.models.cgc_resnet(num_classes=2, backbone=x),
        lambda x: ks.models.jigsaw_pretrainer(backbone=x),
        lambda x: ks.zoo.load("faster_rcnn_mnist", pretrained=False, backbone=x),
    ):
        for network in (bare, keras.Model(image, bare(image))):
            with pytest.raises(ValueError, match="Give its task"):
                use(network)
    with pytest.raises(ValueError, match="Give its task"):
        ks.models.as_backbone(keras_hub.models.ImageClassifier(bare, 2))  # with no preprocessor
    scaled = ks.models.as_backbone(bare, scaling=resnet.preprocessor.image_converter)
    assert_close(scaled(PIXELS), ks.models.as_backbone(resnet)(PIXELS))

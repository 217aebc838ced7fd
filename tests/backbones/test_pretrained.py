import huggingface_hub
import keras
import numpy as np
import onnxruntime
import pytest
from helpers import assert_close, default_backend_only
from own_data import photos

import keras_spatial as ks
from keras_spatial.backbones.pretrained import FOLDER_VARIABLE, SOURCES

# From transformers 5.27's `Dinov2Model` and timm 1.1's `resnet18`, on `waves()`.
CLASS_TOKEN = [-0.76053, 1.71540, 0.29305, 0.94912]
PATCH_TOKENS = [  # the first, the middle and the last
    [-0.82651, 0.84152, -0.47568, -1.55288],
    [-0.91606, 1.22349, 0.35662, -1.70623],
    [-0.84673, 1.86258, 0.33862, -1.35915],
]
RESNET_CELLS = [  # the mean of each quarter of the channels
    [0.09751, 0.11268, 0.14035, 0.10204],
    [0.08666, 0.09871, 0.16822, 0.05846],
    [0.05967, 0.09951, 0.11954, 0.03977],
    [0.03819, 0.07661, 0.09843, 0.08542],
    [0.03424, 0.05323, 0.06904, 0.01421],
    [0.06055, 0.06444, 0.13303, 0.03129],
]


def waves(height=45, width=75):
    y, x = np.mgrid[:height, :width]
    phases = np.stack([x / 5 + y / 9, x * y / 300, y / 4 - x / 7], axis=-1)
    return (127.5 + 127.5 * np.sin(phases))[None].astype("float32")


def test_dinov2_gives_its_publishers_outputs():
    tokens = ks.backbones.load("dinov2_small").predict_on_batch(waves())
    assert tokens.shape == (1, 3, 5, 384)
    assert_close(tokens.reshape(15, -1)[[0, 7, 14], :4], PATCH_TOKENS, 2e-4)
    vector = ks.backbones.load("dinov2_small", "vector").predict_on_batch(waves())
    assert_close(vector[0, :4], CLASS_TOKEN, 2e-4)
    assert_close(vector[0, 384:], tokens.mean(axis=(0, 1, 2)))


def test_resnet_gives_its_publishers_outputs():
    maps = ks.backbones.load("resnet18").predict_on_batch(waves())
    assert_close(maps.reshape(6, 4, 128).mean(axis=-1), RESNET_CELLS, 2e-5)


@pytest.mark.slow
@default_backend_only
@pytest.mark.parametrize("name", SOURCES)
def test_a_saved_model_is_whole_and_its_export_takes_any_size(name, tmp_path, monkeypatch):
    model = ks.models.classifier(num_classes=3, backbone=name)
    head = model.get_layer("head").kernel
    head.assign(np.random.default_rng(0).normal(0, 0.02, head.shape))
    ks.zoo.save(model, tmp_path / "folder")
    model.save(tmp_path / "model.keras")
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model, tmp_path / "model.onnx"))
    monkeypatch.setenv(FOLDER_VARIABLE, str(tmp_path / "nowhere"))
    copies = ks.zoo.load(tmp_path / "folder"), keras.saving.load_model(tmp_path / "model.keras")
    for images in (waves(), waves(64, 30)):
        expected = model.predict_on_batch(images)
        assert_close(session.run(None, {"image": images})[0], expected)
        for copy in copies:
            assert not any(weight.trainable for weight in copy.backbone.weights)
            assert_close(copy.predict_on_batch(images), expected)


@pytest.mark.slow
@default_backend_only
@pytest.mark.parametrize("name", SOURCES)
@pytest.mark.parametrize(
    "builder", ["cgc_resnet", "faster_rcnn", "jigsaw_pretrainer", "relation_vqa"]
)
def test_every_builder_takes_a_name(builder, name):
    classes = {} if builder == "jigsaw_pretrainer" else {"num_classes": 2}
    model = getattr(ks.models, builder)(backbone=name, **classes)
    assert model.backbone.name == name and model.blueprint.arguments["backbone"] == name
    assert bool(model.backbone.trainable_weights) == (builder == "jigsaw_pretrainer")
    sides = {"image": (1, *(side or 75 for side in model.inputs[0].shape[1:]))}
    inputs = {x.name: np.ones(sides.get(x.name, (1, x.shape[-1])), "float32") for x in model.inputs}
    outputs = model.predict_on_batch(inputs if len(inputs) > 1 else inputs["image"])
    assert all(np.isfinite(x).all() for x in keras.tree.flatten(outputs))


def test_a_local_folder_serves_and_is_checked(tmp_path):
    published = huggingface_hub.hf_hub_download(SOURCES["resnet18"].repository, "model.safetensors")
    (tmp_path / "model.safetensors").symlink_to(published)
    maps = ks.backbones.load("resnet18", folder=tmp_path).predict_on_batch(waves())
    assert_close(maps.reshape(6, 4, 128).mean(axis=-1), RESNET_CELLS, 2e-5)
    with pytest.raises(ValueError, match=r"is not the model\.safetensors of facebook/dinov2-small"):
        ks.backbones.load("dinov2_small", folder=tmp_path)


def test_offline_the_error_says_how(monkeypatch, tmp_path):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(ConnectionError, match=f"FOLDER/resnet18/.* set {FOLDER_VARIABLE}"):
        ks.backbones.load("resnet18")
    with pytest.raises(ValueError, match="'dinov2_small', 'resnet18'"):
        ks.models.classifier(num_classes=2, backbone="resnet50")


@pytest.mark.slow
@default_backend_only
def test_a_backbone_that_is_not_frozen_moves_gently(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"backbone": "resnet18", "image_size": 32, "steps": 4, "batch_size": 4}
    model = ks.train("classifier", photos(), freeze=False, **options)
    kernels = (x.get_layer("conv1").kernel for x in (model.backbone, ks.backbones.load("resnet18")))
    assert 0 < np.abs(np.subtract(*(x.numpy() for x in kernels))).max() < 3e-4
    assert "ImageNet" in ks.zoo.info("runs/classifier").data.terms

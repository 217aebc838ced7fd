import keras
import numpy as np
import pytest
from helpers import assert_close, default_backend_only, unpacked
from PIL import Image

import keras_spatial as ks

NAME = "cgc_resnet_cifar10"


def test_the_plain_switch_differs_only_in_the_gates():
    gated, plain = (
        ks.models.cgc_resnet(num_classes=3, depth=8, width=4, gated=x) for x in (True, False)
    )
    assert sum(isinstance(layer, ks.layers.CGC) for layer in gated.backbone.layers) == 6
    kernels = [[w.shape for w in x.weights if w.name == "kernel"] for x in (gated, plain)]
    assert kernels[0] == kernels[1]
    assert tuple(plain.backbone(np.zeros((1, 21, 40, 3))).shape) == (1, 6, 10, 16)
    with pytest.raises(ValueError, match=r"6n \+ 2"):
        ks.models.cgc_resnet(num_classes=3, depth=18)


def test_a_readers_classes_go_by_name(tmp_path):
    for name, shade in [("dark", 20), ("light", 230)]:
        (tmp_path / name).mkdir()
        for index in range(4):
            Image.new("L", (9, 9), shade + index).save(tmp_path / name / f"{index}.png")
    data = ks.datasets.read_images(tmp_path, 8, shuffle=False)
    image = keras.Input((None, None, 3))

    def trained(**classes):
        backbone = keras.Model(image, keras.layers.Rescaling(1 / 64, -2)(image))
        model = ks.models.cgc_resnet(backbone=backbone, **classes)
        model.compile_default(0.3)
        history = model.fit(data, validation_data=data, epochs=15, verbose=0).history
        assert history["val_accuracy"][-1] == 1
        assert model.evaluate(data, verbose=0, return_dict=True)["accuracy"] == 1
        assert model.image_size == (8, 8)
        return [model.labels[row.argmax()] for row in model.predict(data, verbose=0)]

    expected = ["dark"] * 4 + ["light"] * 4
    assert trained(num_classes=2) == trained(labels=["light", "red", "dark"]) == expected


@default_backend_only
@pytest.mark.slow
def test_the_shell_fine_tunes_at_another_size(shell, tmp_path):
    folder = unpacked("imagenette_sample", tmp_path)
    shell("train", NAME, "--data", folder, "--steps", 2, "--image-size", "24x16", "--out", "run")
    record = ks.zoo.info("run")
    assert record.labels == sorted(x.name for x in folder.iterdir())
    assert record.arguments["image_size"] == [16, 24] and "val_accuracy" in record.metrics
    before, after = (ks.zoo.load(x).backbone.get_weights()[0] for x in (NAME, "run"))
    assert_close(after, before, 0.01)
    assert not np.array_equal(after, before)
    lines = shell("predict", "run", folder / record.labels[0], "--out", "a.png").splitlines()
    assert len(lines) == 30 and all(line.split()[1] in record.labels for line in lines)
    assert "not among" in shell("evaluate", NAME, "--data", folder, fails=True)

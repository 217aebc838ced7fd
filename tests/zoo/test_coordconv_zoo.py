"""The targets of the shipped CoordConv models. test_catalogue.py computes their records again."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import default_backend_only
from PIL import Image

import keras_spatial as ks
from keras_spatial.datasets.not_so_clevr_squares import draw_squares


@pytest.mark.parametrize("split", ["uniform", "quadrant"])
def test_not_so_clevr_targets(split):
    classifier, regressor, renderer = (
        ks.zoo.info(f"coordconv_{name}") for name in ("classifier", "regressor", "renderer")
    )
    assert classifier.metrics[f"{split}_accuracy"] == 1
    assert classifier.parameters <= 7553
    assert regressor.metrics[f"{split}_error_px"] < 0.1
    assert regressor.parameters <= 906
    assert renderer.metrics[f"{split}_iou"] >= 0.99


def test_training_sees_neither_splits_test_squares():
    recipe = ks.recipe("coordconv_classifier")
    (stage,) = recipe.stages(ks.models.coordconv_classifier(), recipe.settings)
    seen = np.concatenate(
        [stage.batch(np.random.default_rng(step), step)[1] for step in range(2000)]
    )
    for split in ("uniform", "quadrant"):
        assert not np.isin(ks.datasets.not_so_clevr(split)[1]["pixel"], seen).any()


def test_gan_targets():
    metrics = ks.zoo.info("coordconv_gan_shapes").metrics
    assert ks.zoo.load("coordconv_gan_shapes").generator.count_params() <= 45_000
    assert metrics["valid"] >= 0.98
    assert metrics["red_cells"] == metrics["blue_cells"] == 49
    assert metrics["distance_ks"] <= 0.1
    assert min(metrics["squares"], metrics["circles"]) > 0.4


def test_other_canvases_and_no_new_head():
    model = ks.models.coordconv_classifier(image_size=(2, 3))
    assert model.labels == ["0,0", "1,0", "2,0", "0,1", "1,1", "2,1"]
    with pytest.raises(ValueError, match="no head"):
        ks.zoo.load("coordconv_classifier", num_classes=5)


def test_the_shell_on_positions_and_pixels(shell, tmp_path):
    assert shell("predict", "coordconv_classifier", "40,52").startswith("40,52: pixel 40,52")
    assert shell("predict", "coordconv_renderer", "40,52") == "40,52: x 36-44, y 48-56\n"
    assert "x in 0-63" in shell("predict", "coordconv_renderer", "64,1", fails=True)
    dot = Image.new("L", (64, 64))
    dot.putpixel((40, 52), 255)
    dot.save(tmp_path / "dot.png")
    found = shell("predict", "coordconv_regressor", "dot.png").split()[-1].split(",")
    assert np.array(found, float) == pytest.approx([40, 52], abs=0.1)


@pytest.mark.parametrize("name", ["classifier", "regressor", "renderer"])
def test_the_shell_on_a_users_arrays(shell, tmp_path, name):
    data = draw_squares(np.random.default_rng(0).integers(4, 60, (30, 2)))
    np.savez(tmp_path / "mine.npz", **data)
    assert "val_loss" in shell("train", f"coordconv_{name}", "--data", "mine.npz", "--steps", 2)
    assert shell("evaluate", f"runs/coordconv_{name}", "--data", "mine.npz")
    np.savez(tmp_path / "bad.npz", **{**data, "centre": data["centre"] + 64})
    assert "must be in 0-63" in shell(
        "evaluate", f"coordconv_{name}", "--data", "bad.npz", fails=True
    )


@pytest.mark.parametrize(("name", "source"), [("gan", "7"), ("vae", "photos/0.png")])
@pytest.mark.slow
def test_the_shell_on_a_users_photos(shell, tmp_path, name, source):
    (tmp_path / "photos").mkdir()
    for index in range(4):
        Image.new("RGB", (90, 70), (60 * index, 90, 0)).save(tmp_path / f"photos/{index}.png")
    shell("train", f"coordconv_{name}_shapes", "--data", "photos", "--steps", 2, "--out", "run")
    assert (tmp_path / "run/samples/epoch_0001.png").exists()
    assert "loss" in shell("evaluate", "run", "--data", "photos")
    assert "--out" in shell("predict", "run", source, fails=True)
    shell("predict", "run", source, "--out", "result.png")
    assert (tmp_path / "result.png").exists()


@pytest.mark.slow
@default_backend_only
@pytest.mark.parametrize("example", ["not_so_clevr", "two_shapes"])
def test_the_examples_run(example, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", [example, "--steps", "2", "--out", str(tmp_path / "out.png")])
    runpy.run_path(f"{Path(__file__).parents[2]}/examples/{example}.py", run_name="__main__")
    assert (tmp_path / "out.png").exists()

"""The scripts under examples/ that have no test beside their model's."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from helpers import assert_close, default_backend_only, randomise, unpacked

import keras_spatial as ks

EXAMPLES = Path(__file__).parents[1] / "examples"


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))


@pytest.mark.slow
@default_backend_only
def test_the_converted_control_starts_as_the_plain_network():
    plain = ks.zoo.load("cgc_resnet_cifar10", pretrained=False, gated=False)
    images = np.random.default_rng(0).integers(256, size=(2, 32, 32, 3), dtype="uint8")
    gated = example("cgc_controls")["with_gates"](plain)
    assert_close(gated.predict_on_batch(images), plain.predict_on_batch(images), 1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["coordconv_rl", "cgc_video", "cgc_translation"])
def test_smoke(name, tmp_path, capsys):
    example(name)["main"](["--smoke", "--out", str(tmp_path)])
    printed = capsys.readouterr().out
    assert "plain, seed 0" in printed
    assert "nan" not in printed
    assert len(np.unique(ks.datasets.read_image(min(tmp_path.glob(f"{name}*.png"))))) > 50


def test_no_single_frame_tells_the_motion():
    video = example("cgc_video")
    digits = np.pad(np.full((1, 2, 2), 2550), [(0, 0), (0, 26), (0, 26)])  # a dot
    frames, motions = video["clips"](digits, 2000, np.random.default_rng(0))
    for frame in frames[..., 0].swapaxes(0, 1) == 1:
        for motion in range(8):
            _, y, x = np.nonzero(frame[motions == motion])
            assert abs(np.r_[y.mean(), x.mean()] - 15.5).max() < 1.6


@pytest.mark.slow
@pytest.mark.parametrize("gated", [True, False])
def test_the_decoder_sees_neither_later_words_nor_padding(gated):
    model = example("cgc_translation")["make_model"](9, 9, gated, width=8, depth=1)
    randomise(model)
    source, target = (
        np.array([[4, 5, 6, 3, 0, 0]] * 2),
        np.array([[2, 4, 5, 6, 7], [2, 4, 5, 8, 8]]),
    )
    logits = model.predict_on_batch([source, target])
    assert_close(logits[1, :3], logits[0, :3], 1e-6)
    assert abs(logits[1, 3] - logits[0, 3]).max() > 1e-3
    assert_close(model.predict_on_batch([source[:, :4], target]), logits)


def test_crowded_scenes_are_answered_as_their_pixels_show():
    crowded = example("crowded_scenes")
    inputs, answers, is_asked = crowded["examples"](20, np.random.default_rng(0))
    colours, most = list(crowded["COLOURS"].values()), 0
    for scene, slot in np.argwhere(is_asked):
        image, question = inputs["image"][scene], inputs["question"][scene, slot]
        colour, kind = colours[question[:6].argmax()], crowded["KINDS"][question[8:].argmax()]
        if kind == "same colour":
            count = int(crowded["LABELS"][answers[scene, slot]])
            assert 60 * count <= (image == colour).all(-1).sum() <= 121 * count
            most = max(most, count)
    assert most > 2


@pytest.mark.slow
@default_backend_only
@pytest.mark.parametrize("name", ["crowded_scenes", "sort_of_clevr_control"])
def test_the_relation_examples_run(name, capsys):
    example(name)["main"](["--steps", "2"])
    assert "closest" in capsys.readouterr().out


@pytest.mark.slow
@default_backend_only
def test_the_clevr_recipe_runs(tmp_path):
    root = unpacked("clevr_sample", tmp_path)
    options = "--epochs 1 --image-size 32 --score-on train --out"
    example("clevr")["main"]([str(root), *options.split(), str(tmp_path / "out")])
    assert len(ks.zoo.info(tmp_path / "out").labels) == 28

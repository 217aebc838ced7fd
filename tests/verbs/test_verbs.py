"""The verbs take a model in any form, and return data."""

import json
from pathlib import Path

import keras
import numpy as np
import own_data
import pytest
from helpers import assert_close
from own_data import POSITIONS

import keras_spatial as ks

NAME = "coordconv_classifier"


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def flat_weights(model):
    return np.concatenate(model.get_weights(), axis=None)


def test_predict_returns_a_dictionary_for_each_input_and_prints_nothing(capsys):
    found = ks.predict(NAME, [(40, 52), "7,9"])
    assert [(x["input"], x["position"]) for x in found] == [("40,52", [40, 52]), ("7,9", [7, 9])]
    assert all(0.5 < x["confidence"] <= 1 for x in found)
    assert found.lines[1].startswith("7,9: pixel 7,9")
    assert found.plot().axes
    found.write_json("found.json")
    assert json.loads(Path("found.json").read_bytes()) == list(found)
    assert capsys.readouterr().out == ""


def test_evaluate_returns_the_metrics_of_a_name_a_folder_or_a_model(capsys):
    pixels = POSITIONS @ [1, 64]
    pixels[:3] += 1  # so a model that is always right misses a quarter
    np.savez("data.npz", centre=POSITIONS, pixel=pixels)
    model = ks.zoo.load(NAME)
    ks.zoo.save(model, "mine")
    for given in (NAME, "mine", Path("mine"), model):
        assert ks.evaluate(given, "data.npz") == {"accuracy": 0.75}
    assert capsys.readouterr().out == ""


def test_demo_returns_predictions_that_follow_from_its_seed():
    model = ks.zoo.load(NAME)
    first, again, other = (ks.demo(model, seed) for seed in (1, 1, 2))
    assert first == again != other
    assert [x["input"] for x in first] == ["{},{}".format(*x["position"]) for x in first]


@pytest.mark.parametrize("form", ["name", "folder", "model", "builder"])
def test_train_takes_a_model_in_any_form(form):
    source = ks.zoo.load(NAME)
    ks.zoo.save(source, "mine")
    before, blueprint = flat_weights(source), source.blueprint
    given = {"name": NAME, "folder": "mine", "model": source, "builder": "cgc_resnet"}[form]
    if form == "builder":
        model = ks.train(given, own_data.photos(), "run", steps=2, depth=8, width=2, gated=False)
        assert (model.labels, model.blueprint.arguments["width"]) == (["dark", "light"], 2)
    else:
        model = ks.train(given, own_data.positions(), "run", steps=2, learning_rate=1e-3)
        assert 0 < abs(flat_weights(model) - before).max() < 2e-3  # Adam's two steps from there
    assert model.compiled
    assert np.array_equal(flat_weights(ks.zoo.load("run")), flat_weights(model))
    assert np.array_equal(flat_weights(source), before) and source.blueprint == blueprint
    assert source.optimizer.iterations.numpy() == 0
    assert np.array_equal(flat_weights(ks.zoo.load("mine")), before)


@pytest.mark.parametrize("from_scratch", [False, True])
def test_a_users_backbone_stays_as_it_is(from_scratch):
    backbone = keras.Sequential([keras.Input((None, None, 3)), keras.layers.Conv2D(2, 1)])
    source = ks.models.cgc_resnet(labels=["x", "y", "z"], backbone=backbone, image_size=8)
    before = flat_weights(source)
    model = ks.train(source, own_data.photos(), steps=2, from_scratch=from_scratch)
    assert model.labels == ks.zoo.info("runs/cgc_resnet").labels == ["dark", "light"]
    assert not np.array_equal(flat_weights(model.backbone), flat_weights(backbone))
    assert np.array_equal(flat_weights(source), before) and source.labels == ["x", "y", "z"]


def test_from_scratch_forgets_the_weights_and_follows_from_the_seed():
    data, options = own_data.positions(), {"steps": 1, "from_scratch": True}
    first, again, other = (
        flat_weights(ks.train(NAME, data, f"run{index}", seed=seed, **options))
        for index, seed in enumerate([1, 1, 2])
    )
    assert_close(again, first, 1e-6)
    for unlike in (other, flat_weights(ks.zoo.load(NAME))):
        assert abs(first - unlike).max() > 0.1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ks.predict(NAME, "1,2", questions="Where?"), "takes no `questions`"),
        (lambda: ks.predict(keras.Sequential(), "1,2"), "Received: Sequential"),
        (lambda: ks.evaluate(NAME, split="train"), "give `data`"),
        (lambda: ks.train(NAME, image_size=32), "own data takes no `image_size`"),
        (lambda: ks.train(NAME, steps=0), "`steps`"),
        (lambda: ks.train(NAME, learning_rate=0), "`learning_rate` must be above 0"),
        (lambda: ks.train(NAME, widht=4), "widht"),
        (lambda: ks.recipe("cgc_resnet"), "Only these have recipes"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_nothing(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
    assert not list(Path().iterdir())

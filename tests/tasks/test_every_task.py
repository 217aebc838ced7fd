"""Each task, from a builder's name and a user's files to an exported model."""

import json
from pathlib import Path

import keras
import numpy as np
import onnxruntime
import pytest
from helpers import assert_close
from own_data import CASES, COUNT, POSITIONS, SHADES

import keras_spatial as ks
from keras_spatial.export.signature import name_outputs, named_inputs, pack_inputs
from keras_spatial.models.blueprint import BUILDERS


class FirstWeights(keras.callbacks.Callback):
    def on_train_begin(self, logs=None):
        self.weights = [x.copy() for x in self.model.get_weights()]


def test_every_builder_has_a_case():
    assert CASES.keys() == BUILDERS.keys(), "Add a case to tests/own_data.py."


def scores_by_hand(name, found):
    """The metrics that follow from the predictions and from how the data was written."""

    def column(key):
        return np.array([result[key] for result in found])

    match name:
        case "cgc_resnet" | "classifier" | "relation_vqa":
            said = column("answer" if name == "relation_vqa" else "label")
            return {"accuracy": np.mean(said == [Path(x).parent.name for x in column("file")])}
        case "relation_text_qa":
            return {"accuracy": np.mean(column("answer") == np.resize(SHADES, COUNT))}
        case "coordconv_classifier":
            return {"accuracy": (column("position") == POSITIONS).all(1).mean()}
        case "coordconv_regressor":
            return {"error_px": np.hypot(*(column("position") - POSITIONS).T).mean()}
        case "coordconv_renderer":
            masks = column("mask") > 0.5
            hit = masks[np.arange(COUNT), POSITIONS[:, 1], POSITIONS[:, 0]]
            return {"iou": np.mean(hit / masks.sum((1, 2)).clip(1))}
    return {}


def check_json(name, found):
    found.write_json("found.json")
    written = json.loads(Path("found.json").read_bytes())
    if name == "faster_rcnn":
        assert [x["file_name"] for x in written["images"]] == [x["file"] for x in found]
        scores = [score for result in found for score in result["confidence"]]
        assert scores and [x["score"] for x in written["annotations"]] == pytest.approx(scores)
    else:
        assert written == [{key: np.array(x).tolist() for key, x in y.items()} for y in found]


def check_export(model):
    session = onnxruntime.InferenceSession(ks.export.to_onnx(model, "a.onnx"))
    rng = np.random.default_rng(0)
    feed = {
        name: rng.integers(1, 4, (2, *(size or 32 for size in x.shape[1:]))).astype(x.dtype)
        for name, x in named_inputs(model).items()
    }
    expected = name_outputs(model, model.predict(pack_inputs(model, feed), verbose=0))
    for output, wanted in zip(session.run(list(expected), feed), expected.values(), strict=True):
        assert_close(output, wanted, 2e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_a_task_trains_scores_predicts_and_exports(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    case, first = CASES[name], FirstWeights()
    data = case.write()

    model = ks.train(name, data, steps=3, batch_size=4, callbacks=[first], **case.arguments)

    folder = f"runs/{name}"
    assert not all(map(np.array_equal, first.weights, model.get_weights()))
    assert all(map(np.array_equal, ks.zoo.load(folder).get_weights(), model.get_weights()))
    record = ks.zoo.info(folder)
    assert record.builder == name and record.metrics

    scores = ks.evaluate(model, data)
    assert scores and all(type(x) is float and np.isfinite(x) for x in scores.values())

    found = ks.predict(model, case.inputs, **case.options)
    assert [set(result) for result in found] == [case.keys] * COUNT
    for metric, expected in scores_by_hand(name, found).items():
        assert scores[metric] == pytest.approx(expected, abs=1e-4)
    check_json(name, found)
    ks.plots.save(found.plot(), "found.png")
    assert len(np.unique(ks.datasets.read_image("found.png"))) > 10
    check_export(model)

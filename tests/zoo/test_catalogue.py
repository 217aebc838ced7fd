"""What holds for every shipped model. A new folder under `zoo/` joins with no edit here."""

import itertools
import os
import runpy
from pathlib import Path

import numpy as np
import pytest
from box_files import picture, voc, write
from helpers import assert_close, default_backend_only
from PIL import Image

import keras_spatial as ks
from keras_spatial.export.signature import name_outputs
from keras_spatial_zoo.catalogue import CATALOGUE

VOC_COPY = Path(os.environ.get("KERAS_SPATIAL_DATA", ""), "voc_test")


@pytest.fixture(scope="module", params=ks.zoo.list_models())
def record(request):
    record = ks.zoo.info(request.param)
    assert record.name == record.origin == request.param
    return record


@pytest.fixture(scope="module")
def model(record):
    return ks.zoo.load(record.name)


def test_no_folder_is_left_out_and_all_fit_in_the_wheel():
    assert (
        sorted(path.parent.name for path in CATALOGUE.glob("*/recipe.py")) == ks.zoo.list_models()
    )
    assert 0 < sum(path.stat().st_size for path in CATALOGUE.glob("*/*.h5")) < 45e6


def test_the_record_is_complete(record, model):
    assert "Not stated" not in record.summary().values()
    assert record.parameters == model.count_params()
    assert record.labels == model.labels
    if record.labels and not isinstance(model.output, dict):
        assert len(record.labels) == model.output.shape[-1]
    assert model.compiled
    card = (CATALOGUE / record.name / "README.md").read_text(encoding="utf-8")
    assert f"keras-spatial train {record.name}" in card
    assert record.data.terms in card


@default_backend_only
@pytest.mark.slow
def test_the_metrics_are_true(record, model, monkeypatch):
    assert record.metrics
    if "voc" in record.name and not VOC_COPY.exists():
        pytest.skip("Needs VOC 2007's test set as $KERAS_SPATIAL_DATA/voc_test, and 20 minutes.")
    if "voc" in record.name:
        monkeypatch.setenv("KERAS_SPATIAL_DATA", str(VOC_COPY.parent))
    # The test data has 300 of Imagenette's photos, so that is two standard errors.
    close = {"abs": 0.025} if "imagenette" in record.name else {"rel": 2e-3, "abs": 1e-3}
    assert ks.evaluate(model) == pytest.approx(record.metrics, **close)


def test_golden_outputs(record, model):
    inputs = ks.recipe(record.name).golden_inputs(model)
    golden = dict(np.load(CATALOGUE / record.name / "golden.npz"))
    outputs = name_outputs(model, model.predict(inputs, verbose=0))
    untrained = ks.zoo.load(record.name, pretrained=False)
    untrained = name_outputs(untrained, untrained.predict(inputs, verbose=0))
    assert outputs.keys() == golden.keys()
    for name, expected in golden.items():
        assert_close(outputs[name], expected, 1e-3)
        assert not np.allclose(untrained[name], expected, atol=0.05)


@default_backend_only  # the others export through it, as test_export checks
@pytest.mark.slow
def test_the_exports_give_the_golden_outputs_on_each_runtime(record, model, tmp_path):
    script = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks" / "runtimes.py"))
    feed = script["export"](model, tmp_path / "model", ks.recipe(record.name).golden_inputs(model))
    for runtime in ("ONNX Runtime", "LiteRT", "OpenCV DNN"):
        outputs = script["RUNTIMES"][runtime](tmp_path / "model", feed)
        for name, expected in np.load(CATALOGUE / record.name / "golden.npz").items():
            assert_close(outputs[name], expected, 1e-3)


@default_backend_only
@pytest.mark.slow
def test_the_demo_draws(record, model, tmp_path):
    found = ks.demo(model)
    assert found.lines
    ks.plots.save(found.plot(), tmp_path / "demo.png")
    assert len(np.unique(ks.datasets.read_image(tmp_path / "demo.png"))) > 50


@default_backend_only  # two_devices.py takes a step of every builder on each backend
@pytest.mark.slow
def test_the_recipe_runs(record, tmp_path, monkeypatch):
    rng = np.random.default_rng(0)
    noise = {"x": rng.integers(256, size=(25, 32, 32, 3), dtype="uint8"), "y": np.arange(25) % 10}
    parts = {f"{name}_{part}": noise[name] for name in noise for part in ("train", "test")}
    np.savez(tmp_path / "cifar10.npz", **parts)
    for split in ("train", "val"):
        (folder := tmp_path / "imagenette" / split).mkdir(parents=True)
        for index in range(3):
            Image.fromarray(noise["x"][index]).save(folder / f"{index}.png")
    for size, task, split in itertools.product(("en", "en-10k"), range(1, 21), ("train", "test")):
        (folder := tmp_path / "babi" / size).mkdir(parents=True, exist_ok=True)
        story = "1 Mary went to the garden.\n2 Where is Mary?\tgarden\n"
        (folder / f"qa{task}_{split}.txt").write_text(story * 2)
    for split, index in itertools.product(("trainval", "test"), range(3)):
        folder, box = tmp_path / f"voc_{split}", (index, 5, 50, 30)
        picture(folder / f"{index}.png", box)
        write(folder / f"{index}.xml", voc(("cat", box)))
        write(folder / f"ImageSets/Main/{split}.txt", "0\n1\n2")
    monkeypatch.setenv("KERAS_SPATIAL_DATA", str(tmp_path))
    ks.train(record.name, out=tmp_path / "run", steps=3)
    trained = ks.zoo.info(tmp_path / "run")
    same = ("builder", "arguments", "labels", "origin", "parameters", "data", "task")
    assert trained.model_dump(include=same) == record.model_dump(include=same)
    assert trained.metrics.keys() == record.metrics.keys()

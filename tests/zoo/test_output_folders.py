"""No command loses a file: not a user's, not another run's, and not an earlier save."""

import errno
import json
import os
from pathlib import Path

import numpy as np
import pytest
from helpers import default_backend_only

import keras_spatial as ks

pytestmark = default_backend_only


@pytest.fixture(scope="module")
def model():
    return ks.zoo.load("coordconv_renderer")


def contents(folder):
    return {x.relative_to(folder): x.read_bytes() for x in folder.rglob("*") if x.is_file()}


@pytest.mark.parametrize("names", [["record.json", "README.md"], ["model.weights.h5"]])
def test_files_that_only_have_a_saves_names_are_not_replaced(model, tmp_path, names):
    for name in names:
        (tmp_path / name).write_text('{"name": "mine"}')
    before = contents(tmp_path)
    with pytest.raises(FileExistsError, match=names[0]):
        ks.zoo.save(model, tmp_path)
    assert contents(tmp_path) == before


def test_an_edited_card_is_kept_and_a_generated_one_is_replaced(model, tmp_path):
    for task in ("One", "Two"):
        ks.zoo.save(model, tmp_path, task=task)
    assert len(contents(tmp_path)) == 3
    (tmp_path / "README.md").write_text("license: mit")
    with pytest.warns(UserWarning, match="card"):
        ks.zoo.save(model, tmp_path, task="Three")
    assert [x.read_text() for x in tmp_path.glob("README.*.md")] == ["license: mit"]
    assert "Three" in (tmp_path / "README.md").read_text()


def test_weights_that_are_not_finite_replace_no_save(model, tmp_path):
    ks.zoo.save(model, tmp_path)
    before, broken = contents(tmp_path), ks.zoo.load(tmp_path)
    broken.weights[-1].assign([np.nan])
    with pytest.raises(ValueError, match="NaN or infinite"):
        ks.zoo.save(broken, tmp_path)
    assert contents(tmp_path) == before


@pytest.mark.filterwarnings("ignore:The earlier save's card")
@pytest.mark.parametrize("renames", range(3))
def test_a_save_that_stops_between_renames_leaves_a_model(model, tmp_path, monkeypatch, renames):
    new = ks.zoo.load("coordconv_renderer", pretrained=False)
    ks.zoo.save(model, tmp_path)
    left = iter(range(renames))

    def stop_soon(path, target, rename=Path.replace):
        if next(left, None) is None:
            raise KeyboardInterrupt
        rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", stop_soon)
        ks.zoo.save(new, tmp_path)

    expected = new if renames else model
    assert all(map(np.array_equal, ks.zoo.load(tmp_path).get_weights(), expected.get_weights()))
    ks.zoo.save(model, tmp_path)
    assert not list(tmp_path.glob(".*"))


def test_a_full_disk_is_found_before_hdf5_writes(model, tmp_path, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(Path, "write_bytes", full)
    with pytest.raises(OSError, match="No space"):
        ks.zoo.save(model, tmp_path / "new" / "mine")
    assert not list(tmp_path.iterdir())


def test_a_saved_model_replaces_only_an_earlier_ones_files(model, tmp_path):
    ks.export.to_saved_model(ks.models.coordconv_classifier(image_size=2), tmp_path)
    mine = [tmp_path / name for name in ("assets/a.txt", "assets.extra/tf_serving_warmup_requests")]
    for file in mine:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    assert json.loads((tmp_path / "assets.extra/labels.json").read_text())[1] == "1,0"

    ks.export.to_saved_model(model, tmp_path)

    assert [file.read_text() for file in mine] == ["mine"] * 2
    assert not (tmp_path / "assets.extra/labels.json").exists()


@pytest.mark.slow
def test_the_lists_beside_an_onnx_file_are_current_and_never_a_users(model, tmp_path):
    small = {"units": 2, "hops": 1, "g_units": [2], "question_length": 2}
    reader = ks.models.relation_text_qa(vocabulary=["a"], labels=["x", "y"], **small)
    (tmp_path / "taken.labels.json").write_text("mine")
    with pytest.raises(FileExistsError, match=r"taken\.labels\.json"):
        ks.export.to_onnx(reader, tmp_path / "taken.onnx")

    ks.export.to_onnx(reader, tmp_path / "a.onnx")
    assert len(contents(tmp_path)) == 4
    ks.export.to_onnx(model, tmp_path / "a.onnx")
    assert sorted(x.name for x in tmp_path.iterdir()) == ["a.onnx", "taken.labels.json"]

import json
import shutil

import keras
import numpy as np
import pytest
from helpers import assert_close

import keras_spatial as ks
from keras_spatial_zoo.catalogue import CATALOGUE

NAME = "rn_sortofclevr"
INPUTS, _ = ks.datasets.sort_of_clevr(8, seed=30)


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(CATALOGUE / NAME, tmp_path / "copy")


def edit_record(folder, **changes):
    record = json.loads((folder / "record.json").read_text())
    (folder / "record.json").write_text(json.dumps({**record, **changes}))


def same_layers(one, other):
    return {
        layer.name: all(map(np.array_equal, layer.get_weights(), twin.get_weights()))
        for layer, twin in zip(one.layers, other.layers, strict=True)
        if layer.weights
    }


def test_listing_and_typos():
    assert NAME in ks.zoo.list_models("rn_*")
    assert ks.zoo.list_models("nothing*") == []
    with pytest.raises(ValueError, match=f"Did you mean '{NAME}'"):
        ks.zoo.load("RN-sortofclever")
    with pytest.raises(ValueError, match=f"The models are: .*{NAME}"):
        ks.zoo.info("xyz")


@pytest.mark.parametrize("count", [6, 10])
def test_num_classes_replaces_only_the_head(count):
    model = ks.zoo.load(NAME, num_classes=count)
    same = same_layers(model, ks.zoo.load(NAME))
    assert [name for name in same if not same[name]] == ["head"]
    assert model.labels == [str(index) for index in range(count)]


def test_an_override_that_fits_keeps_every_weight():
    model = ks.zoo.load(NAME, image_size=(64, 96))
    assert model.input["image"].shape == (None, 64, 96, 3)
    assert all(same_layers(model, ks.zoo.load(NAME)).values())


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"question_length": 12}, r"subject/kernel \(12, 34\)"),
        ({"num_classes": 3, "f_units": [128, 64]}, "f1/kernel"),
        ({"num_classes": 3, "f_units": [128]}, "nothing where the stored weights have f1"),
        ({"num_clases": 3}, "num_clases"),
        ({"backbone": keras.Sequential()}, "its own backbone"),
    ],
)
def test_any_other_mismatch_is_an_error(overrides, message):
    with pytest.raises(ValueError, match=message):
        ks.zoo.load(NAME, **overrides)


def test_untrained_has_the_same_architecture():
    untrained, trained = ks.zoo.load(NAME, pretrained=False), ks.zoo.load(NAME)
    assert [w.shape for w in untrained.weights] == [w.shape for w in trained.weights]
    assert not any(same_layers(untrained, trained).values())


def test_a_fine_tuned_model_comes_back_with_its_labels(tmp_path):
    labels = ["nö", "<b>|yes</b>", "3"]
    model = ks.zoo.load(NAME, labels=labels)
    model.fit(INPUTS, np.arange(8) % 3, verbose=0)
    ks.zoo.save(model, tmp_path / "mine")
    loaded, record = ks.zoo.load(tmp_path / "mine"), ks.zoo.info(tmp_path / "mine")
    assert loaded.labels == record.labels == labels
    assert (record.name, record.origin, record.metrics) == ("mine", NAME, {})
    assert_close(loaded.predict(INPUTS, verbose=0), model.predict(INPUTS, verbose=0), 1e-6)
    assert r"\<b\>\|yes" in (tmp_path / "mine" / "README.md").read_text(encoding="utf-8")

    ks.zoo.save(model, tmp_path / "mine", labels=["x", "y", "z"])
    assert all(same_layers(ks.zoo.load(tmp_path / "mine"), model).values())
    assert ks.zoo.info(tmp_path / "mine").labels == ["x", "y", "z"]
    with pytest.raises(ValueError, match="Expected 3 labels"):
        ks.zoo.save(model, tmp_path / "mine", labels=["x", "y"])


def test_saving_never_takes_a_users_files(tmp_path, folder):
    model = ks.zoo.load(NAME)
    (folder / "notes.txt").write_text("mine")
    ks.zoo.save(model, folder)
    assert (folder / "notes.txt").read_text() == "mine"
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(FileExistsError, match=r"README\.md"):
        ks.zoo.save(model, tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["README.md", "copy"]
    assert (tmp_path / "README.md").read_text() == "mine"


@pytest.mark.parametrize("file", ["model.weights.h5", "record.json"])
@pytest.mark.parametrize("damage", ["cut", "emptied", "flipped", "deleted"])
def test_a_damaged_file_is_named(folder, file, damage):
    content = bytearray((folder / file).read_bytes())
    content[len(content) // 2] ^= 0xFF
    (folder / file).write_bytes({"cut": content[:100], "flipped": content}.get(damage, b""))
    if damage == "deleted":
        (folder / file).unlink()
    with pytest.raises((ValueError, FileNotFoundError), match=file):
        ks.zoo.load(folder)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format_version": 2}, "update keras_spatial"),
        ({"builder": "os.system"}, "builder='os.system'"),
        ({"labels": ["a", "b"]}, "does not describe a model that fits"),
        ({"arguments": {"f_units": [128]}}, "does not describe a model that fits"),
    ],
)
def test_a_record_that_is_wrong_is_refused(folder, changes, message):
    edit_record(folder, **changes)
    with pytest.raises(ValueError, match=message):
        ks.zoo.load(folder)


def test_a_record_cannot_bring_code(folder):
    backbone = keras.Sequential([keras.Input((None, None, 3)), keras.layers.Lambda(lambda x: x)])
    edit_record(folder, arguments={"backbone": keras.saving.serialize_keras_object(backbone)})
    with pytest.raises(ValueError, match="Lambda"):
        ks.zoo.load(folder)


def test_a_record_saved_by_a_windows_editor_still_opens(folder):
    text = (folder / "record.json").read_text()
    (folder / "record.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert ks.zoo.info(folder) == ks.zoo.info(NAME)

"""What users stored with a release opens in every later one, and gives the same outputs."""

import keras
import numpy as np
import pytest
from helpers import assert_close, shared_file

import keras_spatial as ks

BUILDERS = [
    *("cgc_resnet", "cgc_resnet_backbone", "faster_rcnn", "faster_rcnn_backbone"),
    *("coordconv_classifier", "coordconv_regressor", "coordconv_renderer"),
    *("coordconv_gan", "coordconv_vae", "jigsaw_pretrainer"),
    *("relation_text_qa", "relation_vqa", "relation_vqa_words"),
]
STORED = [f"{name}/{form}" for name in BUILDERS for form in ("model.keras", "zoo")]
STORED.append("own_layers/model.keras")


def arrays_named(prefix, arrays):
    if prefix in arrays:
        return arrays[prefix]
    return {key.partition(".")[2]: x for key, x in arrays.items() if key.startswith(prefix)}


def test_no_stored_file_is_left_out():
    root = shared_file("../stored/v1")
    found = [x.relative_to(root).as_posix() for x in root.glob("*/*") if x.suffix != ".npz"]
    assert sorted(found) == sorted(STORED)


@pytest.mark.parametrize("name", STORED)
def test_version_1_opens_and_gives_its_outputs(name):
    path = shared_file(f"../stored/v1/{name}")
    model = ks.zoo.load(path) if path.is_dir() else keras.saving.load_model(path)
    stored = dict(np.load(path.with_name("expected.npz")))

    outputs = model.predict(arrays_named("input", stored), verbose=0)

    expected = arrays_named("output", stored)
    keras.tree.map_structure(lambda x, y: assert_close(x, y, 1e-3), outputs, expected)
    if (folder := path.with_name("zoo")).exists():
        assert model.labels == ks.zoo.info(folder).labels

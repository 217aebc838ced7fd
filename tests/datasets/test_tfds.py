import io

import numpy as np
import pytest
import tensorflow_datasets as tfds
import tfds_sets
from helpers import assert_close, default_backend_only
from PIL import Image

import keras_spatial as ks
import keras_spatial.datasets.tfds.builders
from keras_spatial.datasets.boxes.batches import BoxBatches
from keras_spatial.datasets.sort_of_clevr_scenes import ANSWERS

FIRST = 6
IN_ORDER = {"batch_size": 100, "shuffle": False}


def load_first(name, split, data_dir):
    """`tfds.load`, of a set that is cut to its first examples."""
    few = {"download_config": tfds.download.DownloadConfig(max_examples_per_split=FIRST)}
    options = {"data_dir": data_dir, "download_and_prepare_kwargs": few}
    return tfds.as_numpy(tfds.load(name, split=split, batch_size=-1, **options))


def learns_from(model, data):
    before = model.get_weights()
    loss = model.fit(data, verbose=0).history["loss"][0]
    return np.isfinite(loss) and not all(map(np.array_equal, before, model.get_weights()))


def tiny_detector(labels):
    return ks.models.faster_rcnn(labels=labels, width=6, head_units=[8], num_proposals=8)


@default_backend_only
def test_sort_of_clevr_is_the_generators_and_feeds_the_model(data_dir, shell):
    inputs, answers = ks.datasets.sort_of_clevr(500, seed=1, all_questions=True)
    loaded = load_first("sort_of_clevr", "validation", data_dir)
    for key, expected in {**inputs, "answer": answers}.items():
        np.testing.assert_array_equal(loaded[key], expected[:FIRST])
    data = ks.datasets.from_tfds("sort_of_clevr", "validation")
    assert data.labels == list(ANSWERS)
    words = load_first("sort_of_clevr/words", "validation", data_dir)["question_answer"]
    assert words["question"][0, 3] == b"What shape is closest to the red object?"
    np.testing.assert_array_equal(words["answer"].astype(str), np.take(ANSWERS, answers[:FIRST]))
    backwards = data.relabelled(ANSWERS[::-1])
    assert ks.zoo.load("rn_sortofclevr").evaluate(backwards, verbose=0)[1] > 0.95
    assert (
        float(shell("evaluate", "rn_sortofclevr", "--data", "tfds:sort_of_clevr").split()[-1])
        > 0.95
    )


@default_backend_only
def test_not_so_clevr_is_the_generators_and_feeds_its_models(data_dir, shell):
    loaded = load_first("not_so_clevr/uniform", "test", data_dir)
    for key, expected in ks.datasets.not_so_clevr("uniform")[1].items():
        np.testing.assert_array_equal(loaded[key], expected[:FIRST])
    data = ks.datasets.from_tfds("not_so_clevr/uniform", keys=("onehot", "centre"))
    assert ks.zoo.load("coordconv_regressor").evaluate(data, verbose=0) < 0.01
    assert "1.0000" in shell(
        "evaluate", "coordconv_renderer", "--data", "tfds:not_so_clevr/uniform"
    )
    with pytest.raises(ValueError, match="`keys` must be"):
        ks.datasets.from_tfds("not_so_clevr/uniform", keys=("center", "pixel"))


@default_backend_only
def test_two_shapes_is_the_generators(data_dir):
    expected = ks.datasets.two_shapes(2000, seed=2)[:FIRST]
    np.testing.assert_array_equal(load_first("two_shapes", "test", data_dir)["image"], expected)
    data = ks.datasets.from_tfds("two_shapes", "test", **IN_ORDER)
    np.testing.assert_array_equal(data[0], expected)


@default_backend_only
def test_scattered_mnist_goes_through_normalised_boxes_and_back(data_dir):
    images, targets = ks.datasets.scattered_mnist(FIRST, "test", seed=2)
    first = load_first("scattered_mnist", "test", data_dir)["objects"]["bbox"][0, 0]
    assert_close(first, targets["boxes"][0, 0, [1, 0, 3, 2]] / 64)
    read, found = ks.datasets.from_tfds("scattered_mnist", "test", image_size=64, **IN_ORDER)[0]
    np.testing.assert_array_equal(read, images)
    for key, values in found.items():
        assert_close(values, targets[key][:, : values.shape[1]])


def test_coco_gives_what_its_own_files_give_and_trains_a_detector(data_dir, tmp_path):
    builder, folder = tfds_sets.coco(data_dir, tmp_path)
    data = ks.datasets.from_tfds("coco_sample", image_size=(48, 64), shuffle=False)
    assert data.labels == builder.info.features["objects"]["label"].names
    assert data.labels[:2] == ["person", "bicycle"]
    direct = ks.datasets.read_boxes(folder).relabelled(data.labels).targets()
    assert data.targets().keys() == {"boxes", "labels", "crowd_boxes", "crowd_labels"}
    for key, values in data.targets().items():
        assert_close(values, direct[key], 1e-2)
    assert learns_from(tiny_detector(data.labels), data)


@default_backend_only
@pytest.mark.slow
def test_voc_gives_what_its_own_files_give_and_serves_the_shell(data_dir, tmp_path, shell):
    _, folder = tfds_sets.voc(data_dir, tmp_path)
    data = ks.datasets.from_tfds("bccd_sample", "test[:4]")
    direct = ks.datasets.read_boxes(folder, split="test")
    direct = BoxBatches(direct.examples[:4], data.labels, direct.how)
    assert data.labels == ["wbc", "rbc", "platelets"]
    for key, values in data.targets().items():
        assert_close(values, direct.targets()[key], 1e-2)

    ks.zoo.save(tiny_detector(["cell"]), tmp_path / "tiny")
    shell(
        "train",
        "tiny",
        "--data",
        "tfds:bccd_sample",
        "--steps",
        1,
        "--image-size",
        64,
        "--out",
        "run",
    )
    record = ks.zoo.info(tmp_path / "run")
    assert (sorted(record.labels), record.data.name) == (
        sorted(data.labels),
        "bccd_sample-1.0.0-train",
    )
    assert "map50" in shell("evaluate", "run", "--data", "tfds:bccd_sample")


@default_backend_only
@pytest.mark.slow
def test_clevr_gives_what_its_own_files_give_and_trains_a_model(data_dir, tmp_path, shell):
    def questions(data):
        inputs, answers, weights = data[0]
        return sorted(
            (image.tobytes(), [data.vocabulary[token] for token in tokens], data.labels[answer])
            for image, *row in zip(
                inputs["image"], inputs["question"], answers, weights, strict=True
            )
            for tokens, answer, weight in zip(*row, strict=True)
            if weight
        )

    _, folder = tfds_sets.clevr(data_dir, tmp_path)
    data = ks.datasets.from_tfds("clevr_sample", image_size=16)
    assert len(questions(data)) == 62
    assert questions(data) == questions(ks.datasets.read_clevr(folder, "train", 16, batch_size=32))
    assert ks.datasets.from_tfds("clevr_sample", "test", image_size=16).labels == []

    small = {"image_size": 16, "g_units": [8], "f_units": [8], "lstm_units": 4}
    model = ks.models.relation_vqa(vocabulary=data.vocabulary, labels=data.labels, **small)
    assert learns_from(model, data)
    ks.zoo.save(model, tmp_path / "tiny")
    assert "accuracy" in shell("evaluate", "tiny", "--data", "tfds:clevr_sample")


@default_backend_only
def test_a_split_with_no_targets_is_not_scored_and_boxes_follow_stored_pixels(data_dir, tmp_path):
    turned, exif = io.BytesIO(), Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (40, 20)).save(turned, "JPEG", exif=exif)
    cat = {"bbox": tfds.features.BBox(0.1, 0.5, 0.6, 1.0), "label": "cat", "is_difficult": True}
    objects = {
        "bbox": tfds.features.BBoxFeature(),
        "label": tfds.features.ClassLabel(names=["cat"]),
        "is_difficult": np.bool_,
    }
    features = tfds.features.FeaturesDict(
        {"image": tfds.features.Image(), "objects": tfds.features.Sequence(objects)}
    )
    splits = {
        name: [{"image": turned.getvalue(), "objects": found}]
        for name, found in {"validation": [cat], "test": []}.items()
    }
    builder = tfds_sets.build("turned", features, splits, data_dir)
    assert ks.datasets.tfds.unpacking.TFDSSet(builder).split_to_score() == "validation"
    data = ks.datasets.from_tfds(builder, "validation")
    assert_close(data.examples[0].boxes, [[20, 2, 40, 12]])
    assert data.examples[0].is_difficult.tolist() == [True]
    assert ks.datasets.read_image(data.files[0]).shape == (20, 40, 3)


@default_backend_only
@pytest.mark.slow
def test_a_classification_set_feeds_a_classifier_and_a_generative_model(data_dir, tmp_path, shell):
    _, examples = tfds_sets.imagenette(data_dir, tmp_path)
    data = ks.datasets.from_tfds("imagenette_sample", image_size=16, **IN_ORDER)
    images, classes = data[0]
    assert [data.labels[index] for index in classes] == [x["label"] for x in examples]
    expected = [ks.datasets.read_image(x["image"], 16, crop=True) for x in examples]
    np.testing.assert_array_equal(images, expected)

    model = ks.models.cgc_resnet(labels=data.labels, depth=8, width=2, gated=False)
    assert learns_from(model, data)
    ks.zoo.save(model, tmp_path / "tiny")
    assert "accuracy" in shell("evaluate", "tiny", "--data", "tfds:imagenette_sample@train[:50%]")
    pictures = ks.datasets.from_tfds("imagenette_sample", image_size=16, images_only=True)
    assert pictures.labels == []
    assert learns_from(ks.models.coordconv_vae(image_size=16, width=2, latent_dim=2), pictures)


def test_array_records_grey_pictures_and_names_that_suit_no_folder(data_dir, tmp_path):
    _, examples = tfds_sets.grey_with_odd_names(data_dir, tmp_path)
    data = ks.datasets.from_tfds("grey", image_size=28, **IN_ORDER)
    assert data.labels[:2] == ["T-shirt/top", "Trouser"]
    examples.sort(key=lambda example: example["label"])
    images, classes = data[0]
    assert classes.tolist() == [example["label"] for example in examples]
    np.testing.assert_array_equal(images, [x["image"].repeat(3, axis=-1) for x in examples])


@default_backend_only
def test_mistakes_get_a_message(data_dir, shell):
    load_first("two_shapes", "test", data_dir)
    train = "train", "coordconv_vae_shapes", "--data"
    assert "Did you mean 'two_shapes'?" in shell(*train, "tfds:two_shape", fails=True)
    assert "['train', 'test']" in shell(*train, "tfds:two_shapes@valid", fails=True)
    with pytest.raises(TypeError, match="name or its builder"):
        ks.datasets.from_tfds(tfds.load("two_shapes", split="test"))

"""One rule for splits, for folders of classes and of boxes."""

import shutil

import pytest
from box_files import coco, picture, voc, write

from keras_spatial.datasets import read_boxes, read_images
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.image_sets import ImageSet

BOX = (8, 10, 40, 30)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def fill(root, *folders, boxes=False):
    """Give each folder an image that is named after its position."""
    for index, folder in enumerate(folders):
        picture(root / folder / f"{index}.png")
        if boxes:
            write(root / folder / f"{index}.xml", voc(("x", BOX)))


def numbers(data):
    return sorted(int(file.stem) for file in data.files)


@pytest.mark.parametrize(
    ("train", "held_out", "split"),
    [
        ("train/{}", "validation/{}", "val"),
        ("Training/{}", "Testing/{}", "test"),
        ("seg_train/{}", "seg_test/{}", "test"),
        ("seg_train/seg_train/{}", "seg_test/seg_test/{}", "test"),
        ("{}/train", "{}/val", "valid"),
        ("archive/pets/train/{}/day 1", "archive/pets/test/{}", "test"),
        ("TrainImages/{}", "TestImages/{}", "test"),
        ("train/images/{}", "val/images/{}", "val"),
        ("{}", "test/{}", "test"),
        ("Training/train/{}", "Evaluation/val/{}", "val"),
    ],
)
def test_split_folders_are_not_classes(train, held_out, split, tmp_path):
    fill(tmp_path, train.format("cat"), train.format("dog"), held_out.format("Dog"))
    first, second = read_images(tmp_path, 4), read_images(tmp_path, 4, split=split)
    assert first.labels == second.labels == ["cat", "dog"]
    assert (numbers(first), first.classes.tolist()) == ([0, 1], [0, 1])
    assert (numbers(second), second.classes.tolist()) == ([2], [1])
    assert numbers(read_images(tmp_path, 4, split="all")) == [0, 1, 2]


@pytest.mark.parametrize(
    "folders",
    [
        ["blood_smear", "covid test", "urine_test"],
        ["bus", "car", "train"],
        ["bus/red", "car/red", "train/steam"],
        ["bus", "car", "train/steam"],
        ["car", "test tube", "train"],
    ],
)
def test_a_word_alone_makes_no_split(folders, tmp_path):
    fill(tmp_path, *folders, boxes=True)
    assert numbers(read_boxes(tmp_path)) == [0, 1, 2]
    data = read_images(tmp_path, 4)
    assert (numbers(data), data.labels) == ([0, 1, 2], [x.split("/")[0] for x in folders])


def test_a_word_alone_makes_no_split_of_a_json_file(tmp_path):
    for index, name in enumerate(["blood_smear", "urine_test"]):
        picture(tmp_path / f"{index}.png")
        write(tmp_path / f"{name}.json", coco({1: f"{index}.png"}, {1: "x"}, (1, 1, BOX)))
    with pytest.warns(UserWarning, match="name no split"):
        assert numbers(read_boxes(tmp_path)) == [0, 1]


def test_a_lone_train_folder_is_a_split_and_may_hold_trains(tmp_path):
    fill(tmp_path, "train/car", "train/train")
    assert read_images(tmp_path, 4).labels == ["car", "train"]


@pytest.mark.parametrize("other", ["unlabelled", "more/cat"])
def test_a_train_folder_of_classes_is_a_split_beside_one_other(other, tmp_path):
    fill(tmp_path, "train/cat", "train/dog", other)
    with pytest.warns(UserWarning, match=r"in no split, left out \(1\)"):
        assert read_images(tmp_path, 4).labels == ["cat", "dog"]


def test_images_without_classes_are_accounted_for(tmp_path):
    folders = ["seg_train/seg_train/cat", "seg_train/seg_train/dog", "seg_test/seg_test"]
    fill(tmp_path, *folders, "seg_pred/seg_pred")
    with pytest.warns(UserWarning, match=r"in no split, left out \(1\): .*3\.png") as caught:
        data = read_images(tmp_path, 4)
    assert (data.labels, data.notes) == (["cat", "dog"], [str(caught[0].message)])
    found = ImageSet(tmp_path)
    assert [found.has_targets(x) for x in ("train", "val", "test")] == [True, False, False]
    assert (found.files("test")[0].stem, found.classes(found.files("test"))) == ("2", None)
    assert numbers(read_images(tmp_path, 4, split="all", images_only=True)) == [0, 1, 2, 3]


def test_stray_images_and_empty_classes_are_named(tmp_path):
    fill(tmp_path, "cat", "dog", ".")
    (tmp_path / "bird").mkdir()
    with pytest.warns(UserWarning):
        data = read_images(tmp_path, 4)
    assert (data.labels, numbers(data)) == (["cat", "dog"], [0, 1])
    assert [note.rpartition("/")[2] for note in data.notes] == ["bird", "2.png"]


def test_a_flat_folder_with_a_small_subfolder_has_no_classes(tmp_path):
    fill(tmp_path, ".", ".", "old")
    with pytest.warns(UserWarning, match="not taken for classes.*old"):
        data = read_images(tmp_path, 4)
    assert (data.labels, numbers(data)) == ([], [0, 1, 2])


def test_names_that_look_alike_are_one_class(tmp_path):
    fill(tmp_path, "train/caf\u00e9 noir", "train/tea", "val/cafe\u0301\u00a0noir")
    assert read_images(tmp_path, 4, split="val").labels == ["caf\u00e9 noir", "tea"]
    for index, name in enumerate(
        ["caf\u00e9 noir", "cafe\u0301\u00a0noir", "caf\u00e9 noir\u200b"]
    ):
        write(tmp_path / f"{index}.xml", voc((name, BOX)))
    assert read_boxes(tmp_path).labels == ["caf\u00e9 noir"]


@pytest.mark.parametrize("read", [read_images, read_boxes])
@pytest.mark.parametrize("lists", [("trainval", "test"), ("train", "val")])
def test_an_image_in_two_lists_is_not_trained_on(read, lists, tmp_path):
    fill(tmp_path, "cat", "dog", "dog", boxes=True)
    write(tmp_path / f"{lists[0]}.txt", "# the first batch\ncat/0.png 0\n1\n2\n")
    write(tmp_path / f"{lists[1]}.txt", "dog/2.png\n")
    with pytest.warns(UserWarning, match=r"left out of training \(1\): .*2\.png"):
        assert numbers(read(tmp_path, 16)) == [0, 1]
    assert numbers(read(tmp_path, 16, split=lists[1])) == [2]


def test_a_copy_of_a_test_image_is_not_trained_on(tmp_path):
    fill(tmp_path, "train/cat", "train/cat", "test/cat")
    shutil.copy(tmp_path / "train/cat/1.png", tmp_path / "test/cat")
    with pytest.warns(UserWarning, match=r"left out of training \(1\): .*1\.png"):
        assert numbers(read_images(tmp_path, 4)) == [0]


@pytest.mark.parametrize("kind", [ImageSet, BoxSet])
def test_both_kinds_of_set_answer_without_decoding(kind, tmp_path):
    fill(tmp_path, "train/x", "valid/x", boxes=True)
    write(tmp_path / "valid/x/1.png", "not an image")
    data = kind(tmp_path)
    assert [data.has_targets(x) for x in ("train", "val", "test")] == [True, True, False]
    assert (data.labels, data.files("val")) == (["x"], [tmp_path / "valid/x/1.png"])
    with pytest.raises(ValueError, match="has the splits"):
        data.files("test")

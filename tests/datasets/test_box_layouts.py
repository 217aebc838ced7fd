"""Boxes as labelling tools and training frameworks lay them out."""

import json

import pytest
from box_files import coco, picture, voc, write

from keras_spatial.datasets import read_boxes
from keras_spatial.datasets.boxes.box_sets import BoxSet

BOX = (8, 10, 40, 30)
ROW = "0 0.3 0.5 0.4 0.5"
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def paths(files, root):
    return [file.relative_to(root).as_posix() for file in files]


def cvat_attribute(name, value):
    pair = f"<name>{name}</name><value>{value}</value>"
    return f"<attributes><attribute>{pair}</attribute></attributes>"


def coco_with(**attributes):
    content = json.loads(coco({1: "a.png"}, {1: "x"}, (1, 1, [8, 10, 32, 20])))
    content["annotations"][0]["attributes"] = attributes
    return json.dumps(content)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.xml", voc(("x", BOX), inside="<difficult>1</difficult>"), True),
        ("a.xml", voc(("x", BOX), inside="<difficult>0</difficult>"), False),
        ("a.xml", voc(("x", BOX), inside=cvat_attribute("difficult", "True")), True),
        ("a.json", coco_with(difficult=True, rotation=0.0), True),
        ("a.json", coco_with(difficult="false", rotation="0.0"), False),
    ],
)
def test_difficult_objects_are_marked(name, text, expected, tmp_path):
    picture(tmp_path / "a.png")
    write(tmp_path / name, text)
    assert read_boxes(tmp_path).examples[0].is_difficult.tolist() == [expected]


@pytest.mark.parametrize(
    ("angle", "expected"), [(90, [14, 4, 34, 36]), (330.0, [5.144, 3.34, 42.856, 36.66])]
)
@pytest.mark.parametrize("name", ["a.xml", "a.json"])
def test_a_rotated_box_becomes_the_upright_one_around_it(name, angle, expected, tmp_path):
    picture(tmp_path / "a.png")
    as_voc = voc(("x", BOX), inside=cvat_attribute("rotation", angle))
    write(tmp_path / name, as_voc if name == "a.xml" else coco_with(rotation=angle))
    with pytest.warns(UserWarning, match=r"Rotated boxes.*\(1\): a\.png"):
        assert read_boxes(tmp_path).examples[0].boxes[0] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("mask", ["masks/f1.png", "masks/f1.jpg", "images/f1.png"])
@pytest.mark.parametrize("name", ["images/f1.jpg", "f1.jpg"])
def test_a_mask_does_not_stand_in_for_a_missing_image(name, mask, tmp_path):
    for file in ("images/f0.jpg", mask.replace("f1", "f0"), mask):
        picture(tmp_path / file)
    write(tmp_path / "a.json", coco({0: "images/f0.jpg", 1: name}, {1: "x"}, (1, 1, BOX)))
    with pytest.raises(ValueError, match=r"f1\.jpg.*no such image"):
        read_boxes(tmp_path)


@pytest.mark.parametrize(
    ("home", "labels", "text"),
    [("JPEGImages", "Annotations/{}.xml", voc(("x", BOX))), ("images", "labels/{}.txt", ROW)],
    ids=["voc", "yolo"],
)
def test_the_formats_own_folder_wins(home, labels, text, tmp_path):
    for stem in "ab":
        picture(tmp_path / home / f"{stem}.jpg")
        picture(tmp_path / "AnnotationsVisualization" / f"{stem}.jpg")
        write(tmp_path / labels.format(stem), text)
    with pytest.warns(UserWarning, match=r"no annotation names, left out \(2\)"):
        assert paths(read_boxes(tmp_path).files, tmp_path) == [f"{home}/a.jpg", f"{home}/b.jpg"]
    (tmp_path / home / "b.jpg").unlink()
    with pytest.raises(ValueError, match="no such image"):
        read_boxes(tmp_path)


def test_cocos_files_for_other_tasks_are_passed_over(tmp_path):
    picture(tmp_path / "images/a.png")
    write(tmp_path / "annotations/instances_train.json", coco_with())
    write(tmp_path / "annotations/labels_train.json", coco({1: "a.png"}, {1: "indoors"}, (1, 1)))
    assert read_boxes(tmp_path).labels == ["x"]


def yolo_set(root):
    for index, split in enumerate(["train", "val"]):
        picture(root / f"images/{split}/{index}.png")
        write(root / f"labels/{split}/{index}.txt", ROW)


SPLITS = "train: images/train\nval: images/val\n"


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("cats.yaml", f"path: datasets/cats\n{SPLITS}"),
        ("cats.yaml", f"path: cats\n{SPLITS}"),
        ("cats.yaml", f"path: C:\\Users\\me\\Datasets\\Cats\n{SPLITS}"),
        ("cats.yaml", SPLITS.replace("images", "datasets/cats/images")),
        ("yolo/data/cats.yaml", f"path: ../datasets/cats\n{SPLITS}test:  # optional\n"),
        ("far/away/from/it.yaml", "path: {root}/datasets/cats\n" + SPLITS),
        ("far/away/from/it.yaml", SPLITS.replace("images", "{root}/datasets/cats/images")),
        ("datasets/cats/data.yaml", f"path: /content/drive/mine\n{SPLITS}"),
    ],
)
def test_a_yaml_leads_to_its_own_data(file, settings, tmp_path):
    for name in ("cats", "dogs"):
        yolo_set(tmp_path / "datasets" / name)
    path = write(tmp_path / file, settings.format(root=tmp_path) + "names: [cat]")
    expected = ["images/train/0.png", "images/val/1.png"]
    cats = tmp_path / "datasets/cats"
    assert paths(BoxSet(path).files(), cats) == expected[:1]
    assert paths(BoxSet(path.parent).files("all"), cats) == expected


def test_a_yaml_may_only_count_its_classes(tmp_path):
    for index, day in enumerate(["monday", "tuesday"]):
        picture(tmp_path / day / f"{index}.png")
        write(tmp_path / day / f"{index}.txt", ROW)
    write(tmp_path / "data.yaml", "train: monday\nval: tuesday\nnc: 3")
    data = read_boxes(tmp_path)
    assert (data.labels, paths(data.files, tmp_path)) == (["0", "1", "2"], ["monday/0.png"])


def test_a_yaml_of_names_alone_leaves_the_splits_to_the_folders(tmp_path):
    yolo_set(tmp_path)
    data = read_boxes(write(tmp_path / "config/data.yaml", "names: [x]"))
    assert paths(data.files, tmp_path) == ["images/train/0.png"]


def test_a_dead_path_is_an_error_unless_it_is_the_test_splits(tmp_path):
    yolo_set(tmp_path)
    write(tmp_path / "data.yaml", f"{SPLITS}test: ../test/images\nnames: [x]")
    with pytest.warns(UserWarning, match=r"no images \(1\): test: \.\./test/images"):
        assert len(read_boxes(tmp_path).files) == 1
    write(tmp_path / "data.yaml", "train: images/train\nval: ../valid/images\nnames: [x]")
    with pytest.raises(ValueError, match=r"data\.yaml has `val: \.\./valid/images`"):
        read_boxes(tmp_path)


@pytest.mark.parametrize("given", [".", "obj.data"])
def test_darknet(given, tmp_path):
    for index, split in enumerate(["train", "test"]):
        picture(tmp_path / f"obj/{index}.png")
        write(tmp_path / f"obj/{index}.txt", ROW)
        write(tmp_path / f"{split}.txt", f"# mine\n/content/data/obj/{index}.png\n")
    write(tmp_path / "train.txt", "obj/0.")
    write(tmp_path / "obj.names", "mask\n")
    write(tmp_path / "coco.names", "person\n")
    lines = ["classes= 1", "train = data/train.txt", "valid = valid.txt", "names = data/obj.names"]
    write(tmp_path / "obj.data", "\n".join(lines))
    with pytest.warns(UserWarning, match=r"valid: valid\.txt"):
        train, test = (read_boxes(tmp_path / given, split=x) for x in (None, "test"))
    assert train.labels == ["mask"]
    assert (paths(train.files, tmp_path), paths(test.files, tmp_path)) == (
        ["obj/0.png"],
        ["obj/1.png"],
    )


def test_xml_in_an_encoding_that_cannot_be_read_names_it(tmp_path):
    picture(tmp_path / "a.png")
    write(
        tmp_path / "a.xml", '<?xml version="1.0" encoding="gb2312"?>' + voc(("猫", BOX)), "gb2312"
    )
    with pytest.raises(ValueError, match=r"a\.xml declares the encoding gb2312.*UTF-8"):
        read_boxes(tmp_path)

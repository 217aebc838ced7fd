import json

import numpy as np
import pytest
from box_files import coco, picture, voc, write
from helpers import unpacked
from PIL import Image

from keras_spatial.datasets import read_boxes

BOX = (8, 10, 40, 30)
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def content(data):
    return {
        x.file.name: [
            (name, *box.round(3).tolist()) for name, box in zip(x.names, x.boxes, strict=True)
        ]
        for x in data.examples
    }


def save_as(kind, folder, name="Kätzchen", spoil=str, encoding="utf-8"):
    picture(folder / "Fotos" / "a.b.JPG", BOX, format="JPEG")
    files = {
        "voc": {"marks/a.b.xml": voc((name, BOX))},
        "coco": {"x/y.json": coco({7: "C:\\me\\a.b.jpg"}, {0: name}, (7, 0, [8, 10, 32, 20]))},
        "yolo": {"txt/a.b.txt": "0 0.3 0.5 0.4 0.5\n", "classes.txt": f"{name}\n"},
        "yaml": {"txt/a.b.txt": "0 0.3 0.5 0.4 0.5\n", "d.yaml": f"names:\n  0: {name}\n"},
    }
    for file, text in files[kind].items():
        write(folder / file, spoil(text), encoding)
    for junk in (".DS_Store", "Fotos/._a.b.jpg", ".cache/b.jpg", "README.txt"):
        write(folder / junk, "not data")


@pytest.mark.parametrize("kind", ["voc", "coco", "yolo", "yaml"])
@pytest.mark.parametrize("from_windows", [False, True])
def test_every_format_gives_the_same(kind, from_windows, tmp_path):
    style = (lambda text: text.replace("\n", "  \r\n\r\n"), "utf-8-sig") if from_windows else ()
    save_as(kind, tmp_path, "Kätzchen", *style)
    data = read_boxes(tmp_path, 40)
    assert (data.labels, content(data)) == (["Kätzchen"], {"a.b.JPG": [("Kätzchen", *BOX)]})
    images, targets = data[0]
    assert (images.shape, images.dtype, list(targets)) == (
        (1, 40, 40, 3),
        "uint8",
        ["boxes", "labels"],
    )
    assert targets["boxes"].tolist() == [[[4, 5, 20, 15]]]


def test_voc_as_tools_write_it(tmp_path):
    part = "<part><name>hand</name><bndbox><xmin>1</xmin></bndbox></part>"
    picture(tmp_path / "a.png")
    picture(tmp_path / "b.png")
    write(tmp_path / "a.xml", voc((" person ", (0, "0,5", 20.5, 9)), size=(0, 0), inside=part))
    write(tmp_path / "other.xml", voc(filename="b.png"))
    assert content(read_boxes(tmp_path)) == {"a.png": [("person", 0, 0.5, 20.5, 9)], "b.png": []}


def test_what_is_mended_or_left_out_is_named(tmp_path):
    picture(tmp_path / "a.png")
    picture(tmp_path / "unlabelled.png")
    boxes = [(40, 30, 8, 10), (-9, 0, 99, 20), (5, 5, 5, 9), (90, 0, 99, 9)]
    write(tmp_path / "a.xml", voc(*(("x", box) for box in boxes)))
    with pytest.warns(UserWarning) as caught:
        data = read_boxes(tmp_path)
    assert content(data) == {"a.png": [("x", *BOX), ("x", 0, 0, 80, 20)]}
    assert [str(x.message) for x in caught] == data.notes
    expected = ["unlabelled.png", "left out (2): a.png", "order (1): a.png", "image (1): a.png"]
    assert all(words in note for words, note in zip(expected, data.notes, strict=True))


def test_coco_goes_by_name_and_keeps_crowds_apart(tmp_path):
    picture(tmp_path / "train" / "a.png")
    picture(tmp_path / "valid" / "a.png", BOX)
    box = [8, 10, 32, 20]
    train = coco({0: "a.png"}, {0: "dog", 9: "cat"}, (0, 0, box), (0, 9, [0, 0, 50, 40], 1))
    write(tmp_path / "train" / "_annotations.coco.json", train)
    write(
        tmp_path / "valid" / "_annotations.coco.json", coco({"0": "a.png"}, {1: "dog"}, (0, 1, box))
    )
    train, val = read_boxes(tmp_path), read_boxes(tmp_path, split="validation")
    assert train.labels == val.labels == ["cat", "dog"]
    assert [x.files[0].parent.name for x in (train, val)] == ["train", "valid"]
    assert train[0][1]["labels"].tolist() == val[0][1]["labels"].tolist() == [[1]]
    assert train[0][1]["crowd_boxes"].tolist() == [[[0, 0, 50, 40]]]
    assert val.relabelled(["bird", "ant", "Dog"])[0][1]["labels"].tolist() == [[2]]
    with pytest.raises(ValueError, match=r"\['dog'\], which are not among"):
        val.relabelled(["cat"])


@pytest.mark.parametrize(
    "row",
    [
        "1,0.3,0.5,0.4,0.5",
        "1, 0.3, 0.5, 0.4, 0.5,",
        "1;0,3;0,5;0,4;0,5",
        "1 0,3 0,5 0,4 0,5",
        "1.0\t.3\t5e-1\t0.4\t0.5",
        "traffic light 0.3 0.5 0.4 0.5",
        "# boxes\n\n1 0.1 0.25 0.5 0.25 0.3 0.75\n",
    ],
)
def test_yolo_rows_and_background_pictures(row, tmp_path):
    for name in "abc":
        picture(tmp_path / "images" / f"{name}.png")
    write(tmp_path / "labels" / "a.txt", row)
    write(tmp_path / "labels" / "b.txt", "")
    write(tmp_path / "data.yaml", "names: [no, traffic light]")
    with pytest.warns(UserWarning, match=r"background \(1\): .*c\.png"):
        data = read_boxes(tmp_path)
    assert data.labels == ["no", "traffic light"]
    assert content(data) == {"a.png": [("traffic light", *BOX)], "b.png": [], "c.png": []}


def test_yaml_splits_with_other_names_and_repeated_stems(tmp_path):
    for index, day in enumerate(["monday", "tuesday"]):
        picture(tmp_path / day / "images" / "1.png", *[BOX] * index)
        write(tmp_path / day / "labels" / "1.txt", f"{index} 0.3 0.5 0.4 0.5")
    settings = "train: /home/me/monday/images\nval: ../tuesday/images\nnames: [a, b]"
    path = write(tmp_path / "data.yaml", settings)
    assert content(read_boxes(path)) == {"1.png": [("a", *BOX)]}
    assert content(read_boxes(tmp_path, split="val")) == {"1.png": [("b", *BOX)]}
    with pytest.raises(ValueError, match=r"splits \['all', 'train', 'trainval', 'val'\]"):
        read_boxes(tmp_path, split="test")


ROW = "0 0.3 0.5 0.4 0.5"


def listing(name):
    return coco({1: name}, {1: "x"}, (1, 1, BOX))


@pytest.mark.parametrize(
    "files",
    [
        {
            "Sets/train.txt": "a",
            "Sets/test.txt": "b",
            "Sets/x_test.txt": "a -1",
            "a.xml": voc(("x", BOX)),
            "b.xml": voc(),
            "SegmentationClass/a.png": "",
        },
        {
            "pets_train.txt": "data/images/a.png",
            "pets_test.txt": "./b.png",
            "a.txt": ROW,
            "b.txt": "",
        },
        {"d.yaml": "train: images\ntest: more/images\nnames: [x]", "a.txt": ROW, "b.txt": ""},
        {"trainset.json": listing("a.png"), "testset.json": listing("b.png")},
        {"train_val.json": listing("a.png"), "test.json": listing("b.png")},
        {"rest.json": listing("a.png"), "test.json": listing("b.png")},
    ],
)
def test_the_default_split_leaves_the_test_pictures_unseen(files, tmp_path):
    picture(tmp_path / "images" / "a.png")
    picture(tmp_path / "more" / "images" / "b.png")
    for name, text in files.items():
        write(tmp_path / name, text)
    assert list(content(read_boxes(tmp_path))) == ["a.png"]
    assert list(content(read_boxes(tmp_path, split="test"))) == ["b.png"]


def test_boxes_never_go_to_a_namesake_in_another_split(tmp_path):
    picture(tmp_path / "images" / "train" / "0.png")
    picture(tmp_path / "images" / "val" / "1.png")
    write(tmp_path / "labels" / "train" / "1.txt", ROW)
    with pytest.raises(ValueError, match="no such image"):
        read_boxes(tmp_path)


def test_overlapping_splits_are_named(tmp_path):
    picture(tmp_path / "a.png")
    for name in ("train.json", "val.json"):
        write(tmp_path / name, listing("a.png"))
    with pytest.warns(UserWarning, match=r"also in val or test, kept.*\(1\)"):
        read_boxes(tmp_path)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "1 images and no annotations"),
        ({"a.txt": ""}, "have no boxes"),
        ({"z.txt": ROW}, r"z\.txt names 'z'"),
        ({"a.txt": f"\n{ROW} 0.9"}, r"a\.txt, line 2: .*confidence"),
        ({"a.txt": "0 0.3 0.5"}, r"a\.txt, line 1: expected"),
        ({"a.txt": "100," * 500 + "x"}, r"a\.txt, line 1: .* must be numbers"),
        ({"a.txt": "0 8 10 32 20"}, r"a\.txt, line 1: .*not pixels"),
        ({"a.txt": "3" + ROW[1:], "classes.txt": "cat"}, r"a\.txt, line 1: the class 3"),
        ({"a.txt": ROW, "a.xml": voc(("x", BOX))}, "more than one format"),
        ({"a.txt": ROW, "b.png": "text"}, r"b\.png cannot be read"),
        ({"a.xml": voc(("x", BOX))[:-20]}, r"a\.xml is not valid XML"),
        ({"a.xml": voc(("x", (1, 2, "nan", 4)))}, r"a\.xml, object 1: .* must be numbers"),
        ({"a.xml": voc(("x", (0.1, 0.1, 0.5, 0.5)))}, r"a\.xml has boxes within 0-1"),
        ({"a.xml": voc(("x", BOX), size=(160, 80))}, r"a\.png is 80×40 .* says 160×80"),
        ({"a.xml": voc(*[("x", BOX)] * 2001)}, "limit of 2,000 boxes"),
        ({"z.xml": voc(("x", BOX))}, "'renamed.jpg'"),
        ({"a.json": coco({1: "a.png"}, {1: "x"}, (1, 5, BOX))}, "category_id 5"),
        ({"a.json": coco({1: "a.png"}, {1: "x"}, (1, 1, []))}, "annotation 1: `bbox`"),
        ({"a.json": '{"images": [], "annotations": []}'}, "'categories' is missing"),
        ({"a.json": '{"images": ['}, r"a\.json is not valid JSON"),
    ],
)
def test_errors_name_the_file(files, message, tmp_path):
    picture(tmp_path / "a.png")
    for name, text in files.items():
        write(tmp_path / name, text)
    with pytest.raises(ValueError, match=message):
        read_boxes(tmp_path)


def test_exif_and_pixel_modes(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6  # turn right
    picture(tmp_path / "a.jpg", (0, 0, 40, 40), exif=exif)
    write(tmp_path / "a.xml", voc(("x", (0, 0, 40, 40)), size=(40, 80)))
    for name, mode in [("b.jpg", "CMYK"), ("c.png", "P"), ("d.png", "LA")]:
        Image.open(picture(tmp_path / name, (0, 0, 40, 40))).convert(mode).save(tmp_path / name)
        write((tmp_path / name).with_suffix(".xml"), voc())
    images, _ = read_boxes(tmp_path, 80, shuffle=False)[0]
    assert images[:, 5:35, 5:35].min() > 240
    assert images[0, 45:, :35].max() < 15 > images[1:, :35, 45:].max()
    write(tmp_path / "a.xml", voc(("x", BOX)))
    with pytest.raises(ValueError, match=r"a\.jpg is 40×80 .* EXIF"):
        read_boxes(tmp_path)


@pytest.mark.parametrize("seed", range(3))
def test_boxes_follow_their_pixels(seed, tmp_path):
    rng = np.random.default_rng(seed)
    for index in range(12):
        size = rng.integers(60, 200, 2)
        start = rng.integers(0, size // 2)
        box = (*start.tolist(), *(start + size // 3).tolist())
        picture(tmp_path / f"{index}.png", box, size=tuple(size.tolist()))
        write(tmp_path / f"{index}.xml", voc(("x", box), size=size))
    data = read_boxes(tmp_path, (64, 96), batch_size=12, flip="both", scale=(0.6, 1.4), seed=seed)
    images, targets = data[0]
    assert (targets["labels"] == 0).sum() >= 9
    for image, box in zip(
        images[targets["labels"][:, 0] == 0], targets["boxes"][targets["labels"] == 0], strict=True
    ):
        ys, xs = np.nonzero(image[..., 0] > 127)
        assert box == pytest.approx([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], abs=1)
    assert np.array_equal(data[0][0], images)
    data.on_epoch_end()
    assert not np.array_equal(data[0][0], images)


def test_bccd(tmp_path):
    folder = unpacked("bccd", tmp_path)
    with pytest.warns(UserWarning, match=r"no area.*\(2\): BloodImage_00338.jpg, BloodImage_00343"):
        everything = read_boxes(folder, split="all")
    written = sum(file.read_text().count("<object>") for file in folder.rglob("*.xml"))
    assert (len(everything.files), (everything.targets()["labels"] >= 0).sum()) == (
        364,
        written - 2,
    )
    test = read_boxes(folder, split="test")
    assert (test.labels, len(test.files)) == (["Platelets", "RBC", "WBC"], 72)
    assert 128 <= test.image_size[0] < test.image_size[1] <= 320


def test_the_coco_and_yolo_samples(tmp_path):
    folder = unpacked("coco_sample", tmp_path)
    (file,) = folder.rglob("*.json")
    written = json.loads(file.read_bytes())["annotations"]
    for data in (read_boxes(folder, 64), read_boxes(file, 64)):
        real, crowds = (data.targets()[key] >= 0 for key in ("labels", "crowd_labels"))
        assert (len(real), crowds.any(1).sum(), (~real.any(1)).sum()) == (16, 5, 2)
        assert real.sum() + crowds.sum() == len(written)

    folder = unpacked("yolo_sample", tmp_path)
    splits = [read_boxes(folder, 64, split=name) for name in ("train", "val")]
    rows = sum(len(file.read_text().splitlines()) for file in folder.glob("labels/*/*.txt"))
    assert sum(len(x.files) for x in splits) == 16
    assert sum((x.targets()["labels"] >= 0).sum() for x in splits) == rows
    assert (len(splits[0].labels), splits[0].labels[9]) == (80, "traffic light")

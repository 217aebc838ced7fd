"""Damaged files, for every reader and every command that reads one."""

import io
import json
import shutil
import struct
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
from box_files import coco, picture, voc, write
from helpers import default_backend_only

import keras_spatial as ks
from keras_spatial.datasets.arrays import read_vqa_arrays
from keras_spatial_zoo.catalogue import CATALOGUE

pytestmark = default_backend_only  # the readers use no backend


@pytest.fixture
def files(tmp_path, monkeypatch):
    """One good example of each format, in the working folder."""
    monkeypatch.chdir(tmp_path)
    for folder in ("classes/a", "classes/b", "voc", "coco", "yolo", "vqa", "clevr/images/train"):
        picture(Path(folder, "a.png"), (8, 8, 30, 30), size=(64, 64))
    write(Path("voc/a.xml"), voc(("cat", (8, 8, 30, 30)), size=(64, 64)))
    write(Path("coco/a.json"), coco({1: "a.png"}, {1: "cat"}, (1, 1, [8, 8, 22, 22])))
    write(Path("yolo/a.txt"), "0 0.3 0.3 0.35 0.35")
    write(Path("yolo/data.yaml"), 'names: ["cat", "dog"]')
    write(
        Path("vqa/a.csv"), 'image,question,answer\na.png,"Is it red, or is it not red at all?",no'
    )
    row = {"question": "Is it red?", "answer": "no"}
    write(Path("vqa/a.jsonl"), json.dumps({"image": "a.png", **row}))
    questions = json.dumps({"questions": [{"image_filename": "a.png", **row}]})
    write(Path("clevr/questions/CLEVR_train_questions.json"), questions)
    write(Path("story.txt"), "1 Mary went to the garden.\n2 Where is Mary?\tgarden")
    arrays = {"image": np.zeros((2, 75, 75, 3), "uint8"), "question": np.ones((2, 11))}
    np.savez_compressed("a.npz", **arrays, answer=["yes", "no"], centre=np.eye(2), pixel=[1, 64])
    shutil.copytree(CATALOGUE / "coordconv_classifier", "model")


def truncated(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])


def emptied(path):
    path.write_bytes(b"")


def mislabelled(path):
    is_picture = path.suffix == ".png"
    path.write_bytes(b"%PDF-1.7\n" if is_picture else Path("classes/b/a.png").read_bytes())


def oversized(path):
    """Pictures and archives only claim to be, and other files are sparse."""
    if path.suffix == ".png":
        old = path.read_bytes()
        header = b"IHDR" + struct.pack(">II", 50_000, 50_000) + old[24:29]
        path.write_bytes(old[:12] + header + struct.pack(">I", zlib.crc32(header)) + old[33:])
    elif path.suffix == ".npz":
        claim = io.BytesIO()
        shape = {"descr": "<f8", "fortran_order": False, "shape": (2**50,)}
        np.lib.format.write_array_header_1_0(claim, shape)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("image.npy", claim.getvalue())
    else:
        with path.open("r+b") as file:
            file.truncate(3 * 2**30)


DAMAGES = [truncated, emptied, mislabelled, oversized]
READERS = {
    "classes/a/a.png": lambda: ks.datasets.read_images("classes"),
    "voc/a.png": lambda: ks.datasets.read_boxes("voc"),
    "voc/a.xml": lambda: ks.datasets.read_boxes("voc"),
    "coco/a.json": lambda: ks.datasets.read_boxes("coco"),
    "yolo/a.txt": lambda: ks.datasets.read_boxes("yolo"),
    "yolo/data.yaml": lambda: ks.datasets.read_boxes("yolo"),
    "vqa/a.png": lambda: ks.datasets.read_vqa("vqa/a.csv"),
    "vqa/a.csv": lambda: ks.datasets.read_vqa("vqa/a.csv"),
    "vqa/a.jsonl": lambda: ks.datasets.read_vqa("vqa/a.jsonl"),
    "clevr/images/train/a.png": lambda: ks.datasets.read_clevr("clevr"),
    "clevr/questions/CLEVR_train_questions.json": lambda: ks.datasets.read_clevr("clevr"),
    "story.txt": lambda: ks.datasets.read_babi("story.txt"),
    "a.npz": lambda: read_vqa_arrays("a.npz"),
}
COMMANDS = [
    ("voc/a.png", "predict rn_sortofclevr voc/a.png -q 1,0,0,0,0,0,1,0,1,0,0 --out new.png"),
    ("voc/a.png", "predict faster_rcnn_mnist voc --json new.json"),
    ("voc/a.png", "predict cgc_resnet_cifar10 voc/a.png"),
    ("voc/a.png", "predict jigsaw_imagenette voc --out new.png"),
    ("voc/a.png", "predict coordconv_regressor voc/a.png"),
    ("voc/a.png", "predict coordconv_vae_shapes voc/a.png --out new.png"),
    ("voc/a.xml", "train faster_rcnn_mnist --data voc"),
    ("coco/a.json", "evaluate faster_rcnn_mnist --data coco"),
    ("classes/a/a.png", "train cgc_resnet_cifar10 --data classes --image-size 32"),
    ("classes/a/a.png", "train coordconv_gan_shapes --data classes"),
    ("vqa/a.csv", "train rn_sortofclevr_text --data vqa/a.csv"),
    ("story.txt", "train rn_babi --data story.txt"),
    ("a.npz", "train rn_sortofclevr --data a.npz"),
    ("a.npz", "evaluate coordconv_classifier --data a.npz"),
    ("a.npz", "train faster_rcnn_mnist --data a.npz"),
    ("model/record.json", "info model"),
    ("model/record.json", "demo model"),
    pytest.param("model/model.weights.h5", "export model new.onnx", marks=pytest.mark.slow),
]


@pytest.mark.parametrize("damage", DAMAGES)
@pytest.mark.parametrize("name", READERS)
def test_a_reader_names_a_damaged_file(files, name, damage):
    READERS[name]()[0]
    damage(Path(name))
    # An empty label file is a picture with no objects, and this folder has no other.
    message = "no boxes" if (name, damage) == ("yolo/a.txt", emptied) else Path(name).name
    with pytest.raises((ValueError, OSError), match=message):
        READERS[name]()[0]


@pytest.mark.parametrize(("name", "command"), COMMANDS)
def test_a_command_names_a_damaged_file_and_writes_nothing(files, shell, name, command):
    good, before = Path(name).read_bytes(), sorted(Path().rglob("*"))
    arguments = command.split()
    for damage in DAMAGES:
        Path(name).write_bytes(good)
        damage(Path(name))
        message = shell(*arguments, fails=True)
        assert message.startswith("Error: ") and Path(name).name in message, damage
        assert len(message) < 600
        assert sorted(Path().rglob("*")) == before


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", READERS)
def test_any_change_to_a_file_gives_data_or_a_message(files, name):
    rng, good, refused = np.random.default_rng(0), Path(name).read_bytes(), 0
    pieces = [
        b"",
        b"-",
        b"1e999",
        b"nan",
        b"null",
        b"[]",
        b"{}",
        b'"',
        b"\n",
        b"\t",
        b"\0",
        b"\xff",
    ]
    for _ in range(150):
        start = rng.integers(len(good))
        piece = pieces[rng.integers(len(pieces))]
        Path(name).write_bytes(good[:start] + piece + good[start + rng.integers(6) :])
        try:
            READERS[name]()[0]
        except (ValueError, OSError) as error:
            assert name.partition("/")[0] in str(error)
            refused += 1
    assert refused > 30

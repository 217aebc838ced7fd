"""How many photos of other things a detector of one class marks, with and without its check.

    python benchmarks/false_alarms.py FOLDER CLASS OTHER_PHOTOS

It trains on up to 160 of FOLDER's images that show CLASS, with the boxes of that class alone.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

import numpy as np

import keras_spatial as ks
from keras_spatial.datasets.boxes.letterbox import Letterboxed


class Photos(Letterboxed):
    """With no boxes, for the cache."""

    def view(self, row: int, view: int) -> np.ndarray:
        return self.inputs_of(np.array([row]))


def write_one_class(source: Path, name: str, split: str, count: int, target: Path) -> None:
    data = ks.datasets.read_boxes(source, split=split)
    targets = data.targets()
    is_wanted = targets["labels"] == data.labels.index(name)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(is_wanted.any(axis=1)))[:count]
    boxes = {"boxes": targets["boxes"][rows], "labels": np.where(is_wanted, 0, -1)[rows]}
    boxes["confidence"] = np.ones(boxes["labels"].shape)
    (folder := target / split).mkdir(parents=True)
    files = [Path(shutil.copy(data.files[row], folder)) for row in rows]
    ks.datasets.write_coco(folder / "boxes.json", files, boxes, [name])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("name")
    parser.add_argument("others", type=Path, help="200 of its .jpg files are used.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for split, count in [("train", 160), ("test", 40)]:
            write_one_class(options.folder, options.name, split, count, Path(scratch, "data"))
        model = ks.train("faster_rcnn_voc", Path(scratch, "data"), Path(scratch, "run"))
        test = model.cached(
            ks.datasets.read_boxes(Path(scratch, "data"), model.image_size, split="test")
        )
        files = np.random.default_rng(0).permutation(sorted(options.others.glob("*.jpg")))
        others = model.cached(Photos(files[:200].tolist(), model.image_size, 8))
        for title in ("With the check", "Without"):
            marked = (model.predict(others, verbose=0)["confidence"][:, 0] >= 0.5).mean()
            print(f"{title}: {marked:.1%} marked.", ks.callbacks.score_detector(model, test))
            means = model.get_layer("head_resemblance").means
            means.assign(0 * means)

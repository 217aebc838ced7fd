"""Times one reader or generator on files that it writes, and prints JSON, for `everything.py`."""

import json
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import keras
import numpy as np
from PIL import Image
from timing import median_seconds

import keras_spatial as ks
from keras_spatial.datasets.clevr import ANSWERS

STEPS = 12
_PROGRAM = [{"inputs": [0], "function": "filter_material", "value_inputs": ["rubber"]}] * 11


def photos(folder: Path, count: int, suffix: str = ".jpg") -> list[Path]:
    """Images of 480×320, smooth with some grain."""
    folder.mkdir(parents=True)
    rng, files = np.random.default_rng(0), [folder / f"{n}{suffix}" for n in range(count)]
    smooth = Image.fromarray(rng.integers(250, size=(8, 12, 3), dtype="uint8")).resize((480, 320))
    for index, file in enumerate(files):
        if index % 1000:
            file.hardlink_to(files[index - index % 1000])
        else:
            Image.fromarray(smooth + rng.integers(3, size=(320, 480, 3), dtype="uint8")).save(file)
    return files


def question(index: int, longest: int = 43) -> str:
    return " ".join(ANSWERS[index * n % 28] for n in range(5 + index % (longest - 4))) + "?"


def write_classes(root: Path, count: int) -> Path:
    for name in ("cat", "dog"):
        photos(root / name, count // 2)
    return root


def write_boxes(root: Path, count: int) -> Path:
    for file in photos(root / "train", count):
        file.with_suffix(".txt").write_text(
            "".join(f"{n} 0.{n + 1} 0.5 0.1 0.2\n" for n in range(8))
        )
    return root


def write_table(root: Path, count: int) -> Path:
    photos(root / "a", count // 10)
    rows = (f"a/{n // 10}.jpg,{question(n, 16)},{ANSWERS[n % 2]}\n" for n in range(count))
    with (root / "table.csv").open("w") as file:
        file.write("image,question,answer\n")
        file.writelines(rows)
    return root / "table.csv"


def write_clevr(root: Path, count: int) -> Path:
    """Ten questions an image, each with a program of about CLEVR's size."""
    photos(root / "images" / "train", count // 10, ".png")
    (root / "questions").mkdir()
    with (root / "questions" / "CLEVR_train_questions.json").open("w") as file:
        for n in range(count):
            item = {"image_filename": f"{n // 10}.png", "question": question(n), "answer": "yes"}
            file.write(
                ("," if n else '{"questions": [') + json.dumps({**item, "program": _PROGRAM})
            )
        file.write("]}")
    return root


def write_stories(root: Path, count: int) -> Path:
    story = "".join(f"{n} Mary went to the garden.\n" for n in range(1, 10))
    with (root / "qa1_train.txt").open("w") as file:
        file.writelines(f"{story}10 Where is Mary?\tgarden\n" for _ in range(count))
    return root


class Source(NamedTuple):
    write: Callable[[Path, int], Path]
    usual_count: int
    model: Callable[[Any], keras.Model]


def zoo(name: str) -> Callable[[Any], keras.Model]:
    return lambda data: ks.zoo.load(name, labels=data.labels)


def extended(name: str) -> Callable[[Any], keras.Model]:
    return lambda data: ks.zoo.load(name).extended(data)


READERS = {
    "read_images": Source(write_classes, 600, zoo("cgc_resnet_cifar10")),
    "read_boxes": Source(write_boxes, 600, zoo("faster_rcnn_mnist")),
    "read_vqa": Source(write_table, 6000, extended("rn_sortofclevr_text")),
    "read_clevr": Source(write_clevr, 70_000, extended("rn_sortofclevr_text")),
    "read_babi": Source(write_stories, 10_000, extended("rn_babi")),
}
GENERATORS: dict[str, tuple[Callable[[int], Any], str]] = {
    "sort_of_clevr": (
        lambda n: ks.datasets.sort_of_clevr(32, seed=n, all_questions=True),
        "rn_sortofclevr",
    ),
    "two_shapes": (lambda n: (ks.datasets.two_shapes(16, seed=n),), "coordconv_vae_shapes"),
    "scattered_mnist": (lambda n: ks.datasets.scattered_mnist(16, seed=n), "faster_rcnn_mnist"),
}
SOURCES = [*READERS, *GENERATORS]


class Batches(keras.utils.PyDataset):
    num_batches = STEPS

    def __init__(self, batch: Callable[[int], Any], workers: int = 1) -> None:
        super().__init__(workers)
        self.batch = batch

    def __getitem__(self, index: int) -> Any:
        return self.batch(index)


def waiting(name: str, root: Path) -> dict[str, float]:
    """The share of `fit`'s time that goes when the same batches are ready in memory."""
    if source := READERS.get(name):
        data = getattr(ks.datasets, name)(source.write(root, min(source.usual_count, 6000)))
        model = source.model(data)
        if hasattr(data, "recoded"):
            data = data.recoded(model.vocabulary, model.question_length).relabelled(model.labels)
        made = Batches(data.__getitem__, data.workers)
    else:
        made, model = Batches(GENERATORS[name][0]), ks.zoo.load(GENERATORS[name][1])
    ready = Batches([made[index] for index in range(STEPS)].__getitem__)
    fits = {x: lambda x=x: model.fit(x, verbose=0) for x in (made, ready)}
    seconds = median_seconds(fits, rounds=3, warm_up=1)
    return {"waiting": max(0.0, 1 - seconds[ready] / seconds[made])}


def reading(name: str, root: Path, times: int) -> dict[str, float]:
    count = READERS[name].usual_count * times
    path = READERS[name].write(root, count)
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    getattr(ks.datasets, name)(path)[0]
    seconds = time.perf_counter() - start
    grown = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before
    return {"count": count, "seconds": seconds, "memory": 1024 * grown}


if __name__ == "__main__":
    name, job = sys.argv[1:]
    with tempfile.TemporaryDirectory() as folder:
        if job == "waiting":
            print(json.dumps(waiting(name, Path(folder))))
        else:
            print(json.dumps(reading(name, Path(folder), 10 if job == "tenfold" else 1)))

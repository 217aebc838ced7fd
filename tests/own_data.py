"""For each builder, a tiny data set in the form that its task reads, and a tiny model of it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from box_files import picture, voc, write
from PIL import Image

COUNT, SIDE, CANVAS = 12, 16, 64
SHADES = ("dark", "light")
POSITIONS = np.array([(index, 60 - 3 * index) for index in range(COUNT)])


def photos():
    """Noise, of unlike sizes and none square, so that cropping differs from padding."""
    rng = np.random.default_rng(0)
    for index in range(COUNT):
        pixels = rng.integers(128, size=(20 + index, 40, 3), dtype="uint8") + 127 * (index % 2)
        Path("data", SHADES[index % 2]).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"data/{SHADES[index % 2]}/{index:02}.png")
    return "data"


def boxes():
    for index in range(COUNT):
        box = (index, 4, index + 30, 24 + index)
        picture(Path(f"data/{index:02}.png"), box)
        write(Path(f"data/{index:02}.xml"), voc((SHADES[index % 2], box)))
    return "data"


def positions():
    onehot = np.zeros((COUNT, CANVAS, CANVAS, 1), "uint8")
    onehot[np.arange(COUNT), POSITIONS[:, 1], POSITIONS[:, 0]] = 1
    Path("maps").mkdir()
    for index, lit in enumerate(onehot):
        Image.fromarray(255 * lit[..., 0]).save(f"maps/{index:02}.png")
    np.savez(
        "data.npz", centre=POSITIONS, pixel=POSITIONS @ [1, CANVAS], onehot=onehot, image=onehot
    )
    return "data.npz"


def questions():
    rows = [f"{x.as_posix()},How bright?,{x.parent.name}" for x in Path(photos()).glob("*/*")]
    return write(Path("table.csv"), "\n".join(["image,question,answer", *sorted(rows)]))


def stories():
    texts = [f"The room is {SHADES[i % 2]}. Ann has {i} lamps." for i in range(COUNT)]
    for index, text in enumerate(texts):
        write(Path(f"stories/{index:02}.txt"), text)
    form = "1 {}.\n2 {}\n3 How bright?\t{}\n"
    lines = [form.format(*text.split(". "), SHADES[i % 2]) for i, text in enumerate(texts)]
    return write(Path("data.txt"), "".join(lines))


@dataclass(frozen=True)
class Case:
    """`write` fills the working folder and returns `data`. `inputs` are its examples, in order."""

    write: Callable
    arguments: dict
    inputs: object
    keys: set
    options: dict = field(default_factory=dict)


_SIZED = {"image_size": SIDE, "width": 4}
_MAPS = {"width": 4, "from_scratch": True}  # each builder has a shipped model of its own name
_ASKED = {"questions": "How bright?"}
_ANSWER = {"file", "question", "answer", "confidence"}
CASES = {
    "cgc_resnet": Case(
        photos, {**_SIZED, "depth": 8}, "data", {"file", "label", "confidence", "probabilities"}
    ),
    "classifier": Case(
        photos,
        {"image_size": SIDE, "backbone": "resnet18"},
        "data",
        {"file", "label", "confidence", "probabilities"},
    ),
    "coordconv_classifier": Case(positions, _MAPS, POSITIONS, {"input", "position", "confidence"}),
    "coordconv_gan": Case(photos, {**_SIZED, "latent_dim": 3}, range(COUNT), {"seed", "image"}),
    "coordconv_regressor": Case(positions, _MAPS, "maps", {"input", "position"}),
    "coordconv_renderer": Case(positions, _MAPS, POSITIONS, {"input", "mask"}),
    "coordconv_vae": Case(photos, {**_SIZED, "latent_dim": 3}, "data", {"file", "image"}),
    "faster_rcnn": Case(
        boxes,
        {"image_size": 32, "width": 3, "head_units": [8], "num_proposals": 8},
        "data",
        {"file", "boxes", "labels", "confidence"},
        {"min_confidence": 0},
    ),
    "jigsaw_pretrainer": Case(
        photos,
        {"image_size": 32, "width": 1, "grid": 2, "permutations": 4, "tile_size": 8},
        "data",
        {"file", "order", "solved"},
    ),
    "relation_text_qa": Case(
        stories,
        {"units": 4, "hops": 1, "g_units": [4]},
        [f"stories/{index:02}.txt" for index in range(COUNT)],
        _ANSWER,
        _ASKED,
    ),
    "relation_vqa": Case(
        questions,
        {"image_size": SIDE, "g_units": [8], "f_units": [8], "lstm_units": 4},
        "data",
        _ANSWER,
        _ASKED,
    ),
}

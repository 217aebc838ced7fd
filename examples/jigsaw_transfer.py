"""What jigsaw pretraining is worth on Imagenette, beside the same trunk untrained.

python examples/jigsaw_transfer.py probe
python examples/jigsaw_transfer.py labels --starts scratch pretrained stage3
python examples/jigsaw_transfer.py shortcuts
"""

import argparse
from pathlib import Path
from typing import Any

import keras
import numpy as np
import scipy

import keras_spatial as ks

BATCH_SIZE = 32
WITHOUT = {
    "nothing": {},
    "gaps": {"gap": 0},
    "normalising": {"normalize": False},
    "grey": {"grey_share": 0},
    "shifts": {"channel_shift": 0},
    "any prevention": {"gap": 0, "normalize": False, "grey_share": 0, "channel_shift": 0},
}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("studies", nargs="+", choices=["probe", "labels", "shortcuts", "cures"])
parser.add_argument("--model", default="jigsaw_imagenette")
parser.add_argument("--seeds", type=int, nargs="+", default=[0], choices=range(10))
parser.add_argument("--starts", nargs="+", default=["scratch", "pretrained"], help="or stageN")
parser.add_argument("--steps", type=int, default=400)
parser.add_argument("--rate", type=float, default=2e-3, help="of training on labels")
parser.add_argument("--tune", action="store_true", help="score on a fifth of the training photos")
parser.add_argument("--mixed-precision", action="store_true")
parser.add_argument("--out", type=Path, default=Path("runs/jigsaw_transfer"))
options = parser.parse_args()


def read(part: str) -> tuple[np.ndarray, np.ndarray]:
    data = ks.datasets.read_images(ks.datasets.imagenette(), 128, split=part)
    return data.examples(np.random.default_rng(0).permutation(len(data.files)))


def load(pretrained: bool, seed: int = 0, **arguments: Any) -> Any:
    keras.utils.set_random_seed(seed)
    with ks.training.precision(options.mixed_precision):
        return ks.zoo.load(options.model, pretrained, **arguments)


def probe(backbone: keras.Model) -> tuple[str, np.ndarray]:
    """Score logistic regression on the mean of the last map, and find neighbours by the same."""
    seen, unseen = (ks.models.embed(backbone, x).astype("float64") for x in (images, test[0]))
    mean, spread = seen.mean(0), seen.std(0) + 1e-6
    x, queries = (np.c_[(f - mean) / spread, np.ones(len(f))] for f in (seen, unseen))
    wanted = np.eye(10)[classes]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = scipy.special.log_softmax(x @ flat.reshape(-1, 10), axis=1)
        slope = x.T @ (np.exp(logs) - wanted)
        return flat @ flat / 2 - (logs * wanted).sum(), flat + slope.ravel()

    start = np.zeros(x.shape[1] * 10)
    best = scipy.optimize.minimize(loss, start, jac=True, method="L-BFGS-B", tol=1e-6).x
    accuracy = ((queries @ best.reshape(-1, 10)).argmax(1) == test[1]).mean()
    found = ks.models.nearest_neighbours(unseen, 8)
    precision = ks.models.retrieval_precision(found, test[1])
    return f"probe {accuracy:.1%}, precision of 8 neighbours {precision:.1%}", found


def on_few_labels(start: str, seed: int) -> float:
    """Train on a tenth of the labels, another tenth for each seed."""
    frozen = None if start in ("scratch", "pretrained") else start
    with ks.training.precision(options.mixed_precision):
        model = load(start != "scratch", seed).classifier(num_classes=10, freeze_through=frozen)
    model.compile_default(ks.training.warmup_cosine(options.rate, options.steps, 30))
    labelled = np.arange(tenth) + seed * tenth

    def batch(rng: np.random.Generator, _: int) -> Any:
        rows = rng.choice(labelled, BATCH_SIZE)
        plain, mirrored = np.split(images[rows], 2)
        both = np.concatenate([plain, mirrored[:, :, ::-1]])
        return ks.datasets.shifted(both, 12, rng), classes[rows]

    ks.training.fit(ks.training.Stage(model, batch, options.steps), seed)
    return model.evaluate(*test, verbose=0)[1]


def pretrained_briefly(**arguments: Any) -> Any:
    """As the recipe does, on nine tenths of the photos, but with fewer and smaller batches."""
    model, settings = load(pretrained=False, **arguments), ks.recipe("jigsaw_imagenette").settings
    model.task.compile(model, settings.changed(steps=options.steps))

    def batch(rng: np.random.Generator, _: int) -> Any:
        return (rng.choice(images[tenth:], BATCH_SIZE),)

    ks.training.fit(ks.training.Stage(model, batch, options.steps))
    return model


images, classes = read("train")
tenth = len(images) // 10
if options.tune:
    test = images[-2 * tenth :], classes[-2 * tenth :]
    images, classes = images[: -2 * tenth], classes[: -2 * tenth]
else:
    test = read("val")

if "probe" in options.studies:
    backbone = load(pretrained=True).backbone
    scores, found = probe(backbone)
    print("pretrained:", scores, flush=True)
    figure = ks.plots.neighbours(test[0], found, range(5), test[1])
    ks.plots.save(figure, options.out / "neighbours.png")
    channels = range(0, 256, 32)
    patches = ks.models.top_patches(backbone, test[0][:1000], channels)
    figure = ks.plots.patches(patches, [f"channel {channel}" for channel in channels])
    ks.plots.save(figure, options.out / "patches.png")
    for seed in options.seeds:
        print(f"untrained, seed {seed}:", probe(load(False, seed).backbone)[0], flush=True)

if "labels" in options.studies:
    for start in options.starts:
        print(start, *(f"{on_few_labels(start, seed):.1%}" for seed in options.seeds), flush=True)

if {"shortcuts", "cures"} & set(options.studies):  # two names of one study
    for name, arguments in WITHOUT.items():
        model = pretrained_briefly(**arguments)
        solved = model.evaluate(test[0], verbose=0, return_dict=True)["accuracy"]
        print(f"without {name}: puzzles {solved:.1%},", probe(model.backbone)[0], flush=True)

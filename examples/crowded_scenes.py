"""Trains `relation_vqa` on scenes with no fixed cast: 3 to 10 objects, whose colours repeat.

python examples/crowded_scenes.py

A question names its subject by colour and shape, and is asked only if that fits one object. The
other objects may be alike in both. The kinds are Sort-of-CLEVR's, with a count of the subject's
colour in place of its shape, which the question gives away.
"""

import argparse
import itertools
from typing import Any

import keras
import numpy as np

import keras_spatial as ks

COLOURS = ks.datasets.Scenes.colours
MOST, SUBJECTS = 10, 4  # objects in a scene, and those that are asked about
KINDS = ("left", "top", "closest", "farthest", "same shape", "same colour")
LABELS = ["no", "yes", "square", "circle", *map(str, range(1, MOST + 1))]
_PARTS = itertools.product(np.eye(len(COLOURS)), np.eye(2), np.eye(len(KINDS)))
QUESTIONS = np.array([*map(np.concatenate, _PARTS)], "float32")  # colour, shape and kind


def examples(count: int, rng: np.random.Generator) -> tuple[Any, ...]:
    """Return inputs, answers, and a weight of 1 for the questions that name one object."""
    centres = ks.datasets.scatter_objects(count, MOST, rng)
    colour, shape = (rng.integers(n, size=(count, MOST)) for n in (len(COLOURS), 2))
    present = np.arange(MOST) < rng.integers(3, MOST + 1, size=(count, 1))
    disc = np.hypot(*np.ogrid[-5:6, -5:6]) <= 5
    sprites = (disc | (shape == 0)[..., None, None]) & present[..., None, None]
    images = ks.datasets.paint_objects(centres, np.array(list(COLOURS.values()))[colour], sprites)

    def alike(values: np.ndarray) -> np.ndarray:
        return ((values[:, :, None] == values[:, None]) & present[:, None]).sum(-1)

    distances = np.linalg.norm(centres[:, :, None] - centres[:, None], axis=-1)
    others = present[:, None] & ~np.eye(MOST, dtype=bool)
    scene, identity = np.arange(count)[:, None], 2 * colour + shape
    middle = images.shape[1] / 2
    answers = [
        LABELS.index("no") + (centres[..., 0] < middle),
        LABELS.index("no") + (centres[..., 1] < middle),
        LABELS.index("square") + shape[scene, np.where(others, distances, np.inf).argmin(-1)],
        LABELS.index("square") + shape[scene, np.where(others, distances, 0).argmax(-1)],
        LABELS.index("1") - 1 + alike(shape),
        LABELS.index("1") - 1 + alike(colour),
    ]
    is_unique = present & (alike(identity) == 1)
    subjects = np.argsort(~is_unique, kind="stable")[:, :SUBJECTS]
    asked = identity[scene, subjects, None] * len(KINDS) + np.arange(len(KINDS))
    return (
        {"image": images, "question": QUESTIONS[asked.reshape(count, -1)]},
        np.stack(answers, -1)[scene, subjects].reshape(count, -1).astype("int32"),
        is_unique[scene, subjects].repeat(len(KINDS), axis=1).astype("float32"),
    )


def report(model: keras.Model, seed: int) -> None:
    inputs, answers, is_asked = examples(2000, np.random.default_rng([seed] * 3))
    right = (model.predict(inputs, verbose=0).argmax(-1) == answers) * is_asked
    hits, asked = (x.reshape(-1, len(KINDS)).sum(0) for x in (right, is_asked))
    print(*(f"{kind} {x:.1%}" for kind, x in zip(KINDS, hits / asked, strict=True)), sep="; ")
    print(f"All {asked.sum():,.0f} questions: {hits.sum() / asked.sum():.1%}")


def make_model() -> keras.Model:
    """Objects that look alike differ only in their position, so the trunk ends in a CoordConv."""
    x = image = keras.Input((None, None, 3))
    x = ks.layers.ScalePixels(-1 / 128, 255 / 128)(x)
    convolutions = [
        keras.layers.Conv2D(16, 4, 2, "same", use_bias=False),
        keras.layers.Conv2D(32, 3, 2, "same", use_bias=False),
        ks.layers.CoordConv(32, 3, 1, "same", use_bias=False),
    ]
    for convolution in convolutions:
        x = keras.layers.ReLU()(keras.layers.BatchNormalization(momentum=0.9)(convolution(x)))
    return ks.models.relation_vqa(
        question_length=QUESTIONS.shape[1],
        labels=LABELS,
        num_objects=36,
        backbone=keras.Model(image, x),
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=9000)
    parser.add_argument("--mixed-precision", action="store_true", help="train in bfloat16")
    parser.add_argument("--tune", action="store_true", help="score on other scenes than the test's")
    options = parser.parse_args(arguments)

    keras.utils.set_random_seed(0)
    with ks.training.precision(options.mixed_precision):
        model = make_model()
    ks.training.compile_with_muon(model, ks.training.warmup_cosine(4e-3, options.steps, 100))
    ks.training.fit(ks.training.Stage(model, lambda rng, _: examples(32, rng), options.steps))
    report(model, seed=1 if options.tune else 2)


if __name__ == "__main__":
    main()

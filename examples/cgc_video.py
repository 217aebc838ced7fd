"""Tells how an MNIST digit moves in a clip, with 3D context-gated convolutions and with plain ones.

python examples/cgc_video.py

A digit starts anywhere and wraps around the edges, so every single frame is as likely under one
motion as under another. A second control, which sees one frame held still, confirms that.
"""

import argparse
import itertools
from pathlib import Path

import keras
import numpy as np
from keras import layers

import keras_spatial as ks

FRAMES, SIZE, BATCH_SIZE, EPOCHS = 8, 32, 32, 10
_TIME = np.arange(FRAMES)
_CIRCLE, _SHAKE = 1.3 * np.exp(2j * np.pi * _TIME / FRAMES), abs(_TIME % 4 - 2) + 0j
MOTIONS = {
    "right": _TIME + 0j,
    "left": -_TIME + 0j,
    "down": 1j * _TIME,
    "up": -1j * _TIME,
    "clockwise": _CIRCLE,
    "anticlockwise": _CIRCLE.conj(),
    "shaking": _SHAKE,
    "nodding": 1j * _SHAKE,
}
"""The digit's position in each frame, as x + iy, at a speed of about 1."""
VARIANTS = {
    "CGC": (ks.layers.CGC, False),
    "plain": (layers.Conv3D, False),
    "plain, one frame": (layers.Conv3D, True),
}


def clips(digits: np.ndarray, count: int, rng: np.random.Generator, still: bool = False) -> tuple:
    """Return `(count, FRAMES, SIZE, SIZE, 1)` noisy clips in 0-1, and their motions' indices.

    Each also has a second digit, which stays where it is.
    """
    small = digits[rng.integers(len(digits), size=(2, count))].reshape(2, count, 14, 2, 14, 2)
    canvas = np.pad(small.mean((3, 5)) / 255, [(0, 0), (0, 0), (0, SIZE - 14), (0, SIZE - 14)])
    motions = rng.integers(len(MOTIONS), size=count)
    paths = np.array([*MOTIONS.values()])[motions] * rng.uniform(1, 3, (count, 1))
    positions = np.stack([paths, 0 * paths]) + rng.uniform(0, SIZE, (2, count, 1, 2)) @ [1, 1j]
    y, x = (
        (np.arange(SIZE) - np.floor(p[..., None]).astype(int)) % SIZE
        for p in (positions.imag, positions.real)
    )
    digit, clip = np.ogrid[:2, :count, :1, :1, :1][:2]
    frames = canvas.astype("float32")[digit, clip, y[..., None], x[..., None, :]].max(axis=0)
    frames += 0.2 * rng.standard_normal(frames.shape, "float32")
    shown = np.full(FRAMES, FRAMES // 2) if still else _TIME
    return frames[:, shown, ..., None].clip(0, 1), motions


def make_model(convolution: type, steps: int) -> keras.Model:
    x = clip = keras.Input((FRAMES, SIZE, SIZE, 1))
    blocks = [(layers.Conv3D, 16, (1, 2, 2)), (convolution, 32, 2), (convolution, 32, 2)]
    for cls, filters, strides in blocks:
        x = cls(filters, 3, strides, "same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    model = keras.Model(
        clip, layers.Dense(len(MOTIONS), "softmax")(layers.GlobalAveragePooling3D()(x))
    )
    rate = keras.optimizers.schedules.CosineDecay(1e-2, steps)
    model.compile(
        keras.optimizers.AdamW(rate), "sparse_categorical_crossentropy", metrics=["accuracy"]
    )
    return model


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mnist", type=Path, help="a local mnist.npz, in place of the download")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument("--smoke", action="store_true", help="only check that it runs")
    options = parser.parse_args(arguments)
    seeds, steps, size, scored = options.seeds, options.steps, BATCH_SIZE, 2048
    if options.smoke:
        seeds, steps, size, scored = [0], EPOCHS, 2, 2
    if options.mnist:
        training, unseen = (np.load(options.mnist)[name] for name in ("x_train", "x_test"))
    else:
        (training, _), (unseen, _) = keras.datasets.mnist.load_data()

    curves = {name: [] for name in VARIANTS}
    for (name, (convolution, still)), seed in itertools.product(VARIANTS.items(), seeds):
        keras.utils.set_random_seed(seed)
        model, rng = make_model(convolution, steps), np.random.default_rng(seed)
        batches = (clips(training, size, rng, still) for _ in itertools.count())
        each = steps // EPOCHS
        run = model.fit(batches, epochs=EPOCHS, steps_per_epoch=each, shuffle=False, verbose=0)
        curves[name].append(run.history["accuracy"])
        test = clips(unseen, scored, np.random.default_rng(1000), still)
        print(f"{name}, seed {seed}: {model.evaluate(*test, verbose=0)[1]:.1%}", flush=True)

    figure = ks.plots.comparison(curves, steps, "steps", "accuracy on new training clips")
    ks.plots.save(figure, options.out / "cgc_video.png")
    shown, motions = clips(unseen, 4, np.random.default_rng(0))
    frames, names = 255 * np.concatenate(shown).repeat(3, -1), np.array([*MOTIONS])[motions]
    ks.plots.save(ks.plots.image_grid(frames, FRAMES, names), options.out / "cgc_video_clips.png")


if __name__ == "__main__":
    main()

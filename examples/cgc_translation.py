"""A convolutional German-English translator, with 1D context-gated and with plain convolutions.

pip install sacrebleu
python examples/cgc_translation.py FOLDER

FOLDER is data/task1/raw of github.com/multi30k/dataset (Elliott et al.; non-commercial use).
Convolutions alone mix a sentence's words; attention only lets the decoder read the encoder.
"""

import argparse
import gzip
import itertools
import math
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import keras
import numpy as np
import sacrebleu
from keras import layers, ops
from rich.progress import track

import keras_spatial as ks

PADDING, UNKNOWN, START, END = range(4)
# Of training batches. One sentence in 500 is longer, and is left out.
LENGTHS = (12, 15, 19, 24, 32)
LONGEST = 48  # of a translation
BATCH_SIZE, DROPOUT = 128, 0.1
TOY = ["Ein Hund rennt.", "Zwei Hunde sitzen."] * 4, ["A dog runs.", "Two dogs sit."] * 4


class Words:
    """One language's words that occur at least twice, and punctuation marks."""

    def __init__(self, sentences: list[str]) -> None:
        counts = Counter(word for sentence in sentences for word in self.split(sentence))
        self.known = ["", "", "", "", *(word for word, count in counts.items() if count > 1)]
        self.index = {word: token for token, word in enumerate(self.known)}

    @staticmethod
    def split(sentence: str) -> list[str]:
        return re.findall(r"\w+(?:[-']\w+)*|\S", sentence)

    def encode(self, sentences: list[str]) -> np.ndarray:
        rows = [[*(self.index.get(x, UNKNOWN) for x in self.split(s)), END] for s in sentences]
        return keras.utils.pad_sequences(rows, max(LONGEST, *map(len, rows)), padding="post")

    def decode(self, tokens: np.ndarray) -> str:
        words = [self.known[token] for token in itertools.takewhile(lambda x: x != END, tokens)]
        return re.sub(r" (?=[.,!?;:])", "", " ".join(filter(None, words)))


def make_model(
    source_words: int, target_words: int, gated: bool, width: int = 128, depth: int = 3
) -> keras.Model:
    """From `[source, target so far]` tokens to the logits of each next target token."""

    def embedded(tokens: Any, words: int) -> Any:
        positions = ops.cumsum(ops.ones_like(tokens), axis=1)
        x = layers.Embedding(words, width)(tokens) + layers.Embedding(256, width)(positions)
        return layers.Dropout(DROPOUT)(layers.LayerNormalization(epsilon=1e-5)(x))

    def add(x: Any, change: Any) -> Any:
        return x + layers.Dropout(DROPOUT)(change)

    def convolved(x: Any, size: int, present: Any = None) -> Any:
        """Each channel along the sentence. With no mask it is causal."""
        y = ops.glu(layers.Dense(2 * width)(layers.LayerNormalization()(x)))
        padding = "causal" if present is None else "same"
        if gated:
            cgc = ks.layers.CGC(
                width,
                size,
                padding=padding,
                groups=width,
                normalization="layer",
                kernel_initializer=taps(2 / size),
            )
            y = cgc(y, mask=present)
        elif present is None:
            y = layers.DepthwiseConv1D(size, depthwise_initializer=taps(1 / size))(
                layers.ZeroPadding1D((size - 1, 0))(y)
            )
        else:
            y = layers.DepthwiseConv1D(size, padding=padding, depthwise_initializer=taps(1 / size))(
                ops.where(present[..., None], y, 0.0)
            )
        return add(x, layers.Dense(width)(y))

    def taps(spread: float) -> keras.Initializer:
        """Gates start near a half, so both kinds of layer start at one scale."""
        return keras.initializers.RandomNormal(stddev=spread)

    def transformed(x: Any) -> Any:
        hidden = layers.Dense(2 * width, "relu")(layers.LayerNormalization()(x))
        return add(x, layers.Dense(width)(hidden))

    source, target = (keras.Input((None,), dtype="int32") for _ in range(2))
    present, sizes = ops.not_equal(source, PADDING), (3, 5, 7)[:depth]
    read, x = embedded(source, source_words), embedded(target, target_words)
    for size in sizes:
        read = transformed(convolved(read, size, present))
    read = layers.LayerNormalization()(read)
    for size in sizes:
        x = convolved(x, size)
        attend = layers.MultiHeadAttention(4, width // 4, flash_attention=False)
        x = add(x, attend(layers.LayerNormalization()(x), read, attention_mask=present[:, None]))
        x = transformed(x)
    logits = layers.Dense(target_words, name="logits")(layers.LayerNormalization()(x))
    return keras.Model([source, target], logits)


def train(
    model: keras.Model, source: np.ndarray, target: np.ndarray, steps: int, seed: int
) -> list[float]:
    """Return the mean loss of each tenth of the steps."""
    rate = keras.optimizers.schedules.CosineDecay(
        0.0, steps * 0.95, warmup_target=5e-3, warmup_steps=steps * 0.05
    )
    model.compile(
        keras.optimizers.Muon(rate, ns_steps=3, global_clipnorm=1.0, exclude_layers=["logits"]),
        keras.losses.SparseCategoricalCrossentropy(from_logits=True),
    )
    given = np.pad(target, [(0, 0), (1, 0)], constant_values=START)

    def step(rows: np.ndarray, length: int) -> float:
        wanted = target[rows, :length]
        weights = (wanted != PADDING) / np.float32((wanted != PADDING).mean())
        return model.train_on_batch([source[rows, :length], given[rows, :length]], wanted, weights)

    longer = np.maximum(*(np.count_nonzero(x, axis=1) for x in (source, target)))
    stream = batches(longer, seed)
    losses = [step(*next(stream)) for _ in track(range(steps), "Training", transient=True)]
    return [np.mean(part) for part in np.array_split(losses, min(steps, 10))]


def batches(lengths: np.ndarray, seed: int) -> Iterator[tuple[np.ndarray, int]]:
    """Yield the rows of sentences that are about as long as each other, and that length."""
    group, rng = np.searchsorted(LENGTHS, lengths), np.random.default_rng(seed)
    while True:
        epoch = []
        for index, length in enumerate(LENGTHS):
            rows = rng.permutation(np.flatnonzero(group == index))
            whole = np.resize(rows, (math.ceil(len(rows) / BATCH_SIZE), BATCH_SIZE))
            epoch += [(batch, length) for batch in whole]
        yield from (epoch[index] for index in rng.permutation(len(epoch)))


def translate(model: keras.Model, source: np.ndarray) -> np.ndarray:
    """Take the likeliest known word, again and again."""
    likeliest = keras.Model(model.input, ops.argmax(model.output[..., END:], axis=-1) + END)
    written = np.full((len(source), LONGEST + 1), START, "int32")
    lengths = np.count_nonzero(source, axis=1)
    for rows in np.array_split(np.argsort(lengths), math.ceil(len(source) / 50)):
        read = source[rows, : rounded_up(lengths[rows].max())]
        for position in range(LONGEST):
            guess = likeliest.predict_on_batch([read, written[rows, : rounded_up(position + 1)]])
            written[rows, position + 1] = guess[:, position]
            if (written[rows] == END).any(axis=1).all():
                break
    return written[:, 1:]


def rounded_up(length: int) -> int:
    """Each new shape has to be compiled."""
    return 16 * math.ceil(length / 16)


def read(folder: Path, part: str) -> tuple[list[str], ...]:
    files = (folder / f"{part}.{language}.gz" for language in ("de", "en"))
    return tuple(gzip.decompress(file.read_bytes()).decode().strip().split("\n") for file in files)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--steps", type=int, default=500)
    parser.add_argument("--score-on", default="test_2016_flickr", help="val, while tuning")
    parser.add_argument("--out", type=Path, default=Path("runs"))
    parser.add_argument(
        "--smoke", action="store_true", help="only check that it runs, with no data"
    )
    parser.add_argument("--mixed-precision", action="store_true", help="compute in bfloat16")
    options = parser.parse_args(arguments)
    if options.smoke:
        training, test, seeds, steps, size = TOY, TOY, [0], 2, {"width": 8, "depth": 1}
    elif options.data:
        training, test = read(options.data, "train"), read(options.data, options.score_on)
        seeds, steps, size = options.seeds, options.steps, {}
    else:
        parser.error("give Multi30k's folder")

    german, english = map(Words, training)
    source, target = german.encode(training[0]), english.encode(training[1])
    curves = {"CGC": [], "plain": []}
    for name, seed in itertools.product(curves, seeds):
        keras.utils.set_random_seed(seed)
        with ks.training.precision(options.mixed_precision):
            model = make_model(len(german.known), len(english.known), name == "CGC", **size)
        curves[name].append(train(model, source, target, steps, seed))
        written = [*map(english.decode, translate(model, german.encode(test[0])))]
        bleu = sacrebleu.corpus_bleu(written, [test[1]]).score
        print(f"{name}, seed {seed}: BLEU {bleu:.1f}. {test[0][0]} → {written[0]}", flush=True)
    figure = ks.plots.comparison(curves, steps, "steps", "training loss")
    ks.plots.save(figure, options.out / "cgc_translation.png")


if __name__ == "__main__":
    main()

"""Trains the paper's configuration on CLEVR v1.0 (cs.stanford.edu/people/jcjohns/clevr).

python examples/clevr.py CLEVR_v1.0

The whole set needs a GPU for days. The same command resumes after an interruption.
"""

import argparse
from pathlib import Path
from typing import Any

import keras

import keras_spatial as ks


def make_model(train: Any) -> Any:
    return ks.models.relation_vqa(
        design="paper",
        image_size=train.image_size,
        vocabulary=train.vocabulary,
        question_length=48,
        labels=train.labels,
        lstm_units=128,
        g_units=(256, 256, 256, 256),
        f_units=(256, 256),
        dropout=0.5,
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--epochs", type=int, default=300)
    parser.add_argument("--batch-size", type=int, default=64, help="images, of ten questions")
    parser.add_argument("--image-size", type=int, default=128)
    parser.add_argument("--mixed-precision", action="store_true", help="compute in bfloat16")
    parser.add_argument("--score-on", default="val", choices=["train", "val"])
    parser.add_argument("--out", type=Path, default=Path("runs/clevr"))
    options = parser.parse_args(arguments)

    keras.utils.set_random_seed(0)
    train, scored = (
        ks.datasets.read_clevr(options.data, x, options.image_size, batch_size=options.batch_size)
        for x in ("train", options.score_on)
    )
    with ks.training.precision(options.mixed_precision):
        model, steps = make_model(train), options.epochs * len(train)
    # Without a long warm-up the model settles for what the question alone tells.
    model.compile_default(ks.training.warmup_cosine(5e-4, steps, warmup_steps=steps // 10))
    resume = keras.callbacks.BackupAndRestore(f"{options.out}_backup")
    model.fit(train, epochs=options.epochs, callbacks=[resume], verbose=2)

    scores = {f"{options.score_on}_accuracy": model.evaluate(scored, verbose=0)[1]}
    print(scores)
    credit = ks.zoo.DataCredit(name="CLEVR v1.0 (Johnson et al.)", terms="CC BY 4.0")
    ks.zoo.save(model, options.out, task="Answers CLEVR's questions", metrics=scores, data=credit)


if __name__ == "__main__":
    main()

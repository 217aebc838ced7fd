"""`train classifier` on a few images a class, beside a tuned logistic regression on its features.

    python benchmarks/linear_probe.py TRAIN_FOLDER TEST_FOLDER

Needs scikit-learn.
"""

import argparse
import os
import shutil
import tempfile
import time
from pathlib import Path

import keras
import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import keras_spatial as ks
from keras_spatial.training.feature_cache import FOLDER_VARIABLE


def sample(source: Path, target: Path, count: int, seed: int) -> Path:
    rng = np.random.default_rng(seed)
    for folder in sorted(source.glob("[!.]*/")):
        (target / folder.name).mkdir(parents=True)
        for file in rng.permutation(sorted(folder.glob("[!.]*")))[:count]:
            shutil.copy(file, target / folder.name)
    return target


class HeadTime(keras.callbacks.Callback):
    def on_train_begin(self, logs: object = None) -> None:
        self.start = time.process_time()

    def on_train_end(self, logs: object = None) -> None:
        self.seconds = time.process_time() - self.start


def compare(training: Path, test: Path, out: Path) -> None:
    start, head = time.process_time(), HeadTime()
    model = ks.train("classifier", training, out, callbacks=[head])
    print(
        f"CPU seconds: {head.start - start:.0f} for the features, {head.seconds:.0f} for the head"
    )

    seen, unseen = (model.cached(ks.datasets.read_images(x, 224)) for x in (training, test))
    print(f"classifier: {model.evaluate(unseen, verbose=0, return_dict=True)['accuracy']:.3f}")
    pairs = [(x.inputs_of(x.rows)["features0"], x.reader.classes) for x in (seen, unseen)]
    steps = Pipeline([("scale", None), ("fit", LogisticRegression(max_iter=1000))])
    grid = {"scale": [None, StandardScaler()], "fit__C": np.logspace(-3, 2, 6)}
    regression = GridSearchCV(steps, grid).fit(*pairs[0])
    print(f"logistic regression: {regression.score(*pairs[1]):.3f}", regression.best_params_)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="Of the sample of images.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ[FOLDER_VARIABLE] = scratch
        training = sample(options.training, Path(scratch, "few"), 40, options.seed)
        compare(
            training, sample(options.test, Path(scratch, "unseen"), 100, 0), Path(scratch, "run")
        )

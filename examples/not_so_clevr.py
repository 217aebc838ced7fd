"""CoordConv beside plain convolutions on the paper's three tasks, with the same training.

Each map shows the score of the square centred there. Training never sees the bottom right.
"""

import argparse
import tempfile

import numpy as np

import keras_spatial as ks

MODELS = ("classifier", "regressor", "renderer")
WORST_ERROR = 5  # pixels: the darkest colour in the regressors' maps


def main(steps: int | None, seed: int, out: str) -> None:
    train, test = ks.datasets.not_so_clevr()
    squares = {form: np.concatenate([train[form], test[form]]) for form in train}
    x, y = squares["centre"].astype(int).T
    maps, titles = [], []
    for kind, options in {"CoordConv": {}, "plain": {"coordinates": False, "width": 32}}.items():
        for name in MODELS:
            with tempfile.TemporaryDirectory() as run:
                model = ks.train(f"coordconv_{name}", out=run, steps=steps, seed=seed, **options)
                results = ks.zoo.info(run).metrics
            print(f"{kind} {name}, {model.count_params():,} parameters:", results)

            task, quality = model.task, np.full((64, 64), np.nan)
            outputs = model.predict(squares[task.source], verbose=0)
            scores = task.measure(outputs, squares[task.target])
            quality[y, x] = 1 - scores / WORST_ERROR if name == "regressor" else scores
            maps.append(quality)
            unseen = results[f"quadrant_{task.metric}"]
            titles.append(f"{kind} {name}\nbottom right: {task.metric} {unseen:.2f}")
    figure = ks.plots.maps(maps, titles, columns=len(MODELS))
    figure.suptitle("The score at each position: yellow is right, purple is wrong")
    ks.plots.save(figure, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="default: the recipes'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="not_so_clevr.png")
    main(**vars(parser.parse_args()))

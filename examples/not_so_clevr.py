"""CoordConv beside plain convolutions on the paper's three tasks, with the same training.

Each map shows the score of the square centred at that place. Training never sees the bottom right.
"""

import argparse

import keras
import numpy as np

import keras_spatial as ks
from keras_spatial import recipes
from keras_spatial.datasets.not_so_clevr_squares import all_centres

TASKS = ("classifier", "regressor", "renderer")
WORST_ERROR = 5  # pixels: the darkest colour in the regressors' maps


def main(steps: int | None, seed: int, out: str) -> None:
    maps, titles = [], []
    for kind, options in {"CoordConv": {}, "plain": {"coordinates": False, "width": 32}}.items():
        for task in TASKS:
            keras.utils.set_random_seed(seed)
            recipe = recipes.find_recipe(ks.zoo.info(f"coordconv_{task}"))
            model = ks.zoo.load(f"coordconv_{task}", pretrained=False, **options)
            recipes.fit(recipe.usual_plan(model, steps), seed)

            scores = recipe.score_every_square(model)
            results = recipe.by_split(scores)
            print(f"{kind} {task}, {model.count_params():,} weights:", results)
            quality = np.full((64, 64), np.nan)
            x, y = all_centres().T
            quality[y, x] = 1 - scores / WORST_ERROR if task == "regressor" else scores
            maps.append(quality)
            unseen = results[f"quadrant_{recipe.metric}"]
            titles.append(f"{kind} {task}\nbottom right: {recipe.metric} {unseen:.2f}")
    figure = ks.plots.maps(maps, titles, columns=len(TASKS))
    figure.suptitle("The score at each place: yellow is right, purple is wrong")
    ks.plots.save(figure, out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="default: the recipes'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="not_so_clevr.png")
    main(**vars(parser.parse_args()))

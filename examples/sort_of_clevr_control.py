"""The paper's control: `rn_sortofclevr_paper`'s trunk and recipe, with an MLP over the whole map.

python examples/sort_of_clevr_control.py

It takes the steps of both of the recipe's stages, on the same batches, and always sees every cell.
"""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers, ops
from keras_spatial.zoo.rn_sortofclevr.recipe import TEST_SEED, accuracy_by_kind
from keras_spatial.zoo.rn_sortofclevr_paper.recipe import RECIPE

import keras_spatial as ks
from keras_spatial.recipes import Run, fit


def make_model() -> keras.Model:
    paper = ks.zoo.load("rn_sortofclevr_paper", pretrained=False)
    image, question = (
        keras.Input((75, 75, 3), name="image"),
        keras.Input((None, 11), name="question"),
    )
    seen = layers.Flatten()(paper.backbone(image))[:, None] * ops.ones_like(question[..., :1])
    x = ops.concatenate([seen, 4 * question], axis=-1)  # as loud as the recipe makes it
    for units in (*paper.blueprint.arguments["g_units"], *paper.blueprint.arguments["f_units"]):
        x = layers.Dense(units, "relu")(x)
    answer = layers.Dense(len(paper.labels), "softmax", name="head")(x)
    return keras.Model({"image": image, "question": question}, answer)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of the second stage")
    run = Run("rn_sortofclevr_paper", Path(), steps=parser.parse_args(arguments).steps)

    keras.utils.set_random_seed(run.seed)
    model = make_model()
    first = RECIPE.first_stage(model, run)

    def without_cells(rng: np.random.Generator, step: int) -> Any:
        inputs, answers = first.batch(rng, step)
        return {name: inputs[name] for name in model.input}, answers

    fit(replace(first, batch=without_cells), run.seed + 1)
    fit(RECIPE.second_stage(model, run), run.seed)
    test = ks.datasets.sort_of_clevr(RECIPE.test_scenes, seed=TEST_SEED, all_questions=True)
    print(f"{model.count_params():,} weights", accuracy_by_kind(model, *test))


if __name__ == "__main__":
    main()

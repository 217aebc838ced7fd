"""The paper's control: `rn_sortofclevr_paper`'s trunk and recipe, with an MLP over the whole map.

python examples/sort_of_clevr_control.py

It takes the steps of both of the recipe's stages, on the same batches, and always sees every cell.
"""

import argparse
from dataclasses import replace
from typing import Any

import keras
import numpy as np
from keras import layers, ops

import keras_spatial as ks

NAME = "rn_sortofclevr_paper"


def make_model(paper: Any) -> keras.Model:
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


def train(model: keras.Model, stage: ks.training.Stage) -> None:
    """Train with the stage's optimizer and batches, less their hint of where the objects are."""

    def without_cells(rng: np.random.Generator, step: int) -> Any:
        inputs, answers = stage.batch(rng, step)
        return {name: inputs[name] for name in model.input}, answers

    model.compile_from_config(stage.model.get_compile_config())
    ks.training.fit(replace(stage, model=model, batch=without_cells))


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of the second stage")
    recipe = ks.recipe(NAME)
    settings = recipe.settings.changed(steps=parser.parse_args(arguments).steps)

    keras.utils.set_random_seed(settings.seed)
    paper = ks.zoo.load(NAME, pretrained=False)
    model = make_model(paper)
    for stage in recipe.stages(paper, settings):
        train(model, stage)
    print(f"{model.count_params():,} parameters", recipe.score(model, None))


if __name__ == "__main__":
    main()

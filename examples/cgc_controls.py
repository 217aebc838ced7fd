"""What the gates gain on CIFAR-10: each variant trains with `cgc_resnet_cifar10`'s recipe.

python examples/cgc_controls.py gated plain --steps 400 --seeds 0 1 2
python examples/cgc_controls.py converted

"converted" trains the plain network, gives it gates, and fine-tunes it for a sixth of the steps.
Its control fine-tunes the same plain network for as long.
"""

import argparse
from pathlib import Path

import keras
from keras_spatial.zoo.cgc_resnet_cifar10.recipe import LEARNING_RATE, RECIPE, STEPS

import keras_spatial as ks
from keras_spatial import recipes

NAME = "cgc_resnet_cifar10"

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("variants", nargs="+", choices=["gated", "plain", "converted"])
parser.add_argument("--steps", type=int, default=STEPS)
parser.add_argument("--seeds", type=int, nargs="+", default=[0])
parser.add_argument("--mixed-precision", action="store_true")
options = parser.parse_args()
if options.mixed_precision:
    keras.config.set_dtype_policy("mixed_bfloat16")


def train(title: str, model: keras.Model, seed: int, steps: int, rate: float) -> None:
    recipes.fit(
        RECIPE.plan_for(model, recipes.Run(NAME, Path(), steps=steps, seed=seed), rate), seed
    )
    print(f"{title}, seed {seed}, {steps} steps:", RECIPE.evaluate(model), flush=True)


for seed in options.seeds:
    for variant in options.variants:
        keras.utils.set_random_seed(seed)
        gated = variant == "gated"
        model = ks.zoo.load(NAME, pretrained=False, gated=gated)
        train("gated" if gated else "plain", model, seed, options.steps, LEARNING_RATE)
        if variant == "converted":
            converted = ks.models.convert(model, to="cgc", layers=lambda x: "stage" in x.name)
            for title, tuned in [
                ("converted, fine-tuned", converted),
                ("plain, fine-tuned", model),
            ]:
                train(title, tuned, seed, options.steps // 6, LEARNING_RATE / 4)

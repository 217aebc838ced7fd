"""The shipped GAN and VAE beside controls, trained here with the same recipes.

Plots where each model puts its shapes, and how far apart.
"""

import argparse

import keras
from keras_spatial.recipes.generative import TEST_SAMPLES, TEST_SEED

import keras_spatial as ks
from keras_spatial import recipes
from keras_spatial.datasets.two_shapes_scores import find_shapes

GAN, VAE = "coordconv_gan_shapes", "coordconv_vae_shapes"
MODELS = {
    "CoordConv GAN, parts": (GAN, None),
    "CoordConv GAN, no parts": (GAN, {"parts": 0}),
    "plain GAN": (GAN, {"parts": 0, "coordinates": False}),
    "CoordConv VAE": (VAE, None),
    "plain VAE": (VAE, {"coordinates": False}),
}


def main(steps: int | None, seed: int, out: str) -> None:
    centres = {"real": find_shapes(ks.datasets.two_shapes(TEST_SAMPLES)).centres}
    for title, (name, control) in MODELS.items():
        keras.utils.set_random_seed(seed)
        recipe = recipes.find_recipe(ks.zoo.info(name))
        model = ks.zoo.load(name, pretrained=control is None, **control or {})
        if control:
            recipes.fit(recipe.usual_plan(model, steps), seed)
        scores = recipe.evaluate(model)
        print(f"{title}, generator of {model.generator.count_params():,}:", scores, flush=True)
        shapes = find_shapes(model.sample(TEST_SAMPLES, TEST_SEED))
        centres[f"{title}\n{scores['valid']:.1%} valid"] = shapes.centres
    ks.plots.save(ks.plots.centres(centres), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of the controls; default: the recipes'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="two_shapes.png")
    main(**vars(parser.parse_args()))

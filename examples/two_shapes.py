"""The shipped GAN and VAE beside controls, trained here with the same recipes.

Plots where each model puts its shapes, and how far apart.
"""

import argparse
import tempfile

import keras_spatial as ks

SAMPLES, SEED = 2000, 2  # those that `ks.evaluate` scores
GAN, VAE = "coordconv_gan_shapes", "coordconv_vae_shapes"
MODELS = {
    "CoordConv GAN, parts": (GAN, None),
    "CoordConv GAN, no parts": (GAN, {"parts": 0}),
    "plain GAN": (GAN, {"parts": 0, "coordinates": False}),
    "CoordConv VAE": (VAE, None),
    "plain VAE": (VAE, {"coordinates": False}),
}


def main(steps: int | None, seed: int, out: str) -> None:
    centres = {"real": ks.datasets.find_shapes(ks.datasets.two_shapes(SAMPLES)).centres}
    for title, (name, control) in MODELS.items():
        if control:
            with tempfile.TemporaryDirectory() as run:
                model = ks.train(name, out=run, steps=steps, seed=seed, **control)
        else:
            model = ks.zoo.load(name)
        scores = ks.evaluate(model)
        print(f"{title}, generator of {model.generator.count_params():,}:", scores, flush=True)
        shapes = ks.datasets.find_shapes(model.sample(SAMPLES, SEED))
        centres[f"{title}\n{scores['valid']:.1%} valid"] = shapes.centres
    ks.plots.save(ks.plots.centres(centres), out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, help="of the controls; default: the recipes'")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", default="two_shapes.png")
    main(**vars(parser.parse_args()))

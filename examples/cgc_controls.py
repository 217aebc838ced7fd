"""What the gates gain on CIFAR-10: each variant trains with `cgc_resnet_cifar10`'s recipe.

python examples/cgc_controls.py gated plain --steps 400 --seeds 0 1 2
python examples/cgc_controls.py converted

"converted" trains the plain network, gives it gates, and fine-tunes it for a sixth of the steps.
Its control fine-tunes the same plain network for as long.
"""

import argparse
import itertools
import tempfile
from typing import Any

import keras

import keras_spatial as ks

NAME = "cgc_resnet_cifar10"
SETTINGS = ks.recipe(NAME).settings


def train(title: str, start: Any, seed: int, steps: int, **arguments: Any) -> keras.Model:
    with tempfile.TemporaryDirectory() as out:
        model = ks.train(start, out=out, steps=steps, seed=seed, **arguments)
        print(f"{title}, seed {seed}, {steps} steps:", ks.zoo.info(out).metrics, flush=True)
    return model


def with_gates(plain: keras.Model) -> keras.Model:
    """No builder makes a converted model, so its weights go into one that `ks.train` can save."""
    converted = ks.models.convert(plain, to="cgc", layers=lambda layer: "stage" in layer.name)
    gated = ks.zoo.load(NAME, pretrained=False, gated=True)
    gated.set_weights(converted.get_weights())
    return gated


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("variants", nargs="+", choices=["gated", "plain", "converted"])
    parser.add_argument("--steps", type=int, default=SETTINGS.steps)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0])
    parser.add_argument("--mixed-precision", action="store_true")
    options = parser.parse_args(arguments)

    mixed = {"mixed_precision": options.mixed_precision}
    for seed, variant in itertools.product(options.seeds, options.variants):
        gated = variant == "gated"
        model = train(
            variant if gated else "plain", NAME, seed, options.steps, gated=gated, **mixed
        )
        if variant == "converted":
            steps, rate = max(options.steps // 6, 1), SETTINGS.learning_rate / 4
            for title, start in [("converted", with_gates(model)), ("plain", model)]:
                train(f"{title}, fine-tuned", start, seed, steps, learning_rate=rate, **mixed)


if __name__ == "__main__":
    main()

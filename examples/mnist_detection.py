"""The CoordConv paper's comparison: Faster R-CNN on scattered MNIST, with coordinates and without.

python examples/mnist_detection.py [SEED ...]
"""

import argparse
import itertools
import tempfile

import keras_spatial as ks

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("seeds", type=int, nargs="*", default=[0])
parser.add_argument("--steps", type=int, help="default: the recipe's")
options = parser.parse_args()

for seed, coordinates in itertools.product(options.seeds, (False, True)):
    with tempfile.TemporaryDirectory() as out:
        ks.train(
            "faster_rcnn_mnist", out=out, steps=options.steps, seed=seed, coordinates=coordinates
        )
        print(f"{seed=} {coordinates=}", ks.zoo.info(out).metrics, flush=True)

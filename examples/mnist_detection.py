"""The CoordConv paper's comparison: Faster R-CNN on scattered MNIST, with coordinates and without.

python examples/mnist_detection.py [SEED ...]
"""

import sys
from pathlib import Path

import keras
from keras_spatial.zoo.faster_rcnn_mnist.recipe import RECIPE

from keras_spatial import recipes

for seed in map(int, sys.argv[1:] or [0]):
    for coordinates in (False, True):
        keras.utils.set_random_seed(seed)
        plan = RECIPE.usual_plan(recipes.Run("faster_rcnn_mnist", Path()), coordinates=coordinates)
        recipes.fit(plan, seed)
        print(f"{seed=} {coordinates=}", RECIPE.evaluate(plan.model), flush=True)

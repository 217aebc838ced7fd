"""`keras-spatial train coordconv_classifier`. README.md has the hardware, time and scores."""

from keras_spatial.recipes import Recipe
from keras_spatial.training import Settings
from keras_spatial_zoo.data.not_so_clevr import demo, golden_inputs, score, stages

SETTINGS = Settings(steps=3000, batch_size=16, learning_rate=1e-2)
RECIPE = Recipe(SETTINGS, stages, score, demo, golden_inputs)

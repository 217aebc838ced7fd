"""Keras 3 layers and pretrained models that know where things are and how they relate.

Importing the package registers every class, so that saved models open with no `custom_objects`.
"""

from keras_spatial import callbacks, datasets, export, layers, models, plots, zoo
from keras_spatial.training import optimizers  # noqa: F401 (registers them)

__all__ = ["callbacks", "datasets", "export", "layers", "models", "plots", "zoo"]

"""Keras 3 layers and pretrained models that know where things are and how they relate.

Importing the package registers every class, so that saved models open with no `custom_objects`.
"""

from keras_spatial import datasets, export, layers, models, plots, zoo

__all__ = ["datasets", "export", "layers", "models", "plots", "zoo"]

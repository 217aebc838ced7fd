"""Keras 3 layers and pretrained models that know where things are and how they relate.

Importing the package registers every class, so that saved models open with no `custom_objects`.
"""

from keras_spatial import (
    backbones,
    callbacks,
    datasets,
    export,
    layers,
    models,
    plots,
    training,
    zoo,
)
from keras_spatial.verbs.inference import demo, evaluate, predict
from keras_spatial.verbs.sources import recipe
from keras_spatial.verbs.training import train

__all__ = ["demo", "evaluate", "predict", "recipe", "train"]
__all__ += ["backbones", "callbacks", "datasets", "export"]
__all__ += ["layers", "models", "plots", "training", "zoo"]

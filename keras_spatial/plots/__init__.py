"""One function per kind of result. Each returns a Matplotlib figure, and needs no screen."""

from keras_spatial.plots.box_plots import boxes
from keras_spatial.plots.feature_plots import neighbours, patches
from keras_spatial.plots.figures import save
from keras_spatial.plots.gate_plots import gates
from keras_spatial.plots.image_plots import centres, image_grid, maps, pairs
from keras_spatial.plots.relation_plots import answers, relations
from keras_spatial.plots.training_plots import comparison, curves

__all__ = [
    "answers",
    "boxes",
    "centres",
    "comparison",
    "curves",
    "gates",
    "image_grid",
    "maps",
    "neighbours",
    "pairs",
    "patches",
    "relations",
    "save",
]

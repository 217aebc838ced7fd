"""One function per kind of result. Each returns a Matplotlib figure, and needs no screen."""

from keras_spatial.plots.figures import save
from keras_spatial.plots.relation_plots import relations
from keras_spatial.plots.training_plots import curves

__all__ = ["curves", "relations", "save"]

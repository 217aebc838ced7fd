"""One function per kind of result. Each returns a Matplotlib figure, and needs no screen."""

from keras_spatial.plots.figures import save
from keras_spatial.plots.image_plots import centres, image_grid, maps
from keras_spatial.plots.relation_plots import relations
from keras_spatial.plots.training_plots import curves

__all__ = ["centres", "curves", "image_grid", "maps", "relations", "save"]

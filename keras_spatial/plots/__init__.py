"""One function per kind of result. Each returns a Matplotlib figure, and needs no screen."""

from keras_spatial.common import public_names
from keras_spatial.plots.box_plots import boxes as boxes
from keras_spatial.plots.feature_plots import neighbours as neighbours
from keras_spatial.plots.feature_plots import patches as patches
from keras_spatial.plots.figures import save as save
from keras_spatial.plots.gate_plots import gates as gates
from keras_spatial.plots.image_plots import centres as centres
from keras_spatial.plots.image_plots import image_grid as image_grid
from keras_spatial.plots.image_plots import maps as maps
from keras_spatial.plots.image_plots import pairs as pairs
from keras_spatial.plots.relation_plots import answers as answers
from keras_spatial.plots.relation_plots import relations as relations
from keras_spatial.plots.score_plots import bars as bars
from keras_spatial.plots.score_plots import confusion as confusion
from keras_spatial.plots.score_plots import precision_recall as precision_recall
from keras_spatial.plots.training_plots import comparison as comparison
from keras_spatial.plots.training_plots import curves as curves

__all__ = public_names(globals())

"""Serializable layers that behave the same on TensorFlow, JAX and torch."""

from keras_spatial.common import public_names
from keras_spatial.layers.add_coords import AddCoords as AddCoords
from keras_spatial.layers.cfn import CFN as CFN
from keras_spatial.layers.cgc import CGC as CGC
from keras_spatial.layers.coord_conv import CoordConv as CoordConv
from keras_spatial.layers.coord_conv import CoordConvTranspose as CoordConvTranspose
from keras_spatial.layers.object_pooling import ObjectPooling as ObjectPooling
from keras_spatial.layers.place_patch import PlacePatch as PlacePatch
from keras_spatial.layers.relation_network import RelationNetwork as RelationNetwork
from keras_spatial.layers.scale_pixels import ScalePixels as ScalePixels
from keras_spatial.layers.select_object import SelectObject as SelectObject

__all__ = public_names(globals())

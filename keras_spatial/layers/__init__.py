"""Serializable layers that behave the same on TensorFlow, JAX and torch."""

from keras_spatial.layers.add_coords import AddCoords
from keras_spatial.layers.cfn import CFN
from keras_spatial.layers.cgc import CGC
from keras_spatial.layers.coord_conv import CoordConv, CoordConvTranspose
from keras_spatial.layers.object_pooling import ObjectPooling
from keras_spatial.layers.place_patch import PlacePatch
from keras_spatial.layers.relation_network import RelationNetwork
from keras_spatial.layers.scale_pixels import ScalePixels
from keras_spatial.layers.select_object import SelectObject

__all__ = [
    "CFN",
    "CGC",
    "AddCoords",
    "CoordConv",
    "CoordConvTranspose",
    "ObjectPooling",
    "PlacePatch",
    "RelationNetwork",
    "ScalePixels",
    "SelectObject",
]

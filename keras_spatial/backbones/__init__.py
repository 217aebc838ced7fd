"""Pretrained networks for any builder's `backbone=`."""

from keras_spatial.backbones.pretrained import load

__all__ = ["load"]

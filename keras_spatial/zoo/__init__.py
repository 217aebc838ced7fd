"""Pretrained models. Each is a folder here, with its record, weights, recipe and card."""

from keras_spatial.zoo.catalogue import info, list_models
from keras_spatial.zoo.loading import load
from keras_spatial.zoo.record import DataCredit, Record
from keras_spatial.zoo.saving import save

__all__ = ["DataCredit", "Record", "info", "list_models", "load", "save"]

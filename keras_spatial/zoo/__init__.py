"""Listing, loading and saving models. The shipped ones are in `zoo/`, at the repository's top."""

from keras_spatial.zoo.loading import load
from keras_spatial.zoo.saving import save
from keras_spatial_zoo.catalogue import info, list_models
from keras_spatial_zoo.record import DataCredit, Record

__all__ = ["DataCredit", "Record", "info", "list_models", "load", "save"]

"""Builders of whole models. Each takes keyword arguments and returns a compiled model."""

from keras_spatial.models.relation_explanation import explain_relations
from keras_spatial.models.relation_vqa import relation_vqa

__all__ = ["explain_relations", "relation_vqa"]

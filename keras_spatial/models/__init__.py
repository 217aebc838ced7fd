"""Builders of whole models. Each takes keyword arguments and returns a compiled model."""

from keras_spatial.models.borrowed import as_backbone
from keras_spatial.models.cgc_resnet import cgc_resnet
from keras_spatial.models.conversion import convert
from keras_spatial.models.detection.faster_rcnn import faster_rcnn
from keras_spatial.models.gan import coordconv_gan
from keras_spatial.models.gate_inspection import get_gates
from keras_spatial.models.jigsaw.inspection import (
    embed,
    nearest_neighbours,
    retrieval_precision,
    top_patches,
)
from keras_spatial.models.jigsaw.pretrainer import jigsaw_pretrainer
from keras_spatial.models.pixel_models import (
    coordconv_classifier,
    coordconv_regressor,
    coordconv_renderer,
)
from keras_spatial.models.relation_explanation import explain_relations
from keras_spatial.models.relation_text_qa import relation_text_qa
from keras_spatial.models.relation_vqa import relation_vqa
from keras_spatial.models.vae import coordconv_vae

__all__ = [
    "as_backbone",
    "cgc_resnet",
    "convert",
    "coordconv_classifier",
    "coordconv_gan",
    "coordconv_regressor",
    "coordconv_renderer",
    "coordconv_vae",
    "embed",
    "explain_relations",
    "faster_rcnn",
    "get_gates",
    "jigsaw_pretrainer",
    "nearest_neighbours",
    "relation_text_qa",
    "relation_vqa",
    "retrieval_precision",
    "top_patches",
]

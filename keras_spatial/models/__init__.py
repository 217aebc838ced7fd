"""Builders of whole models. Each takes keyword arguments and returns a compiled model."""

from keras_spatial.common import public_names
from keras_spatial.models.borrowed import as_backbone as as_backbone
from keras_spatial.models.cgc_resnet import cgc_resnet as cgc_resnet
from keras_spatial.models.classifier import classifier as classifier
from keras_spatial.models.conversion import convert as convert
from keras_spatial.models.detection.faster_rcnn import faster_rcnn as faster_rcnn
from keras_spatial.models.gan import coordconv_gan as coordconv_gan
from keras_spatial.models.gate_inspection import get_gates as get_gates
from keras_spatial.models.jigsaw.inspection import embed as embed
from keras_spatial.models.jigsaw.inspection import nearest_neighbours as nearest_neighbours
from keras_spatial.models.jigsaw.inspection import retrieval_precision as retrieval_precision
from keras_spatial.models.jigsaw.inspection import top_patches as top_patches
from keras_spatial.models.jigsaw.pretrainer import jigsaw_pretrainer as jigsaw_pretrainer
from keras_spatial.models.pixel_models import coordconv_classifier as coordconv_classifier
from keras_spatial.models.pixel_models import coordconv_regressor as coordconv_regressor
from keras_spatial.models.pixel_models import coordconv_renderer as coordconv_renderer
from keras_spatial.models.relation_explanation import explain_relations as explain_relations
from keras_spatial.models.relation_text_qa import relation_text_qa as relation_text_qa
from keras_spatial.models.relation_vqa import relation_vqa as relation_vqa
from keras_spatial.models.vae import coordconv_vae as coordconv_vae

__all__ = public_names(globals())

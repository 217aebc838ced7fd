"""Seeded generators of the papers' data sets, and readers of users' own files."""

from keras_spatial.common import public_names
from keras_spatial.datasets.augmentation import shifted as shifted
from keras_spatial.datasets.babi import read_babi as read_babi
from keras_spatial.datasets.boxes.keras_cv_boxes import from_keras_cv as from_keras_cv
from keras_spatial.datasets.boxes.keras_cv_boxes import to_keras_cv as to_keras_cv
from keras_spatial.datasets.boxes.reading import read_boxes as read_boxes
from keras_spatial.datasets.boxes.scores import score_detections as score_detections
from keras_spatial.datasets.boxes.writing import write_coco as write_coco
from keras_spatial.datasets.clevr import read_clevr as read_clevr
from keras_spatial.datasets.image_folders import read_images as read_images
from keras_spatial.datasets.images import read_image as read_image
from keras_spatial.datasets.jigsaw import jigsaw_permutations as jigsaw_permutations
from keras_spatial.datasets.jigsaw import shuffle_cells as shuffle_cells
from keras_spatial.datasets.mnist_scenes import scattered_mnist as scattered_mnist
from keras_spatial.datasets.not_so_clevr_squares import not_so_clevr as not_so_clevr
from keras_spatial.datasets.public import imagenette as imagenette
from keras_spatial.datasets.sort_of_clevr_scenes import Scenes as Scenes
from keras_spatial.datasets.sort_of_clevr_scenes import paint_objects as paint_objects
from keras_spatial.datasets.sort_of_clevr_scenes import scatter_objects as scatter_objects
from keras_spatial.datasets.sort_of_clevr_scenes import sort_of_clevr as sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_words import encode_question as encode_question
from keras_spatial.datasets.tfds.reading import from_tfds as from_tfds
from keras_spatial.datasets.two_shapes_scenes import two_shapes as two_shapes
from keras_spatial.datasets.two_shapes_scores import find_shapes as find_shapes
from keras_spatial.datasets.vqa_tables import read_vqa as read_vqa
from keras_spatial.datasets.words import vocabulary_of as vocabulary_of

__all__ = public_names(globals())

"""Seeded generators of the papers' data sets, and readers of users' own files."""

from keras_spatial.datasets.augmentation import shifted
from keras_spatial.datasets.babi import read_babi
from keras_spatial.datasets.boxes.keras_cv_boxes import from_keras_cv, to_keras_cv
from keras_spatial.datasets.boxes.reading import read_boxes
from keras_spatial.datasets.boxes.scores import score_detections
from keras_spatial.datasets.boxes.writing import write_coco
from keras_spatial.datasets.clevr import read_clevr
from keras_spatial.datasets.image_folders import read_images
from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.jigsaw import jigsaw_permutations, shuffle_cells
from keras_spatial.datasets.mnist_scenes import scattered_mnist
from keras_spatial.datasets.not_so_clevr_squares import not_so_clevr
from keras_spatial.datasets.public import imagenette
from keras_spatial.datasets.sort_of_clevr_scenes import (
    Scenes,
    paint_objects,
    scatter_objects,
    sort_of_clevr,
)
from keras_spatial.datasets.sort_of_clevr_words import encode_question
from keras_spatial.datasets.tfds.reading import from_tfds
from keras_spatial.datasets.two_shapes_scenes import two_shapes
from keras_spatial.datasets.two_shapes_scores import find_shapes
from keras_spatial.datasets.vqa_tables import read_vqa
from keras_spatial.datasets.words import vocabulary_of

__all__ = [
    "Scenes",
    "encode_question",
    "find_shapes",
    "from_keras_cv",
    "from_tfds",
    "imagenette",
    "jigsaw_permutations",
    "not_so_clevr",
    "paint_objects",
    "read_babi",
    "read_boxes",
    "read_clevr",
    "read_image",
    "read_images",
    "read_vqa",
    "scatter_objects",
    "scattered_mnist",
    "score_detections",
    "shifted",
    "shuffle_cells",
    "sort_of_clevr",
    "to_keras_cv",
    "two_shapes",
    "vocabulary_of",
    "write_coco",
]

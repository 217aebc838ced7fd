"""Seeded generators of the papers' data sets, and readers of users' own files."""

from keras_spatial.datasets.images import read_image
from keras_spatial.datasets.sort_of_clevr_scenes import Scenes, sort_of_clevr
from keras_spatial.datasets.sort_of_clevr_words import encode_question

__all__ = ["Scenes", "encode_question", "read_image", "sort_of_clevr"]

"""Visual question answering with a Relation Network."""

import math
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
from keras import layers

from keras_spatial.backbones.pretrained import resolve
from keras_spatial.common import (
    WORDS_LAYER,
    ImageSize,
    check_choice,
    check_count,
    check_counts,
    check_fraction,
    check_image_size,
    serializable,
)
from keras_spatial.datasets.images import ImageSource, read_image
from keras_spatial.datasets.questions import QuestionBatches
from keras_spatial.layers import (
    ObjectPooling,
    RelationNetwork,
    ScalePixels,
    SelectObject,
)
from keras_spatial.layers.normalization import BatchNorm
from keras_spatial.layers.sentences import SentenceLSTM
from keras_spatial.models.base import classifier_head
from keras_spatial.models.blueprint import builder
from keras_spatial.models.image_model import first_nested
from keras_spatial.models.question_answering import QuestionModel, check_vocabulary
from keras_spatial.models.relation_explanation import Explanation, explain_relations
from keras_spatial.models.stacks import LAST, on_images
from keras_spatial.tasks.vqa import VisualQuestions


@builder(VisualQuestions())
def relation_vqa(
    *,
    image_size: ImageSize = 75,
    vocabulary: Sequence[str] | None = None,
    question_length: int | None = None,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    backbone: str | keras.Model | None = None,
    design: str = "fast",
    num_objects: int = 8,
    g_units: Sequence[int] = (64, 64, 64),
    f_units: Sequence[int] = (128, 128),
    heads: int = 4,
    embedding_dim: int = 32,
    lstm_units: int = 64,
    dropout: float = 0.0,
) -> "RelationVQA":
    """Build a model for visual question answering, compiled for `fit`.

    The image is pooled into objects, the question picks one as its subject, and `g` relates the
    subject to each object. That is N pairs, where the paper has one for every two cells.

    It takes `{"image": (B, H, W, 3), "question": (B, L)}` and returns probabilities
    `(B, answers)`. With questions `(B, Q, L)` it reads each image once, and returns
    `(B, Q, answers)`.

    Args:
        image_size: One number, or `(height, width)`.
        vocabulary: The words that it knows, such as a reader's `.vocabulary`. With it, questions
            are tokens from `model.encode`, read by an LSTM. Without it they are vectors.
        question_length: `L`: the most words in a question (32), or the vector's length (11).
        labels: The answers, in order.
        num_classes: In place of `labels`, how many answers there are.
        backbone: `"dinov2_small"`, `"resnet18"`, or a model from 0-255 images to a channels-last
            feature map. Defaults to three small convolutions, or the paper's four.
        design: `"fast"`, or `"paper"` for the plain sum over all pairs of the map's cells, which
            has no use for `num_objects` and `heads`.
        num_objects: How many objects to find. A few more than a scene holds trains best.
        g_units: Widths of the MLP that sees each pair.
        f_units: Widths of the MLP that sees the pooled pairs, the subject and the question.
        heads: How many softmax-weighted means pool the pairs, beside their sum.
        embedding_dim: How many numbers describe a word.
        lstm_units: How many numbers describe a question in words.
        dropout: The share of `f`'s last layer that training drops.

    Returns:
        A `RelationVQA`. With a `vocabulary`, its `answer` takes image files and text.

    >>> model = relation_vqa(image_size=16, question_length=5, labels=["yes", "no"])
    >>> images, questions = np.zeros((1, 16, 16, 3), "uint8"), np.ones((1, 3, 5))
    >>> model.predict({"image": images, "question": questions}, verbose=0).shape
    (1, 3, 2)
    """
    is_paper = check_choice("design", design, ("fast", "paper")) == "paper"
    if question_length is None:
        question_length = 11 if vocabulary is None else 32
    image = keras.Input((*check_image_size(image_size), 3), name="image")
    shape = (check_count("question_length", question_length),)
    if vocabulary is None:
        asked = question = keras.Input(shape, name="question")
    else:
        question = keras.Input(shape, dtype="int32", name="question")
        words = len(check_vocabulary(vocabulary))
        asked = SentenceLSTM(words, embedding_dim, lstm_units, name=WORDS_LAYER)(question)

    if backbone is None:
        backbone = _paper_trunk() if is_paper else _small_trunk()
    cells = on_images(resolve(backbone), image)
    if is_paper:
        x = RelationNetwork(g_units, f_units=(), name="relations")(cells, asked)
        # The same sum, in units that keep the first steps' outputs near 1.
        x = layers.Rescaling(1 / math.prod(cells.shape[1:3]), name="scale")(x)
    else:
        objects = ObjectPooling(num_objects, extent=3.0, name="objects")(cells)
        subject = SelectObject(name="subject")(objects, asked)
        relations = RelationNetwork(
            g_units, f_units=(), position_dims=2, pooling="both", heads=heads, name="relations"
        )(objects, asked, subject)
        x = layers.Concatenate(name="evidence")([relations, subject, asked])

    for depth, units in enumerate(check_counts("f_units", f_units)):
        x = layers.Dense(units, "relu", name=f"f{depth}")(x)
    if check_fraction("dropout", dropout):
        x = layers.Dropout(dropout, name="dropout")(x)
    probabilities = classifier_head(x, labels)
    return RelationVQA({"image": image, "question": question}, probabilities, name="relation_vqa")


def _paper_trunk() -> keras.Model:
    image = keras.Input((None, None, 3), name="image")
    x = ScalePixels(scale=-1 / 128, offset=255 / 128, name="scale")(image)
    for depth in range(4):
        x = layers.Conv2D(24, 3, 2, "same", activation="relu", name=f"conv{depth}", **LAST)(x)
        x = BatchNorm(name=f"norm{depth}")(x)
    return keras.Model(image, x, name="backbone")


def _small_trunk() -> keras.Model:
    image = keras.Input((None, None, 3), name="image")
    # White becomes 0, so that the convolutions' zero padding looks like more background.
    x = ScalePixels(scale=-1 / 128, offset=255 / 128, name="scale")(image)
    layout = {"padding": "same", "data_format": "channels_last"}
    x = layers.Conv2D(16, 4, strides=2, activation="relu", name="conv0", **layout)(x)
    for depth, (size, strides) in enumerate([(3, 2), (1, 1)], start=1):
        x = layers.Conv2D(32, size, strides, use_bias=False, name=f"conv{depth}", **layout)(x)
        x = layers.BatchNormalization(momentum=0.9, name=f"norm{depth}")(x)
        x = layers.ReLU(name=f"relu{depth}")(x)
    return keras.Model(image, x, name="backbone")


@serializable
class RelationVQA(QuestionModel):
    """What `relation_vqa` returns. It takes one question per image, or several."""

    takes_several_ranks = True  # every layer takes a question axis or none

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        length = inputs["question"].shape[-1]
        self.input_spec = [
            keras.InputSpec(shape=inputs["image"].shape, name="image"),
            keras.InputSpec(min_ndim=2, max_ndim=3, axes={-1: length}, name="question"),
        ]

    @property
    def backbone(self) -> keras.Model:
        """The trunk: 0-255 images in, a feature map out."""
        return first_nested(self)

    @property
    def image_size(self) -> tuple[int, int]:
        return tuple(self.input["image"].shape[1:3])

    def answer(self, images: Any, questions: Sequence[str] = ()) -> list[str]:
        """Answer in words.

        Args:
            images: An image for each question, or one for all: arrays, or files or Pillow images,
                which are fitted to `image_size`. Or a reader, answered in the file's order.
            questions: A list of texts.
        """
        if isinstance(images, QuestionBatches):
            return self._answers(images)
        tokens = self.encode(questions)
        self.warn_of_unknown(questions)
        if isinstance(images, ImageSource) or getattr(images, "ndim", None) == 3:
            images = [images]
        if not len(tokens) or len(images) not in (1, len(tokens)):
            raise ValueError(
                "Give questions about one image, or an image for each question. "
                f"Received: {len(images)} images and {len(tokens)} questions"
            )
        pixels = [
            read_image(x, self.image_size) if isinstance(x, ImageSource) else x for x in images
        ]
        asked = tokens if len(pixels) == len(tokens) else tokens[None]
        return self._answers({"image": np.array(pixels), "question": asked})

    def explain(self, inputs: dict[str, np.ndarray]) -> Explanation | None:
        """Return `models.explain_relations`, or None for the paper's design: it has no subject."""
        is_paper = self.blueprint.arguments.get("design") == "paper"
        return None if is_paper else explain_relations(self, inputs)

    def in_own_words(self, data: Any) -> QuestionBatches:
        if (size := getattr(data, "image_size", None)) != self.image_size:
            raise ValueError(
                f"The model takes images of {self.image_size}, and the data has {size}. Read it "
                "with `image_size=model.image_size`, or call `model = model.extended(data)`."
            )
        return super().in_own_words(data)

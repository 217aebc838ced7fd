"""Visual question answering with a Relation Network over a few learned objects."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_spatial.common import (
    ImageSize,
    Tensor,
    check_count,
    check_counts,
    check_image_size,
    serializable,
)
from keras_spatial.layers import ObjectPooling, RelationNetwork, ScalePixels, SelectObject
from keras_spatial.models.base import SpatialModel, builder, classifier_head
from keras_spatial.models.image_model import first_nested


@builder
def relation_vqa(
    *,
    image_size: ImageSize = 75,
    question_length: int = 11,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    backbone: keras.Model | None = None,
    num_objects: int = 8,
    g_units: Sequence[int] = (64, 64, 64),
    f_units: Sequence[int] = (128, 128),
    heads: int = 4,
) -> "RelationVQA":
    """Build a model that answers a question about a picture, compiled for `fit`.

    The picture is pooled into objects, the question picks one as its subject, and `g` relates the
    subject to each object. That is N pairs, where the paper has one for every two cells.

    It takes `{"image": (B, H, W, 3), "question": (B, L)}` and returns probabilities
    `(B, answers)`. With questions `(B, Q, L)` it reads each picture once, and returns
    `(B, Q, answers)`.

    Args:
        image_size: One number, or `(height, width)`.
        question_length: `L`, the length of the vector that encodes a question.
        labels: The answers, in order.
        num_classes: In place of `labels`, how many answers there are.
        backbone: A model from 0-255 images to a channels-last feature map. Defaults to three
            small convolutions.
        num_objects: How many objects to find. A few more than a scene holds trains best.
        g_units: Widths of the MLP that sees each pair.
        f_units: Widths of the MLP that sees the pooled pairs, the subject and the question.
        heads: How many softmax-weighted means pool the pairs, beside their sum.
    """
    image = keras.Input((*check_image_size(image_size), 3), name="image")
    question = keras.Input((check_count("question_length", question_length),), name="question")

    cells = _small_trunk()(image) if backbone is None else backbone(ScalePixels()(image))
    objects = ObjectPooling(num_objects, extent=3.0, name="objects")(cells)
    subject = SelectObject(name="subject")(objects, question)
    relations = RelationNetwork(
        g_units, f_units=(), position_dims=2, pooling="both", heads=heads, name="relations"
    )(objects, question, subject)

    x = layers.Concatenate(name="evidence")([relations, subject, question])
    for depth, units in enumerate(check_counts("f_units", f_units)):
        x = layers.Dense(units, "relu", name=f"f{depth}")(x)
    probabilities = classifier_head(x, labels)
    return RelationVQA({"image": image, "question": question}, probabilities, name="relation_vqa")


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
class RelationVQA(SpatialModel):
    """What `relation_vqa` returns. It takes one question per picture, or several."""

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

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(
            keras.optimizers.AdamW(learning_rate, weight_decay=0.01, global_clipnorm=1.0),
            loss="sparse_categorical_crossentropy",
            metrics=[keras.metrics.SparseCategoricalAccuracy(name="accuracy")],
        )

    def _adjust_input_rank(self, flat_inputs: list[Tensor]) -> list[Tensor]:
        """Leave ranks to `input_spec`: every layer here takes a question axis or none."""
        return flat_inputs

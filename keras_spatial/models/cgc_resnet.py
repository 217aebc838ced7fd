"""A residual classifier whose 3×3 convolutions are context-gated."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_spatial.backbones.pretrained import resolve
from keras_spatial.common import ImageSize, check_count, check_image_size, serializable
from keras_spatial.layers import CGC, ScalePixels
from keras_spatial.models.base import classifier_head
from keras_spatial.models.blueprint import builder
from keras_spatial.models.image_model import ImageModel
from keras_spatial.models.stacks import LAST, normed, normed_relu, on_images
from keras_spatial.tasks.classification import Classification


@builder(Classification())
def cgc_resnet(
    *,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    depth: int = 14,
    width: int = 32,
    gated: bool = True,
    image_size: ImageSize = 32,
    backbone: str | keras.Model | None = None,
) -> "Classifier":
    """Build a classifier of `(B, H, W, 3)` images of any size, compiled for `fit`.

    The trunk is the ResNet for small images: a stem, and three stages of residual blocks, each
    stage at half the size and twice the width of the one before.

    Args:
        labels: The classes' names, in order.
        num_classes: In place of `labels`, how many classes there are.
        depth: Layers, with the stem and the head: 8, 14, 20 and so on.
        width: The first stage's channels.
        gated: If False, the same network with plain convolutions.
        image_size: What image files are scaled and cropped to. `fit` sets it to its images' size.
        backbone: In place of the trunk, `"dinov2_small"`, `"resnet18"`, or a model from 0-255
            images to a channels-last feature map.

    Returns:
        A `Classifier`, which gives `(B, classes)` probabilities.

    >>> model = cgc_resnet(labels=["cat", "dog"], depth=8, width=4)
    >>> model.labels, model.output.shape
    (['cat', 'dog'], (None, 2))
    """
    check_image_size(image_size)
    trunk = _trunk(depth, width, gated) if backbone is None else resolve(backbone)
    image = keras.Input(trunk.input_shape[1:], name="image")
    maps = on_images(trunk, image)
    features = layers.GlobalAveragePooling2D(name="pool", **LAST)(maps)
    return Classifier(image, classifier_head(features, labels), name="cgc_resnet")


def _trunk(depth: int, width: int, gated: bool) -> keras.Model:
    if check_count("depth", depth, 8) % 6 != 2:
        raise ValueError(f"`depth` must be 6n + 2: 8, 14, 20 and so on. Received: depth={depth}")
    wide = CGC if gated else layers.Conv2D

    image = keras.Input((None, None, 3), name="image")
    x = ScalePixels(1 / 64, -2.0, name="scale")(image)
    x = normed_relu(x, check_count("width", width), 3, 1, "stem")
    for stage in range(3):
        for block in range(depth // 6):
            name, filters = f"stage{stage}_block{block}", width * 2**stage
            strides = 2 if stage and not block else 1
            y = normed_relu(x, filters, 3, strides, f"{name}_a", wide)
            y = normed(y, filters, 3, 1, f"{name}_b", wide)
            if strides > 1:
                x = normed(x, filters, 1, strides, f"{name}_shortcut")
            x = layers.ReLU(name=f"{name}_relu")(layers.Add(name=f"{name}_add")([x, y]))
    return keras.Model(image, x, name="backbone")


@serializable
class Classifier(ImageModel):
    """A trunk, an average over its map, and a head."""

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(
            keras.optimizers.AdamW(learning_rate, weight_decay=0.05),
            loss="sparse_categorical_crossentropy",
            metrics=[keras.metrics.SparseCategoricalAccuracy(name="accuracy")],
        )

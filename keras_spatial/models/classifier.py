"""An image classifier on a pretrained backbone."""

from collections.abc import Sequence
from typing import Any

import keras
from keras import layers

from keras_spatial.backbones.pretrained import resolve
from keras_spatial.common import ImageSize, check_image_size, serializable
from keras_spatial.models.base import classifier_head
from keras_spatial.models.blueprint import builder
from keras_spatial.models.cgc_resnet import Classifier
from keras_spatial.models.frozen import FrozenBackbone, frozen
from keras_spatial.models.stacks import LAST
from keras_spatial.tasks.classification import LinearProbing

_DROPOUT = 0.3


@serializable
class LinearProbe(FrozenBackbone, Classifier):
    """What `classifier` returns."""

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        (x,) = self.features(inputs, training)
        for layer in self.layers[2:]:  # after the input and the backbone
            x = layer(x, training=training)
        return x


@builder(LinearProbing())
def classifier(
    *,
    labels: Sequence[str] | None = None,
    num_classes: int | None = None,
    backbone: str | keras.Model = "dinov2_small",
    image_size: ImageSize = 224,
) -> LinearProbe:
    """Build a classifier of `(B, H, W, 3)` images of any size: a linear head on a frozen backbone.

    Args:
        labels: The classes' names, in order.
        num_classes: In place of `labels`, how many classes there are.
        backbone: `"dinov2_small"` or `"resnet18"`. Or a model from 0-255 images to a vector or a
            channels-last feature map, which is frozen only if you have frozen it.
        image_size: What image files are scaled and cropped to. `fit` sets it to its images' size.

    Returns:
        A model that gives `(B, classes)` probabilities, compiled for `fit`. With its `cached`, the
        backbone runs only once.

    >>> model = classifier(labels=["cat", "dog"], backbone="resnet18")
    >>> model.output.shape, len(model.trainable_weights)
    ((None, 2), 2)
    """
    check_image_size(image_size)
    trunk = frozen(resolve(backbone, "vector"))
    image = keras.Input(trunk.input_shape[1:], name="image")
    x = trunk(image)
    if isinstance(x, list | dict) or len(x.shape) not in (2, 4):
        raise ValueError(f"`backbone` must give one vector or feature map. Received: {x}")
    if len(x.shape) == 4:
        x = layers.GlobalAveragePooling2D(name="pool", **LAST)(x)
    x = layers.Dropout(_DROPOUT, name="dropout")(x)
    # Random weights would stay in every direction that a few images do not span.
    return LinearProbe(image, classifier_head(x, labels, "zeros"), name="classifier")

"""What models of single images share: a trunk, and the size that they were trained at."""

from typing import Any

import keras
import numpy as np

from keras_spatial.common import ImageSize, check_image_size
from keras_spatial.models.base import SpatialModel


class ImageModel(SpatialModel):
    """Takes images of any size. Its builder has an `image_size`, which `fit` keeps up to date."""

    @property
    def backbone(self) -> keras.Model:
        """The trunk: 0-255 images in, feature maps out."""
        return first_nested(self)

    @property
    def image_size(self) -> tuple[int, int]:
        """What image files are scaled to."""
        fixed = self.input.shape[1:-1]
        is_fixed = len(fixed) == 2 and None not in fixed
        return check_image_size(fixed if is_fixed else self.blueprint.arguments["image_size"])

    @image_size.setter
    def image_size(self, size: ImageSize) -> None:
        self.blueprint = self.blueprint.changed(image_size=list(check_image_size(size)))

    def _learn_size(self, x: Any) -> None:
        if isinstance(x, np.ndarray) and x.ndim == 4 and x.shape[1:3] != self.image_size:
            self.image_size = x.shape[1:3]


def first_nested(model: keras.Model) -> keras.Model:
    return next(layer for layer in model.layers if isinstance(layer, keras.Model))

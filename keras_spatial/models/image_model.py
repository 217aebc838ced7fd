"""What models of single pictures share: a trunk, and the size that they were trained at."""

from dataclasses import replace
from typing import Any

import keras

from keras_spatial.common import check_image_size
from keras_spatial.models.base import SpatialModel


class ImageModel(SpatialModel):
    """Takes images of any size. Its builder has an `image_size`, which `fit` keeps up to date."""

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)

    @property
    def backbone(self) -> keras.Model:
        """The trunk: 0-255 images in, feature maps out."""
        return first_nested(self)

    @property
    def image_size(self) -> tuple[int, int]:
        """What picture files are scaled to."""
        fixed = self.input.shape[1:3]
        return check_image_size(self.blueprint.arguments["image_size"] if None in fixed else fixed)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        size = getattr(x, "image_size", None) or tuple(getattr(x, "shape", ()))[1:3]
        if len(size) == 2:
            arguments = {**self.blueprint.arguments, "image_size": list(size)}
            self.blueprint = replace(self.blueprint, arguments=arguments)
        return super().fit(x, y, *args, **kwargs)


def first_nested(model: keras.Model) -> keras.Model:
    return next(layer for layer in model.layers if isinstance(layer, keras.Model))

"""The trunks that come with `jigsaw_pretrainer`. Their stages end in `stage1` to `stage5`."""

import keras
from keras import layers

from keras_spatial.common import check_count
from keras_spatial.layers import ScalePixels
from keras_spatial.layers.normalization import UnitVariance
from keras_spatial.models.stacks import LAST, normed


def compact_trunk(width: int, normalize: bool) -> keras.Model:
    """Five 3×3 convolutions with batch norm, to `8 * width` channels at a stride of 8.

    With `normalize`, a whole image gets the contrast that the tiles had in training.
    """
    image = keras.Input((None, None, 3), name="image")
    x = ScalePixels(1 / 64, -2.0, name="scale")(image)
    if normalize:
        x = UnitVariance((1, 2, 3), name="normalize")(x)
    for stage, (times, strides) in enumerate([(1, 2), (2, 1), (4, 2), (4, 1), (8, 2)], start=1):
        x = normed(x, times * check_count("width", width), 3, strides, f"stage{stage}")
        x = layers.ReLU(name=f"stage{stage}")(x)
    return keras.Model(image, x, name="backbone")


def alexnet() -> keras.Model:
    """AlexNet's convolutions, with a first stride of 2 as in the paper."""
    image = keras.Input((None, None, 3), name="image")
    x = ScalePixels(1 / 64, -2.0, name="scale")(image)
    shapes = [(96, 11, 1), (256, 5, 2), (384, 3, 1), (384, 3, 2), (256, 3, 2)]
    for stage, (filters, size, groups) in enumerate(shapes, start=1):
        name, (strides, padding) = f"stage{stage}", (2, "valid") if stage == 1 else (1, "same")
        x = layers.Conv2D(
            filters, size, strides, padding, groups=groups, name=f"{name}_conv", **LAST
        )(x)
        if stage in (1, 2, 5):
            x = layers.MaxPooling2D(3, 2, padding, name=f"{name}_pool", **LAST)(x)
        x = layers.ReLU(name=name)(x)
    return keras.Model(image, x, name="backbone")

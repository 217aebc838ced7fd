"""The GAN's generators and its discriminator."""

import math
from typing import Any

import keras
from keras import layers

from keras_spatial.common import Shape, Tensor, serializable
from keras_spatial.layers import CoordConv, PlacePatch, ScalePixels
from keras_spatial.models.generative import as_generator
from keras_spatial.models.stacks import LAST, downsample, scaled, upsample

_REACH = 7 / 8  # of the canvas: where the parts' centres can fall before training


def make_generator(
    size: tuple[int, int], latent_dim: int, parts: int, width: int, coordinates: bool
) -> keras.Model:
    latent = keras.Input((latent_dim,), name="latent")
    if not parts:
        return as_generator(latent, upsample(latent, size, 3, width, coordinates))
    share = latent_dim // parts
    painted = [
        _part(latent[:, index * share : (index + 1) * share], size, width, f"part{index}")
        for index in range(parts)
    ]
    return as_generator(latent, layers.Add()(painted) if parts > 1 else painted[0])


def _part(latent: Tensor, size: tuple[int, int], width: int, name: str) -> Tensor:
    """Paint a patch from the latent's bits, and put it where its first two numbers say.

    What is learned about a part then holds at every position.
    """
    where, bits = latent[:, :2], latent[:, 2:]
    patch = (*(math.ceil(side / 4) for side in size), 4)
    x = layers.Dense(math.prod(patch), kernel_initializer="zeros", name=f"{name}_project")(bits)
    x = layers.Reshape(patch, name=f"{name}_patch")(scaled(x, 3.0))
    x = CoordConv(width, 1, activation="leaky_relu", with_r=True, name=f"{name}_mix", **LAST)(x)
    x = scaled(layers.Dense(3, name=f"{name}_colour")(x), 0.5)
    # Scaled down, so that noisy gradients do not throw the parts about.
    nudge = scaled(layers.Dense(2, kernel_initializer="zeros", name=f"{name}_nudge")(where), 0.3)
    return PlacePatch(size, name=f"{name}_place")(x, layers.Add()([scaled(where, _REACH), nudge]))


def make_discriminator(size: tuple[int, int], width: int, coordinates: bool) -> keras.Model:
    """From 0-255 images to a score that is higher for real ones."""
    unit_image = keras.Input((*size, 3), name="unit_image")
    start = BlindToPlace if coordinates else keras.initializers.HeUniform
    *fine, coarse = downsample(unit_image, width, coordinates, start)
    # A maximum over a fine map notices one wrong corner, which a mean over the last would dilute.
    pools = [layers.GlobalMaxPooling2D(**LAST)(maps) for maps in fine]
    pools.append(scaled(layers.GlobalAveragePooling2D(**LAST)(coarse), 4.0))
    x = layers.Dense(2 * width, "leaky_relu", name="judge")(layers.Concatenate()(pools))
    score = layers.Dense(1, dtype="float32", name="judge_score")(x)
    judge = keras.Model(unit_image, score, name="unit_discriminator")
    image = keras.Input((*size, 3), name="image")
    score = judge(ScalePixels(1 / 255, name="scale")(image))
    return keras.Model(image, score, name="discriminator")


@serializable
class BlindToPlace(keras.initializers.HeUniform):
    """Zeros for the coordinates, or the maxima start at the canvas's edges, whatever the image."""

    def __call__(self, shape: Shape, dtype: Any = None) -> Tensor:
        return keras.ops.pad(
            super().__call__(shape, dtype)[:, :, :-2], [[0, 0]] * 2 + [[0, 2], [0, 0]]
        )

"""A CoordConv variational autoencoder."""

import math
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from keras_spatial.common import ImageSize, Tensor, check_count, check_image_size, serializable
from keras_spatial.layers import CoordConv, ObjectPooling, ScalePixels
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.blueprint import builder
from keras_spatial.models.generative import GenerativeModel, as_generator
from keras_spatial.models.stacks import LAST, downsample, scaled, tile, upsample
from keras_spatial.ops.pixels import as_floats, to_unit
from keras_spatial.tasks.generation import Autoencoding

# At 1, sharp images outweigh the prior, and latents drawn from it decode to nothing.
_KL_WEIGHT = 6.0


@builder(Autoencoding())
def coordconv_vae(
    *, image_size: ImageSize = 64, latent_dim: int = 48, width: int = 32, coordinates: bool = True
) -> "VAE":
    """Build a VAE, compiled for `fit(images)`. `predict` returns reconstructions in 0-255.

    Args:
        image_size: One number, or `(height, width)`.
        latent_dim: The length of a latent.
        width: Channels of the hidden layers.
        coordinates: If False, the control: plain convolutions in both networks.

    Returns:
        A `VAE`, from `(B, H, W, 3)` images to images of the same shape.

    >>> model = coordconv_vae(image_size=16, latent_dim=4, width=4)
    >>> model.encode(model.sample(2, seed=0)).shape
    (2, 4)
    """
    size = check_image_size(image_size)
    latent = keras.Input((check_count("latent_dim", latent_dim),), name="latent")
    canvas = _tiled(latent, size, width) if coordinates else upsample(latent, size, 3, width, False)
    # Start dark. Darkening all channels at once would teach the network to paint them alike.
    generator = as_generator(latent, scaled(canvas, 1.0, -4.0), logits=True)

    image = keras.Input((*size, 3), name="image")
    mean, _ = _make_encoder(size, latent_dim, width, coordinates)(image)
    output = layers.Identity(dtype="float32", name="reconstruction")(generator(mean))
    return VAE(image, output, name="coordconv_vae")


def _tiled(latent: Tensor, size: tuple[int, int], width: int) -> Tensor:
    """Show every position the whole latent, so that it can say where by a plain difference."""
    tiled = tile(latent, [math.ceil(side / 4) for side in size])
    channels = []
    # One network per colour. In a shared one, the first colour to be learned crowds out the rest.
    for colour in ("red", "green", "blue"):
        x = CoordConv(check_count("width", width), 1, name=f"{colour}_compare", **LAST)(tiled)
        x = layers.Activation("leaky_relu")(scaled(x, 4.0))
        for depth in range(2):
            x = layers.Dense(width, "leaky_relu", name=f"{colour}_mix{depth}")(x)
        channels.append(layers.Dense(16, name=f"{colour}_block")(x))
    # Each coarse cell has painted a block of 4×4 pixels.
    rows, columns = tiled.shape[1:3]
    x = layers.Reshape((rows, columns, 3, 4, 4))(layers.Concatenate()(channels))
    x = layers.Reshape((4 * rows, 4 * columns, 3))(layers.Permute((1, 4, 2, 5, 3))(x))
    return layers.Cropping2D([(0, -side % 4) for side in size], name="crop", **LAST)(x)


def _make_encoder(
    size: tuple[int, int], latent_dim: int, width: int, coordinates: bool
) -> keras.Model:
    image = keras.Input((*size, 3), name="image")
    levels = downsample(ScalePixels(1 / 255, name="scale")(image), width, coordinates)
    x = layers.Flatten(name="flat", **LAST)(levels[-1])
    x = layers.Dense(4 * width, "leaky_relu", name="fold")(x)
    if coordinates:
        objects = ObjectPooling(16, extent=2.0, name="objects")(levels[1])
        x = layers.Concatenate()([x, layers.Flatten(**LAST)(objects[:, :, -2:])])
    mean = layers.Dense(latent_dim, dtype="float32", name="mean")(x)
    log_variance = layers.Dense(latent_dim, dtype="float32", name="log_variance")(x)
    return keras.Model(image, [mean, log_variance], name="encoder")


@serializable
class VAE(GenerativeModel):
    """What `coordconv_vae` returns. A β-VAE with Bernoulli pixels."""

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.track("reconstruction_loss", "kl")

    @property
    def encoder(self) -> keras.Model:
        """0-255 images in, the latent's mean and log variance out."""
        return self.get_layer("encoder")

    def encode(self, images: np.ndarray) -> np.ndarray:
        """Return each image's most likely latent, for `decode` and `interpolate`."""
        return SpatialModel(self.encoder.input, self.encoder.output[0]).predict(images, verbose=0)

    def compile_default(self, learning_rate: Any = 1e-3) -> None:
        self.compile(keras.optimizers.Adam(learning_rate, beta_2=0.99, global_clipnorm=100.0))

    def compute_loss(
        self,
        x: Tensor = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        mean, log_variance = self.encoder(as_floats(x), training=training)
        latent = mean + ops.exp(log_variance / 2) * self.noise.normal(ops.shape(mean))
        errors = ops.binary_crossentropy(
            to_unit(x), self._paint(latent, training), from_logits=True
        )
        reconstruction = ops.sum(errors, axis=(1, 2, 3))
        kl = ops.sum(ops.square(mean) + ops.exp(log_variance) - log_variance - 1, axis=1) / 2
        total = reconstruction + _KL_WEIGHT * kl
        return self.tracked_loss(total, (reconstruction, kl), sample_weight)

    def _prior(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        return rng.normal(size=shape)

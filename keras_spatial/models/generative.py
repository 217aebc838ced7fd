"""What the GAN and the VAE share: sampling, noise, and how their losses are reduced."""

from typing import Any

import keras
import numpy as np
from keras import layers

from keras_spatial.common import Seed, Tensor, check_count, check_image_count
from keras_spatial.layers.noise import Noise
from keras_spatial.models.base import SpatialModel


class GenerativeModel(SpatialModel):
    """A model that trains with `fit(images)`, and whose `generator` turns latents into images."""

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.noise = Noise(name="noise")

    @property
    def generator(self) -> keras.Model:
        """`(B, latent_dim)` in, 0-255 images out. It can be saved and exported alone."""
        return self.get_layer("generator")

    @property
    def image_size(self) -> tuple[int, int]:
        return tuple(self.generator.output.shape[1:3])

    @property
    def latent_dim(self) -> int:
        return self.generator.input.shape[-1]

    def latents(self, n: int, seed: Seed = None) -> np.ndarray:
        """Draw `n` latents from the prior. The same seed gives the same ones on every backend."""
        shape = check_image_count("n", n), self.latent_dim
        return self._prior(np.random.default_rng(seed), shape).astype("float32")

    def decode(self, latents: np.ndarray) -> np.ndarray:
        """Return the uint8 images of `(n, latent_dim)` latents."""
        chunks = np.array_split(latents, range(4096, len(latents), 4096))
        return np.concatenate(
            [self.generator.predict(x, verbose=0).round().astype("uint8") for x in chunks]
        )

    def sample(self, n: int, seed: Seed = None) -> np.ndarray:
        """Return `n` new uint8 images."""
        return self.decode(self.latents(n, seed))

    def interpolate(self, start: np.ndarray, end: np.ndarray, steps: int = 8) -> np.ndarray:
        """Return `steps` uint8 images along the straight line from one latent to another."""
        line = np.linspace(start, end, check_count("steps", steps, 2), dtype="float32")
        return self.decode(line.reshape(steps, -1))

    def _prior(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        raise NotImplementedError

    def _paint(self, latents: Tensor, training: bool) -> Tensor:
        """Return what the generator paints, before it is brought into the range of pixels."""
        canvas = self.generator.get_layer("canvas")(latents, training=training)
        return keras.ops.cast(canvas, "float32")


def as_generator(latent: Tensor, canvas: Tensor, logits: bool = False) -> keras.Model:
    """Finish a network that paints logits, or values in about 0-1, so that it gives 0-255."""
    painter = keras.Model(latent, canvas, name="canvas")
    latent = keras.Input(latent.shape[1:], name="latent")
    x = painter(latent)
    if logits:
        x = layers.Activation("sigmoid", dtype="float32", name="sigmoid")(x)
    x = layers.Rescaling(255.0, dtype="float32", name="to_pixels")(x)
    image = layers.ReLU(max_value=255.0, dtype="float32", name="image")(x)
    return keras.Model(latent, image, name="generator")

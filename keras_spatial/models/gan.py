"""A CoordConv GAN that trains with plain `fit(images)` on every backend."""

import math
from typing import Any

import keras
import numpy as np
from keras import ops

from keras_spatial.common import ImageSize, Tensor, check_count, check_image_size, serializable
from keras_spatial.models.blueprint import builder, from_json
from keras_spatial.models.gan_networks import make_discriminator, make_generator
from keras_spatial.models.generative import GenerativeModel
from keras_spatial.ops.pixels import clip_with_gradient, to_unit
from keras_spatial.ops.replicas import sum_over_replicas
from keras_spatial.tasks.generation import GENERATOR_RATE, Adversarial

_PROBE = 0.05  # the noise that measures the discriminator's slope, on pixels in 0-1
_PENALTY_RANGE = (0.1, 10.0)
_TARGET_LOSS = 0.6  # the discriminator's, which the penalty steers towards; chance is 0.69
_OVERSHOOT_WEIGHT = 0.03
_SPECK_WEIGHT = 0.2
_BITS_DELAY = 1500  # steps: each part settles on a colour before its bits let it vary


@builder(Adversarial())
def coordconv_gan(
    *,
    image_size: ImageSize = 64,
    latent_dim: int = 48,
    width: int = 32,
    parts: int = 0,
    coordinates: bool = True,
) -> "GAN":
    """Build a GAN, compiled for `fit(images)`. `predict` and the exports run its generator.

    Args:
        image_size: One number, or `(height, width)`.
        latent_dim: The length of a latent.
        width: Channels of the hidden layers.
        parts: If 0, the generator is transposed convolutions. Otherwise it
            paints this many patches, each a quarter of the image's side, and moves them over
            black. A part takes an equal share of the latent: two numbers for its position, and the
            rest, which are -1 or 1, for its looks.
        coordinates: If False, the control: plain convolutions in both networks, and no parts.

    Returns:
        A `GAN`, from `(B, latent_dim)` latents to `(B, H, W, 3)` images in 0-255.

    >>> coordconv_gan(image_size=16, latent_dim=4, width=4).sample(2, seed=0).shape
    (2, 16, 16, 3)
    """
    size = check_image_size(image_size)
    check_count("latent_dim", latent_dim)
    if check_count("parts", parts, minimum=0) and (
        not coordinates or latent_dim % parts or latent_dim < 3 * parts
    ):
        raise ValueError(
            "`parts` needs `coordinates=True`, and a `latent_dim` that gives each part an equal "
            f"share of at least 3. Received: {parts=}, {coordinates=}, {latent_dim=}"
        )
    latent = keras.Input((latent_dim,), name="latent")
    image = make_generator(size, latent_dim, parts, width, coordinates)(latent)
    return GAN(
        latent,
        keras.layers.Identity(dtype="float32", name="image")(image),
        name="coordconv_gan",
        discriminator=make_discriminator(size, width, coordinates),
        parts=parts,
    )


@serializable
class GAN(GenerativeModel):
    """What `coordconv_gan` returns: a relativistic GAN with an R1 penalty that tunes itself.

    Called on latents it returns images. Called on images, as `fit` does, it returns their scores.

    Attributes:
        discriminator: From 0-255 images to `(B, 1)` scores that are higher for real ones.
    """

    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        discriminator, parts = kwargs.pop("discriminator"), kwargs.pop("parts")
        super().__init__(inputs, outputs, name=name, **kwargs)
        self.input_spec = None
        self.discriminator = from_json(discriminator)
        self.parts = parts
        state = {"trainable": False, "dtype": "float32", "aggregation": "mean", "autocast": False}
        strongest = keras.initializers.Constant(math.log(_PENALTY_RANGE[1]))
        self.log_penalty = self.add_weight((), strongest, name="log_penalty", **state)
        self.age = self.add_weight((), "zeros", name="age", **state)
        self.track("d_loss", "g_loss", "penalty")

    def call(self, inputs: Tensor, training: bool | None = None, mask: Any = None) -> Tensor:
        if len(inputs.shape) == 2:
            return super().call(inputs, training, mask)
        return self.discriminator(inputs, training=training)

    def compile_default(self, learning_rate: Any = 2e-3, generator_rate: Any = None) -> None:
        """`learning_rate` is the discriminator's. With a schedule, give the generator's too."""

        def adam(rate: Any) -> keras.Optimizer:
            return keras.optimizers.Adam(rate, beta_1=0.0, beta_2=0.99)

        if generator_rate is None:
            generator_rate = learning_rate * GENERATOR_RATE
        optimizers = {r"(.*/)?(down|judge)\w*/\w+": adam(learning_rate)}
        self.compile(
            keras.optimizers.MultiOptimizer(
                keras.optimizers.OptimizerMap(adam(generator_rate), optimizers)
            ),
            auto_scale_loss=False,
        )

    def compute_loss(
        self,
        x: Tensor = None,
        y: Tensor = None,
        y_pred: Tensor = None,
        sample_weight: Tensor = None,
        training: bool = True,
    ) -> Tensor:
        """Both networks' losses in one sum. Each term reaches only its own network's weights."""
        real, real_score = to_unit(x), y_pred[:, 0]
        painted = self._paint(self._training_latents(ops.shape(x)[0]), training)
        fake = clip_with_gradient(painted)

        d_loss = ops.softplus(self._score(ops.stop_gradient(fake)) - real_score)
        g_loss = ops.softplus(ops.stop_gradient(real_score) - self._score(fake, frozen=True))
        # R1 by a finite difference, since a second derivative does not work on every backend.
        probed = self._score(real + _PROBE * self.noise.normal(ops.shape(real)))
        penalty = ops.exp(self.log_penalty)
        r1 = penalty / 2 * ops.square((probed - real_score) / _PROBE)

        if training:
            summed, count = (sum_over_replicas(ops.sum(x)) for x in (d_loss, ops.ones_like(d_loss)))
            change = 0.02 * (_TARGET_LOSS - summed / count)
            self.log_penalty.assign(
                ops.clip(self.log_penalty + change, *map(math.log, _PENALTY_RANGE))
            )
            self.age.assign_add(1.0)
        total = d_loss + r1 + g_loss + self._tidiness(painted, fake)
        return self.tracked_loss(total, (d_loss, g_loss, penalty), sample_weight)

    def get_config(self) -> dict[str, Any]:
        discriminator = keras.saving.serialize_keras_object(self.discriminator)
        return {**super().get_config(), "discriminator": discriminator, "parts": self.parts}

    def _score(self, unit_images: Tensor, frozen: bool = False) -> Tensor:
        # Past the layer that guesses the range: a dark fake is not an image in 0-1.
        judge = self.discriminator.get_layer("unit_discriminator")
        if not frozen:
            return judge(unit_images)[:, 0]
        weights = [ops.stop_gradient(weight) for weight in judge.trainable_variables]
        return judge.stateless_call(weights, judge.non_trainable_variables, unit_images)[0][:, 0]

    def _tidiness(self, painted: Tensor, fake: Tensor) -> Tensor:
        """Keeps pixels near their range, and patches free of specks that fool the discriminator."""

        def total(x: Tensor) -> Tensor:
            return ops.sum(x, axis=(1, 2, 3))

        loss = _OVERSHOOT_WEIGHT * total(ops.square(painted - ops.stop_gradient(fake)))
        if self.parts:
            # Nothing that fills 4 of the 9 pixels around it, as a corner does, is a speck.
            around = ops.average_pool(ops.stop_gradient(fake), 3, 1, "same", "channels_last")
            loss = loss + _SPECK_WEIGHT * total(ops.relu(fake - 9 / 4 * around))
        return loss

    def _is_bit(self) -> np.ndarray:
        share = self.latent_dim // self.parts if self.parts else 1
        return np.arange(self.latent_dim) % share >= 2

    def _prior(self, rng: np.random.Generator, shape: tuple[int, int]) -> np.ndarray:
        uniform = rng.uniform(-1, 1, shape)
        return np.where(self._is_bit(), np.sign(uniform), uniform)

    def _training_latents(self, count: Tensor) -> Tensor:
        uniform = self.noise.uniform((count, self.latent_dim))
        bits = ops.sign(uniform) * ops.cast(self.age >= _BITS_DELAY, "float32")
        return ops.where(ops.convert_to_tensor(self._is_bit()), bits, uniform)

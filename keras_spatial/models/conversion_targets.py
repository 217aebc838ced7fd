"""What `convert` can turn a convolution into."""

from abc import ABC, abstractmethod
from typing import Any

import keras
import numpy as np

from keras_spatial.layers import CGC, CoordConv, CoordConvTranspose

_PLAIN = (keras.layers.Conv1D, keras.layers.Conv2D, keras.layers.Conv3D)
_TRANSPOSED = (
    keras.layers.Conv1DTranspose,
    keras.layers.Conv2DTranspose,
    keras.layers.Conv3DTranspose,
)


class Target(ABC):
    """One kind of conversion: which layers it takes, what replaces them, and with what weights."""

    classes: dict[type, type[keras.Layer]]
    takes: str

    def refusal(self, layer: keras.Layer) -> str | None:
        """Return why this layer cannot be replaced, or None if it can."""
        if type(layer) not in self.classes:
            return f"it is a {type(layer).__name__}, not {self.takes}"
        if getattr(layer, "lora_enabled", False):
            return "it has LoRA weights; save and load the model to merge them"
        return self._objection(layer)

    def replacement(self, layer: keras.Layer, options: dict[str, Any]) -> keras.Layer:
        config = layer.get_config()
        if not layer.use_bias:  # Keras accepts these and ignores them
            config.update(bias_regularizer=None, bias_constraint=None)
        return self.classes[type(layer)].from_config({**config, **options})

    def carry_weights(self, old: keras.Layer, new: keras.Layer) -> None:
        kernel, *bias = old.get_weights()
        self._carry_kernel(kernel, new)
        if bias:
            new.bias.assign(*bias)

    @abstractmethod
    def _objection(self, layer: keras.Layer) -> str | None: ...

    @abstractmethod
    def _carry_kernel(self, kernel: np.ndarray, new: keras.Layer) -> None: ...


class _ToCoordConv(Target):
    classes = dict.fromkeys(_PLAIN, CoordConv) | dict.fromkeys(_TRANSPOSED, CoordConvTranspose)
    takes = "a plain or transposed convolution"

    def _objection(self, layer: keras.Layer) -> str | None:
        if getattr(layer, "groups", 1) != 1:
            return "it is grouped, and the coordinates would reach only the last group"
        return None

    def _carry_kernel(self, kernel: np.ndarray, new: keras.Layer) -> None:
        zeros = [(0, size - had) for size, had in zip(new.kernel.shape, kernel.shape, strict=True)]
        new.kernel.assign(np.pad(kernel, zeros))


class _ToCGC(Target):
    classes = dict.fromkeys(_PLAIN, CGC)
    takes = "a plain convolution"

    def replacement(self, layer: keras.Layer, options: dict[str, Any]) -> keras.Layer:
        # A plain convolution ignores masks, so heeding one would change the outputs.
        return super().replacement(layer, {"use_mask": False, **options})

    def _objection(self, layer: keras.Layer) -> str | None:
        if max(layer.kernel_size) == 1:
            return "its kernel has one tap, and the method leaves those ungated"
        if layer.kernel_constraint:
            return "its kernel has a constraint, which the doubled kernel would break"
        return None

    def _carry_kernel(self, kernel: np.ndarray, new: keras.Layer) -> None:
        new.kernel.assign(2 * kernel)  # with decoders of zero, every gate is one half
        for decoder in (new.input_decoder, new.output_decoder):
            decoder.assign(np.zeros(decoder.shape, "float32"))


TARGETS: dict[str, Target] = {"coordconv": _ToCoordConv(), "cgc": _ToCGC()}

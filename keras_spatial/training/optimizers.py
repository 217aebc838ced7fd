"""Muon for convolutions, which reaches an accuracy in fewer steps than Adam does."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import HEAD_PREFIX, WORDS_LAYER, Tensor, serializable
from keras_spatial.internals import HookedMuon


@serializable
class KernelMuon(HookedMuon):
    """Keras's Muon takes only matrices. This one takes convolutions' kernels, as taps and inputs by
    outputs, and leaves all else to AdamW."""

    def takes(self, variable: keras.Variable) -> bool:
        return len(variable.shape) >= 3

    def zeropower_via_newtonschulz5(self, x: Tensor, steps: int) -> Tensor:
        matrix = super().zeropower_via_newtonschulz5(ops.reshape(x, (-1, x.shape[-1])), steps)
        return ops.reshape(matrix, x.shape)

    def lr_adjust(self, x: Tensor) -> Tensor:
        return ops.reshape(super().lr_adjust(ops.reshape(x, (-1, x.shape[-1]))), x.shape)


@serializable
class FullMuon(KernelMuon):
    """Takes both the kernels and the matrices that are not in `exclude_layers`."""

    def takes(self, variable: keras.Variable) -> bool:
        return super().takes(variable) or HookedMuon.takes(self, variable)


def compile_with_muon(model: keras.Model, learning_rate: Any) -> None:
    """Compile a model that answers questions. It finds relations far sooner than with Adam."""
    plain = [WORDS_LAYER, HEAD_PREFIX]
    optimizer = FullMuon(
        learning_rate, weight_decay=0.05, ns_steps=3, global_clipnorm=1.0, exclude_layers=plain
    )
    model.compile(optimizer, "sparse_categorical_crossentropy", weighted_metrics=["accuracy"])

"""Muon for convolutions, which reaches an accuracy in fewer steps than Adam does."""

import keras
from keras import ops

from keras_spatial.common import Tensor, serializable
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

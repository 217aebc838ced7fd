"""From tokens to vectors. Token 0 is padding, which changes no result."""

from typing import Any

import keras
from keras import ops

from keras_spatial.common import ConfiguredLayer, Shape, Tensor, check_count, serializable
from keras_spatial.ops.portable import is_portable
from keras_spatial.ops.sets import merge_axes


@serializable
class SentenceLSTM(ConfiguredLayer):
    """Reads `(..., L)` tokens through embeddings and an LSTM, and returns its last state."""

    def __init__(self, words: int, embedding_dim: int, units: int, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words = words
        self.embedding_dim = check_count("embedding_dim", embedding_dim)
        self.units = check_count("lstm_units", units)
        self.embeddings = self.add_weight((words, embedding_dim), _normal(0.5), name="embeddings")
        # cuDNN refuses a sentence that is all padding.
        self.lstm = keras.layers.LSTM(units, use_cudnn=False, name="lstm", dtype=self.dtype_policy)
        self.lstm.supports_masking = True  # it does, but would warn that it passes no mask on

    def build(self, input_shape: Shape) -> None:
        self.lstm.build((None, input_shape[-1], self.embedding_dim))

    def call(self, tokens: Tensor) -> Tensor:
        flat = merge_axes(ops.cast(tokens, "int32"), 0, len(tokens.shape) - 1)
        self.lstm.unroll = is_portable()
        state = self.lstm(_look_up(self.embeddings, flat), mask=flat != 0)
        return ops.reshape(state, (*ops.shape(tokens)[:-1], self.units))

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape[:-1], self.units


@serializable
class SentenceSum(ConfiguredLayer):
    """Sums the embeddings of `(..., L)` tokens, each scaled by a learned vector for its position.

    Unlike an LSTM's state, the sum keeps each word readable, so two sentences about the same thing
    are easy to match. `places` counts the positions; later words share the last.
    """

    def __init__(self, words: int, units: int, places: int = 16, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.words, self.units, self.places = words, check_count("units", units), places
        self.embeddings = self.add_weight((words, units), _normal(0.4), name="embeddings")
        self.scales = self.add_weight((places, units), _normal(0.5, mean=0.8), name="scales")
        self.built = True

    def call(self, tokens: Tensor) -> Tensor:
        tokens = ops.cast(tokens, "int32")
        is_word = ops.cast(tokens != 0, self.compute_dtype)[..., None]
        position = ops.minimum(ops.arange(tokens.shape[-1]), self.places - 1)
        scaled = _look_up(self.embeddings, tokens) * _look_up(self.scales, position)
        return ops.sum(scaled * is_word, axis=-2)

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return *input_shape[:-1], self.units


def _look_up(table: Tensor, rows: Tensor) -> Tensor:
    # The product makes TensorFlow's gradient dense. A sparse one is clipped by another norm.
    return ops.take(table * 1.0, rows, axis=0)


def _normal(spread: float, mean: float = 0.0) -> keras.Initializer:
    return keras.initializers.RandomNormal(mean, spread)

"""Tracing `x[:, None]` as a slice and a new axis apart.

LiteRT has both, but where a size is free it takes their combination only through TensorFlow.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import tensorflow as tf


@contextmanager
def plain_slices() -> Iterator[None]:
    usual = tf.Tensor.__getitem__

    def slice_then_expand(x: tf.Tensor, index: Any) -> tf.Tensor:
        parts = index if isinstance(index, tuple) else (index,)
        if not any(part is None for part in parts):
            return usual(x, index)
        slices = tuple(part for part in parts if part is not None)
        if not all(part is ... or _is_whole(part) for part in slices):
            x = usual(x, slices)
        axes = [part for part in parts if part is None or part is ... or isinstance(part, slice)]
        middle = axes.index(...) if ... in axes else len(axes)
        # From each end inwards, since an ellipsis stands for any number of axes.
        for axis in (*range(middle), *range(-1, middle - len(axes), -1)):
            x = tf.expand_dims(x, axis) if axes[axis] is None else x
        return x

    tf.Tensor.__getitem__ = slice_then_expand
    try:
        yield
    finally:
        tf.Tensor.__getitem__ = usual


def _is_whole(part: Any) -> bool:
    return isinstance(part, slice) and part.start is part.stop is part.step is None

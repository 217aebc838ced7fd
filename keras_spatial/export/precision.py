"""A reference in true float32, to check an exported file against."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import keras


@contextmanager
def full_precision(model: keras.Model) -> Iterator[None]:
    """Recent NVIDIA cards round operands to TF32 by default, which moves outputs past the check."""
    with ExitStack() as undo:
        if keras.backend.backend() == "jax":
            import jax

            undo.enter_context(jax.default_matmul_precision("highest"))
        elif keras.backend.backend() == "torch":
            import torch

            for kernels in (torch.backends.cuda.matmul, torch.backends.cudnn.conv):
                undo.callback(setattr, kernels, "fp32_precision", kernels.fp32_precision)
                kernels.fp32_precision = "ieee"
        else:
            import tensorflow as tf

            settings = tf.config.experimental
            before = settings.tensor_float_32_execution_enabled()
            undo.callback(settings.enable_tensor_float_32_execution, before)
            settings.enable_tensor_float_32_execution(False)
        # A function that was compiled earlier has the rounding in it.
        undo.callback(setattr, model, "predict_function", model.predict_function)
        model.predict_function = None
        yield

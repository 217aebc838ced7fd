"""The training loop, with its checkpoints, optimizers and devices."""

from keras_spatial.training.loop import Stage, fit, precision
from keras_spatial.training.optimizers import compile_with_muon
from keras_spatial.training.settings import Settings, warmup_cosine

__all__ = ["Settings", "Stage", "compile_with_muon", "fit", "precision", "warmup_cosine"]

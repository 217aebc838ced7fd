"""`keras-spatial train coordconv_classifier`. README.md has the hardware, time and scores."""

from typing import Any

import numpy as np

from keras_spatial.recipes.not_so_clevr import NotSoClevrRecipe, canvas_size


class Classifier(NotSoClevrRecipe):
    source, target, metric = "centre", "pixel", "accuracy"

    def score(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1) == targets

    def show(self, model: Any, inputs: np.ndarray, outputs: np.ndarray) -> tuple[list[str], Any]:
        labels = model.labels
        words = [f"pixel {labels[row.argmax()]} ({row.max():.0%})" for row in outputs]
        return words, outputs.reshape(-1, *canvas_size(model))


RECIPE = Classifier()

"""`keras-spatial train coordconv_regressor`. README.md has the hardware, time and scores."""

from typing import Any

import numpy as np

from keras_spatial import datasets
from keras_spatial.recipes.not_so_clevr import NotSoClevrRecipe, canvas_size


class Regressor(NotSoClevrRecipe):
    source, target, metric = "onehot", "centre", "error_px"

    def score(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.linalg.norm(outputs - targets, axis=1)

    def show(self, model: Any, inputs: np.ndarray, outputs: np.ndarray) -> tuple[list[str], Any]:
        return [f"found at {x:.2f},{y:.2f}" for x, y in outputs], inputs[..., 0]

    def read(self, model: Any, text: str) -> np.ndarray:
        grey = datasets.read_image(text, background="black").max(axis=-1, keepdims=True)
        lit = grey > grey.max() / 2
        if lit.shape[:2] != canvas_size(model) or lit.sum() != 1:
            raise ValueError(
                f"Expected a black picture of {canvas_size(model)} with one lit pixel. "
                f"{text} is {lit.shape[:2]} and has {lit.sum()}."
            )
        return lit.astype("float32")


RECIPE = Regressor()

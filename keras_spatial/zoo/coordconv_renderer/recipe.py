"""`keras-spatial train coordconv_renderer`. README.md has the hardware, time and scores."""

from typing import Any

import numpy as np

from keras_spatial.recipes.not_so_clevr import NotSoClevrRecipe
from keras_spatial.recipes.scores import mask_iou


class Renderer(NotSoClevrRecipe):
    source, target, metric = "centre", "image", "iou"

    def score(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return mask_iou(outputs > 0.5, targets > 0.5)

    def show(self, model: Any, inputs: np.ndarray, outputs: np.ndarray) -> tuple[list[str], Any]:
        return [_extent(mask > 0.5) for mask in outputs[..., 0]], outputs[..., 0]


def _extent(mask: np.ndarray) -> str:
    y, x = np.nonzero(mask)
    return f"x {x.min()}-{x.max()}, y {y.min()}-{y.max()}" if len(x) else "nothing"


RECIPE = Renderer()

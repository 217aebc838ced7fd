"""The CoordConv paper's three tasks between a position and a map of it, from an `.npz` file."""

import re
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from keras_spatial import plots
from keras_spatial.common import check_image_size
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.arrays import Form, read_examples
from keras_spatial.datasets.image_files import ImageFiles, files_in
from keras_spatial.datasets.images import read_image
from keras_spatial.tasks.images import names_of, pixels_of
from keras_spatial.tasks.results import Predictions, Scores, worst_rows
from keras_spatial.tasks.splitting import digests_of, hold_out
from keras_spatial.tasks.task import Task, TrainingData, refuse_split
from keras_spatial.training import Settings
from keras_spatial.training.progress import predict_with_bar


class PositionTask(Task):
    """Its inputs are positions, unless a subclass says otherwise.

    Attributes:
        source: The key of the inputs in `datasets.not_so_clevr`, and in a user's `.npz` file.
        target: The key of the targets.
        metric: The name of what `measure` gives.
    """

    settings = Settings(steps=3000, batch_size=16, learning_rate=1e-2 / 3)
    source: str
    target: str
    metric: str

    def measure(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Return the metric for each example."""
        raise NotImplementedError

    def decode(self, model: Any, output: np.ndarray) -> tuple[dict[str, Any], str]:
        """Return one output as data, and in words."""
        raise NotImplementedError

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        settings.refuse("A model of positions", "image_size", "flip")
        data = ArrayBatches(*self._arrays(model, path), [], shuffle=False)
        training, validation = map(data.subset, hold_out(digests_of(data.inputs)))
        return TrainingData(training, validation)

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        refuse_split(path, split)
        inputs, targets = self._arrays(model, path)
        measures = self.measure(predict_with_bar(model, inputs), targets)
        scores = Scores({self.metric: float(measures.mean())}, len(inputs))
        if len(worst := worst_rows(measures if "error" in self.metric else 1.0 - measures)):
            scores.plot_mistakes = lambda: self.predict(model, inputs[worst]).plot()
        return scores

    def predict(self, model: Any, inputs: Any) -> Predictions:
        is_one = isinstance(inputs, str) or isinstance(inputs[0], Real)
        given = [inputs] if is_one else inputs
        names = [x if isinstance(x, str) else ",".join(map("{:g}".format, x)) for x in given]
        outputs = predict_with_bar(model, np.array([_position(x, _canvas(model)) for x in names]))
        return self._predictions(model, names, outputs, lambda: outputs)

    def _predictions(self, model: Any, names: list[str], outputs: Any, maps: Any) -> Predictions:
        results, words = zip(*(self.decode(model, output) for output in outputs), strict=True)
        lines = [f"{name}: {text}" for name, text in zip(names, words, strict=True)]
        return Predictions(
            ({"input": name, **x} for name, x in zip(names, results, strict=True)),
            lines,
            lambda: plots.maps(maps().reshape(-1, *_canvas(model)), lines),
        )

    def _arrays(self, model: Any, path: Path) -> tuple[np.ndarray, np.ndarray]:
        size = _canvas(model)
        forms = {
            "centre": Form((2,), largest=max(size) - 1),
            "pixel": Form((), largest=size[0] * size[1] - 1),
            "onehot": Form((*size, 1), largest=255),
            "image": Form((*size, 1), largest=1),
        }
        inputs, targets = read_examples(path, {x: forms[x] for x in (self.source, self.target)})
        return inputs, targets


class PixelClassification(PositionTask):
    source, target, metric = "centre", "pixel", "accuracy"

    def measure(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return outputs.argmax(axis=1) == targets

    def decode(self, model: Any, output: np.ndarray) -> tuple[dict[str, Any], str]:
        y, x = divmod(int(output.argmax()), _canvas(model)[1])
        sure = float(output.max())
        return {"position": [x, y], "confidence": sure}, f"pixel {x},{y} ({sure:.0%})"


class Rendering(PositionTask):
    source, target, metric = "centre", "image", "iou"

    def measure(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return mask_iou(outputs > 0.5, targets > 0.5)

    def decode(self, model: Any, output: np.ndarray) -> tuple[dict[str, Any], str]:
        y, x = np.nonzero(output[..., 0] > 0.5)
        extent = f"x {x.min()}-{x.max()}, y {y.min()}-{y.max()}" if len(x) else "nothing"
        return {"mask": output[..., 0]}, extent


class PositionRegression(PositionTask):
    """Its inputs are maps, or image files, with one lit pixel."""

    source, target, metric = "onehot", "centre", "error_px"

    def prepare(self, model: Any, x: Any, batch_size: int, image_size: Any = None) -> Any:
        files = files_in(super().prepare(model, x, batch_size, image_size))
        return ImageFiles(files, partial(_lit_pixel, _canvas(model)), batch_size) if files else x

    def measure(self, outputs: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return np.linalg.norm(outputs - targets, axis=1)

    def decode(self, model: Any, output: np.ndarray) -> tuple[dict[str, Any], str]:
        return {"position": output.tolist()}, "found at {:.2f},{:.2f}".format(*output)

    def predict(self, model: Any, inputs: Any) -> Predictions:
        maps = self.prepare(model, inputs, 32)
        outputs = predict_with_bar(model, maps)
        return self._predictions(model, names_of(maps), outputs, lambda: pixels_of(maps))


def mask_iou(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the intersection over union of each pair of boolean masks. Two empty ones give 1."""
    both, either = (x.reshape(len(x), -1).sum(axis=1) for x in (one & other, one | other))
    return np.where(either, both / either.clip(1), 1.0)


def _canvas(model: Any) -> tuple[int, int]:
    return check_image_size(model.blueprint.arguments["image_size"])


def _position(text: str, canvas: tuple[int, int]) -> np.ndarray:
    height, width = canvas
    match = re.fullmatch(r"\(?\s*(\d+\.?\d*)\s*[,; ]\s*(\d+\.?\d*)\s*\)?", text.strip())
    position = np.array(match.groups() if match else [np.inf] * 2, "float32")
    if (position > [width - 1, height - 1]).any():
        raise ValueError(
            f"Give a position as x,y with x in 0-{width - 1} and y in 0-{height - 1}, such as "
            f"40,52. Received: {text!r}"
        )
    return position


def _lit_pixel(canvas: tuple[int, int], file: Path) -> np.ndarray:
    grey = read_image(file, background="black").max(axis=-1, keepdims=True)
    lit = grey > grey.max() / 2
    if lit.shape[:2] != canvas or lit.sum() != 1:
        raise ValueError(
            f"Expected a black image of {canvas} with one lit pixel. "
            f"{file} is {lit.shape[:2]} and has {lit.sum()}."
        )
    return lit.astype("float32")

"""Self-supervised pretraining by jigsaw puzzles, from a folder of images."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial import plots
from keras_spatial.datasets.image_files import ImageFiles
from keras_spatial.datasets.jigsaw import shuffle_cells
from keras_spatial.tasks.checks import check_indices
from keras_spatial.tasks.images import ImageTask, names_of, pixels_of
from keras_spatial.tasks.results import Predictions, Scores
from keras_spatial.tasks.task import TrainingData
from keras_spatial.training import Settings, Stage
from keras_spatial.training.optimizers import KernelMuon
from keras_spatial.training.progress import predict_with_bar


class Jigsaw(ImageTask):
    settings = Settings(steps=2000, batch_size=32, learning_rate=2e-3, warmup_steps=100)
    fitting = None  # an array may be a puzzle, which must stay whole
    hub_tag = "image-feature-extraction"

    def check_targets(self, model: Any, inputs: Any, targets: Any) -> None:
        if not model.blueprint.arguments["shuffle"]:
            if targets is None:
                raise ValueError("With `shuffle=False`, `fit` needs each input's permutation.")
            check_indices(targets, self.target_shape(inputs), len(model.permutations))

    def read(self, model: Any, path: Path, settings: Settings) -> TrainingData:
        data = super().read(model, path, settings)
        if settings.flip is not None:  # the model mirrors its own
            data.arguments["flip"] = bool(settings.flip)
        return data

    def compile(self, model: Any, settings: Settings) -> None:
        model.compile(
            KernelMuon(settings.schedule(), weight_decay=0.1, ns_steps=3, adam_lr_ratio=0.5)
        )

    def stage(self, model: Any, data: TrainingData, settings: Settings) -> Stage:
        tiles = model.tiles(data.training.inputs_of(data.training.rows[:12]))
        tiles = keras.ops.convert_to_numpy(tiles)
        orders = np.random.default_rng(0).choice(model.permutations, len(tiles))
        preview = plots.patches(tiles[np.arange(len(tiles))[:, None], orders])
        show = keras.callbacks.LambdaCallback(
            on_epoch_end=lambda *_: plots.save(preview, settings.out / "puzzles.png")
        )
        return replace(super().stage(model, data, settings), callbacks=[show])

    def score(self, model: Any, path: Path, split: str | None) -> Scores:
        scores = super().score(model, path, split)
        return Scores({"accuracy": scores["accuracy"]}, scores.count)

    def predict(
        self, model: Any, inputs: Any, image_size: Any = None, seed: int = 0
    ) -> Predictions:
        """Shuffle each image, and let the model put it back."""
        images = self.prepare(model, inputs, 32, image_size)
        names = names_of(images)
        orders = np.random.default_rng(seed).choice(model.permutations, len(names))

        def puzzle(row: Any) -> np.ndarray:
            image = images.inputs_of([row])[0] if hasattr(images, "files") else images[row]
            return shuffle_cells(image, orders[row])

        puzzles = ImageFiles(range(len(names)), puzzle, 32)
        found = model.permutations[predict_with_bar(model, puzzles).argmax(-1)]
        results = [
            {"file": name, "order": order.tolist(), "solved": np.array_equal(order, guess)}
            for name, order, guess in zip(names, orders, found, strict=True)
        ]
        lines = [
            f"{Path(name).name}  {x['order']}  {'solved' if x['solved'] else 'not solved'}"
            for name, x in zip(names, results, strict=True)
        ]

        def plot() -> Any:
            shuffled = pixels_of(puzzles)
            solved = np.array([*map(shuffle_cells, shuffled, np.argsort(found))])
            return plots.pairs(shuffled, solved, ("shuffled", "reassembled"))

        return Predictions(results, lines, plot)

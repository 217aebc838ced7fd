"""Callbacks for `fit`."""

from pathlib import Path

import keras

from keras_spatial import plots
from keras_spatial.common import check_count
from keras_spatial.files import PathLike


class SampleGrid(keras.callbacks.Callback):
    """Saves a generative model's samples as `folder/epoch_0001.png` and so on.

    The latents are the same each time, so the pictures show what training changed.

    Args:
        folder: Where to write.
        count: Samples per picture.
        every: Epochs between pictures.
        seed: Of the latents.
    """

    def __init__(self, folder: PathLike, count: int = 32, every: int = 1, seed: int = 0) -> None:
        super().__init__()
        self.folder = Path(folder)
        self.count = check_count("count", count)
        self.every = check_count("every", every)
        self.seed = seed

    def on_epoch_end(self, epoch: int, logs: object = None) -> None:
        if (epoch + 1) % self.every == 0:
            grid = plots.image_grid(self.model.sample(self.count, self.seed))
            plots.save(grid, self.folder / f"epoch_{epoch + 1:04d}.png")

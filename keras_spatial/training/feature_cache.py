"""A frozen network's outputs on disk, so that it sees each image only once."""

import hashlib
import json
import os
import shutil
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import keras
import numpy as np
from keras import tree
from safetensors.numpy import load_file, save_file

from keras_spatial.common import check_count
from keras_spatial.datasets.files import Progress
from keras_spatial.datasets.reader import Reader
from keras_spatial.files import staged_file
from keras_spatial.internals import all_layers

FOLDER_VARIABLE = "KERAS_SPATIAL_CACHE"
_DAYS_KEPT = 7
_NO_EFFECT = ("name", "dtype", "trainable")


def is_cached(inputs: Any) -> bool:
    """Whether a batch's inputs come from a cache."""
    return isinstance(inputs, dict) and "features0" in inputs


def images_in(inputs: Any) -> Any:
    """Return a cached batch's images, if it has any, or other inputs as they are."""
    return inputs.get("image") if is_cached(inputs) else inputs


class FeatureCache:
    """A file for each image, named after the network and the very pixels, so none is ever stale.

    Features are kept in 8 bits, with a step for each channel. A vector is thus exact.

    Args:
        with_images: Keep the pixels too, for a head that reads them.
    """

    def __init__(self, network: keras.Model, with_images: bool) -> None:
        self.network, self.with_images = network, with_images
        root = Path(os.environ.get(FOLDER_VARIABLE) or "~/.cache/keras_spatial").expanduser()
        self.folder = root / "features" / _fingerprint(network, with_images)
        self.folder.mkdir(0o700, parents=True, exist_ok=True)  # it may hold private photos
        _remove_unused(self.folder.parent)

    def add(self, image: np.ndarray, to_come: int = 1) -> Path:
        """Return an image's entry. A new one is refused unless `to_come` of them would fit."""
        digest = hashlib.sha256(str(image.shape).encode() + image.tobytes()).hexdigest()
        path = self.folder / f"{digest}.safetensors"
        if path.exists():
            path.touch()
            return path
        arrays = {"image": np.ascontiguousarray(image)} if self.with_images else {}
        for index, batch in enumerate(tree.flatten(self.network.predict_on_batch(image[None]))):
            x = np.asarray(batch[0], "float32")
            step = np.abs(x).reshape(-1, x.shape[-1]).max(axis=0) / 127 + np.float32(1e-12)
            arrays |= {f"levels{index}": np.rint(x / step).astype("int8"), f"step{index}": step}
        self._check_room(to_come * sum(x.nbytes for x in arrays.values()))
        with staged_file(path) as staged:
            save_file(arrays, staged)
        return path

    def read(self, entries: Sequence[Path]) -> dict[str, np.ndarray]:
        """Return a batch of `"features0"` and so on, and of `"image"` if that is kept."""
        files = [load_file(path) for path in entries]
        batch = {"image": np.stack([x["image"] for x in files])} if self.with_images else {}
        for index in range(len(self.network.outputs)):
            levels, step = (np.stack([x[f"{k}{index}"] for x in files]) for k in ("levels", "step"))
            batch[f"features{index}"] = levels * np.expand_dims(step, [*range(1, levels.ndim - 1)])
        return batch

    def _check_room(self, needed: int) -> None:
        if needed > (free := shutil.disk_usage(self.folder).free):
            raise OSError(
                f"The features need {needed:,} more bytes in {self.folder}, which has {free:,}. "
                f"Set {FOLDER_VARIABLE} to another folder, or use a smaller size or fewer views."
            )


class CachedBatches(Reader):
    """What `model.cached(reader)` returns: the reader's batches, with features for the images.

    Attributes:
        reader: The one that it was made from.
        nbytes: How much of the disk its entries take.
    """

    def __init__(self, reader: Any, cache: FeatureCache, views: int, progress: Progress) -> None:
        super().__init__(0, reader.batch_size, reader.shuffle, reader.seed)
        self.reader, self.cache, self.labels, self.rows = reader, cache, reader.labels, reader.rows
        self.files, self.views = getattr(reader, "files", None), check_count("views", views)
        self._entries: dict[tuple[int, int], tuple[Path, Any]] = {}
        wanted = [(row, view) for view in range(self.views) for row in self.rows]
        for index in progress(range(len(wanted))):
            images, targets, _ = keras.utils.unpack_x_y_sample_weight(reader.view(*wanted[index]))
            self._entries[wanted[index]] = cache.add(images[0], len(wanted) - index), targets
        self.image_size = images.shape[1:3]
        self.nbytes = sum(path.stat().st_size for path in {x for x, _ in self._entries.values()})
        self.on_epoch_end()

    def inputs_of(self, rows: np.ndarray) -> dict[str, np.ndarray]:
        return self.cache.read([self._entries[row, 0][0] for row in rows])

    def batch(self, rows: np.ndarray, rng: np.random.Generator) -> Any:
        views = rng.integers(self.views, size=len(rows))
        chosen = (self._entries[key] for key in zip(rows, views, strict=True))
        paths, targets = zip(*chosen, strict=True)
        if targets[0] is None:
            return self.cache.read(paths)
        return self.cache.read(paths), tree.map_structure(lambda *x: np.concatenate(x), *targets)

    def check_made_by(self, network: keras.Model) -> None:
        if _fingerprint(network, self.cache.with_images) != self.cache.folder.name:
            raise ValueError(
                "These features are from another backbone, or from before this one changed. Call "
                "`model.cached(reader)` again."
            )

    def in_order(self, outputs: Any, rows: np.ndarray) -> Any:
        return self.reader.in_order(outputs, rows)

    def relabelled(self, labels: Sequence[str]) -> Self:
        if list(labels) == self.labels:
            return self
        reader = self.reader.relabelled(labels).subset(self.rows)
        return type(self)(reader, self.cache, self.views, iter)


def _fingerprint(network: keras.Model, with_images: bool) -> str:
    """Of all that decides the outputs, other than the precision."""
    digest = hashlib.sha256(bytes([with_images]))
    for layer in all_layers(network):
        settings = {} if isinstance(layer, keras.Model) else layer.get_config()
        settings = {key: x for key, x in settings.items() if key not in _NO_EFFECT}
        digest.update(json.dumps([type(layer).__name__, settings], default=str).encode())
    for weight in network.weights:
        digest.update(weight.numpy().tobytes())
    return digest.hexdigest()[:16]


def _remove_unused(folder: Path) -> None:
    oldest = time.time() - _DAYS_KEPT * 24 * 3600
    for entry in folder.glob(f"*/{'[0-9a-f]' * 64}.safetensors"):  # and no file of the user's
        with suppress(FileNotFoundError):  # another process may be doing the same
            if entry.stat().st_mtime < oldest:
                entry.unlink()

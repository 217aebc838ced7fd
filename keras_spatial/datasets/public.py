"""The public data sets that recipes train on, from a local copy or through Keras's download."""

import functools
import os
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from keras_spatial.datasets.arrays import read_npz
from keras_spatial.files import PathLike

DATA_VARIABLE = "KERAS_SPATIAL_DATA"

Labelled = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class PublicSet:
    """One of `keras.datasets`, by its name there and the shape of one image."""

    name: str
    shape: tuple[int, ...]

    def load(self, path: PathLike | None = None) -> tuple[Labelled, Labelled]:
        """Return the training and the test `(images, classes)`."""
        return _load(self, Path(path).expanduser() if path else _local_copy(f"{self.name}.npz"))


MNIST = PublicSet("mnist", (28, 28))
CIFAR10 = PublicSet("cifar10", (32, 32, 3))


@functools.lru_cache(maxsize=1)
def _load(source: PublicSet, path: Path | None) -> tuple[Labelled, Labelled]:
    if path is None:
        try:
            train, test = getattr(keras.datasets, source.name).load_data()
        except Exception as error:  # Keras raises the bare class
            raise OSError(
                f"{source.name} could not be downloaded ({error}). Put a {source.name}.npz with "
                f"x_train, y_train, x_test and y_test in a folder, and set {DATA_VARIABLE} to it."
            ) from error
    else:
        arrays = read_npz(path)
        train, test = (_checked(arrays, part, source.shape, path) for part in ("train", "test"))
    return (train[0], train[1].ravel().astype("int32")), (test[0], test[1].ravel().astype("int32"))


def _checked(
    arrays: dict[str, np.ndarray], part: str, shape: tuple[int, ...], path: Path
) -> Labelled:
    images, classes = (arrays.get(f"{name}_{part}", np.empty(0)) for name in "xy")
    if images.shape != (classes.size, *shape) or images.dtype != "uint8" or not classes.size:
        raise ValueError(
            f"{path} must have `x_{part}`, uint8 images of {shape}, and `y_{part}`, a class for "
            f"each. Found: { {name: values.shape for name, values in arrays.items()} }"
        )
    if not np.isin(classes, range(10)).all():
        raise ValueError(f"{path}: `y_{part}` must hold the classes 0 to 9.")
    return images, classes


@dataclass(frozen=True)
class PublicFolder:
    """A set that is published as an archive, and the folder in it that holds the data."""

    name: str
    url: str
    checksum: str
    folder: str

    def find(self) -> Path:
        """Return the local copy, or else the download. A damaged one is fetched again."""
        if copy := _local_copy(self.name):
            return copy
        try:
            unpacked = keras.utils.get_file(origin=self.url, file_hash=self.checksum, extract=True)
        except Exception as error:  # Keras raises the bare class
            raise OSError(
                f"{self.url} could not be downloaded ({error}). Try again, or unpack a copy, name "
                f"its folder '{self.name}', and set {DATA_VARIABLE} to the folder above that."
            ) from error
        return Path(unpacked, self.folder)


IMAGENETTE = PublicFolder(
    "imagenette",
    "https://s3.amazonaws.com/fast-ai-imageclas/imagenette2-160.tgz",
    "64d0c4859f35a461889e0147755a999a48b49bf38a7e0f9bd27003f10db02fe5",
    "imagenette2-160",
)
VOC_TRAINVAL = PublicFolder(
    "voc_trainval",
    "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtrainval_06-Nov-2007.tar",
    "c52e279531787c972589f7e41ab4ae64",
    "VOCdevkit/VOC2007",
)
VOC_TEST = PublicFolder(
    "voc_test",
    "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/VOCtest_06-Nov-2007.tar",
    "b6e924de25625d8de591ea690078ad9f",
    "VOCdevkit/VOC2007",
)
BABI = PublicFolder(
    "babi",
    "https://s3.amazonaws.com/text-datasets/babi_tasks_1-20_v1-2.tar.gz",
    "84f5296ab9a1ad0dc9464e08c491d65cd08830fca3acae9ab86f75e0fb81573c",
    "tasks_1-20_v1-2",
)


def imagenette() -> Path:
    """Return the folder of Imagenette (fast.ai), which has `train` and `val` for `read_images`.

    It is `imagenette` in `$KERAS_SPATIAL_DATA`, or else a download. ImageNet's terms apply.
    """
    return IMAGENETTE.find()


def _local_copy(name: str) -> Path | None:
    copy = Path(os.environ.get(DATA_VARIABLE, ""), name).expanduser()
    return copy if os.environ.get(DATA_VARIABLE) and copy.exists() else None

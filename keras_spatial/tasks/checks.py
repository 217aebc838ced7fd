"""Clear errors for data that Keras would refuse obscurely, or accept in silence."""

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import keras
import numpy as np
from keras import tree
from PIL import Image

from keras_spatial.datasets.arrays import check_pixels
from keras_spatial.datasets.images import ImageSource, read_image
from keras_spatial.ops.pixels import is_images

_ENDLESS = -1  # as `tf.data` counts batches


def checked(x: Any, y: Any, check: Callable[[Any, Any], None], steps: int | None = None) -> Any:
    """Give `check` the inputs and targets as arrays, whatever they come as, and return `x`.

    Batches are read once through, or for `steps` of them. Those of an iterator can be read only
    once, so each is checked when its turn comes.
    """

    def check_batch(batch: Any) -> Any:
        inputs, targets, _ = keras.utils.unpack_x_y_sample_weight(batch)
        check(check_inputs(_as_arrays(inputs)), _as_arrays(targets))
        return batch

    if isinstance(x, Iterator):
        return (check_batch(batch) for batch in x)
    is_endless = hasattr(x, "cardinality") and x.cardinality() == _ENDLESS
    if getattr(x, "is_uniform", False) or (is_endless and not steps):
        steps = 1
    for batch in itertools.islice(_batches(x, y), steps):
        check_batch(batch)
    return x


def _batches(x: Any, y: Any) -> Iterable[Any]:
    if isinstance(x, keras.utils.PyDataset):
        return map(x.__getitem__, itertools.islice(itertools.count(), x.num_batches))
    if hasattr(x, "element_spec"):
        if any(hasattr(spec, "ragged_rank") for spec in tree.flatten(x.element_spec)):
            raise ValueError(
                "Batches must be padded, not ragged. For KerasCV's boxes, use "
                "`dataset.map(datasets.from_keras_cv)`."
            )
        return x.as_numpy_iterator()
    is_whole = isinstance(x, dict | list | tuple | str) or hasattr(x, "shape")
    return x if isinstance(x, Iterable) and not is_whole else [(x, y)]


def _as_arrays(values: Any) -> Any:
    def as_array(x: Any) -> np.ndarray:
        return keras.ops.convert_to_numpy(x) if keras.ops.is_tensor(x) else np.asarray(x)

    if isinstance(values, dict):
        return {name: _as_arrays(x) for name, x in values.items()}
    if isinstance(values, list | tuple) and any(getattr(x, "ndim", 0) > 1 for x in values):
        return [as_array(x) for x in values]  # one for each of a model's inputs
    return None if values is None else as_array(values)


def check_inputs(inputs: Any) -> Any:
    """Return arrays that are finite numbers, have equally many rows, and if images are in range."""
    for path, values in tree.flatten_with_path(inputs):
        name = f"`{path[0]}`" if isinstance(inputs, dict) else "The input"
        if values.dtype.kind in "US":
            raise ValueError(
                f"{name} must be numbers, not text. A model that reads words has `answer` and "
                "`encode`; for another, `datasets.encode_question` encodes a Sort-of-CLEVR "
                "question. `datasets.read_image` reads an image file."
            )
        if not values.size:
            raise ValueError(f"{name} is empty. Received: shape {values.shape}")
        if values.dtype.kind == "f" and not np.isfinite([values.min(), values.max()]).all():
            raise ValueError(f"{name} has values that are NaN or infinite. Replace or remove them.")
        if is_images(values):
            check_pixels(values, name)
    if len({values.shape[:1] for values in tree.flatten(inputs)}) > 1:
        shapes = tree.map_structure(np.shape, inputs)
        raise ValueError(
            "Every input needs a first axis with one row per example; for a single example write "
            f"`array[None]`. Received: shapes {shapes}"
        )
    return inputs


def photos_in(x: Any, size: tuple[int, int]) -> list[np.ndarray] | None:
    """Return a batch or a list of images in memory, checked, unless it is a batch of this size."""
    if isinstance(x, Image.Image):
        x = [x]
    first = x[0] if isinstance(x, list | tuple) and x else None
    if isinstance(first, ImageSource) or getattr(first, "ndim", 0) == 3:
        photos = [read_image(one) if isinstance(one, ImageSource) else _as_arrays(one) for one in x]
    elif len(shape := getattr(x, "shape", ())) == 4 and tuple(shape[1:3]) != size:
        photos = list(check_inputs(_as_arrays(x)))
    else:
        return None
    for photo in photos:
        if check_inputs(photo[None]).shape[-1] != 3:
            raise ValueError(f"An image must be (H, W, 3), in RGB. Received: shape {photo.shape}")
    return photos


def check_batch(images: Any) -> None:
    if getattr(images, "ndim", 4) < 4:
        raise ValueError(
            "Images must be a batch, (B, H, W, 3); for a single one write `image[None]`. "
            f"Received: shape {tuple(images.shape)}"
        )


def check_indices(targets: Any, shape: tuple[int, ...], classes: int) -> None:
    """Check class indices, as the default loss takes them, for outputs of `(*shape, classes)`."""
    rule = f"Targets must be indices into `model.labels`, from 0 to {classes - 1}"
    if not isinstance(targets, np.ndarray):
        raise ValueError(
            f"{rule}. Received: {'none' if targets is None else type(targets).__name__}. A folder "
            "of images needs a subfolder for each class."
        )
    if targets.shape not in (shape, (*shape, 1)):
        raise ValueError(
            f"{rule}, in the shape {shape}. For one-hot rows, give `targets.argmax(-1)`. "
            f"Received: shape {targets.shape}"
        )
    wrong = targets[~np.isin(targets, np.arange(classes) if targets.dtype.kind in "biuf" else [])]
    if wrong.size:
        raise ValueError(f"{rule}. Received: {wrong[:1].tolist()[0]!r}")

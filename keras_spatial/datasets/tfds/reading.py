"""`from_tfds`: a TFDS data set as batches for `fit`."""

from typing import Any

import keras

from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.arrays import read_npz
from keras_spatial.datasets.boxes.reading import read_boxes
from keras_spatial.datasets.image_folders import read_images
from keras_spatial.datasets.tfds.layouts import Arrays, Boxes, Questions
from keras_spatial.datasets.tfds.unpacking import TFDSSet
from keras_spatial.datasets.vqa_tables import read_vqa
from keras_spatial.files import PathLike


def from_tfds(
    source: Any,
    split: str = "train",
    *,
    data_dir: PathLike | None = None,
    images_only: bool = False,
    keys: tuple[Any, Any] | None = None,
    **options: Any,
) -> keras.utils.PyDataset:
    """Read a split of a TFDS data set, with `.labels` in TFDS's order.

    Its features decide the reader. `objects` with `bbox` and `label` go to `read_boxes`,
    `question_answer` to `read_vqa`, and an `image`, with a `label` or alone, to `read_images`.
    Any other features of a fixed shape are batched as they are.

    Args:
        source: A name as `tfds.load` takes it, such as `"voc/2007"`, or a builder.
        split: Such as `"test"` or `"train[:10%]"`.
        data_dir: TFDS's folder. Defaults to `$TFDS_DATA_DIR`, or else `~/tensorflow_datasets`.
        images_only: Give the images alone, for a model that needs no targets.
        keys: For features that are batched as they are, the names of `(inputs, targets)`.
            Defaults to the set's `supervised_keys`.
        **options: For the reader, such as `image_size`, `batch_size` and `shuffle`.

    Returns:
        That reader's batches, for `fit`.

    >>> data = from_tfds("not_so_clevr", "test", data_dir="tfds")  # doctest: +ELLIPSIS
    Downloading and preparing dataset ...
    >>> data[0][0].shape
    (32, 2)
    """
    data = TFDSSet(source, data_dir, images_only)
    layout = data.layout
    if isinstance(layout, Arrays):
        keys = keys or data.info.supervised_keys
        if len(keys or ()) != 2 or not {*keras.tree.flatten(keys)} <= {*layout.keys}:
            raise ValueError(
                f"`keys` must be (inputs, targets), out of {layout.keys}. Received: keys={keys}"
            )
        arrays = read_npz(data.unpacked(split))
        inputs, targets = keras.tree.map_structure(arrays.get, keys)
        is_named = isinstance(keys[1], str) and hasattr(data.info.features[keys[1]], "names")
        labels = data.info.features[keys[1]].names if is_named else []
        return ArrayBatches(inputs, targets, labels, **options)
    if keys is not None:
        raise ValueError(f"{data.info.name} has a layout of its own, and takes no `keys`.")
    path = data.unpacked(split)
    if isinstance(layout, Boxes):
        return read_boxes(path, **options).relabelled(layout.labels)
    return (read_vqa if isinstance(layout, Questions) else read_images)(path, **options)

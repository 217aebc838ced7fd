"""`read_boxes`: from a labelling tool's folder to batches for `fit`."""

import math
from collections.abc import Sequence

import numpy as np

from keras_spatial.common import ImageSize, check_count, check_image_size
from keras_spatial.datasets.augmentation import Augmentation
from keras_spatial.datasets.boxes.batches import Batching, BoxBatches
from keras_spatial.datasets.boxes.box_sets import BoxSet
from keras_spatial.datasets.boxes.checking import Example
from keras_spatial.datasets.files import Progress
from keras_spatial.files import PathLike

_SMALL_BOX_SIDE = 16  # what the default size makes of the smallest twentieth of the boxes
_SIDE_RANGE = (128, 640)


def read_boxes(
    path: PathLike,
    image_size: ImageSize | None = None,
    *,
    split: str | None = None,
    batch_size: int = 8,
    shuffle: bool = True,
    flip: bool | str = False,
    scale: Sequence[float] | None = None,
    seed: int = 0,
    format: str | None = None,
    progress: Progress = iter,
) -> BoxBatches:
    """Read object detection data: Pascal VOC, COCO, YOLO, labelme, CVAT or a CSV of boxes.

    Everything is checked now. What cannot be mended is an error that names the file. What was
    mended or left out is a warning, and stays in `.notes`.

    Args:
        path: The folder that holds images and annotations, or the one file that describes them:
            COCO's JSON, YOLO's YAML, darknet's `obj.data`, CVAT's XML or a CSV.
        image_size: One number or `(height, width)`, into which each image is fitted. Defaults to
            the smallest size in the images' usual shape at which small boxes stay 16 pixels wide.
        split: `"train"`, `"val"`, `"trainval"`, `"test"` or `"all"`. Defaults to `"train"`, which
            in a folder with no splits is everything.
        batch_size: Images per batch. The last batch may be shorter.
        shuffle: Whether each epoch has a new order. If False it is that of `.files`.
        flip: True mirrors half of the images. `"both"` also turns half upside down.
        scale: `(least, most)`, such as `(0.8, 1.25)`: zooms each image and moves it at random.
        seed: Of the order and the augmentation.
        format: `"voc"`, `"coco"`, `"yolo"`, `"labelme"`, `"cvat"` or `"csv"`, for a folder that
            has more than one.
        progress: Wraps the loop over the files, as `rich.progress.track` or `tqdm` would.

    Returns:
        Batches of `(images, {"boxes", "labels"})` for `fit`, with `.labels`, `.files` and `.notes`.

    >>> from pathlib import Path
    >>> from PIL import Image
    >>> Path("cones").mkdir(exist_ok=True)
    >>> Image.new("RGB", (64, 32)).save("cones/1.png")
    >>> _ = Path("cones/1.txt").write_text("cone 0.5 0.5 0.25 0.5")
    >>> data = read_boxes("cones", (32, 64))
    >>> data.labels, data[0][1]["boxes"].tolist()
    (['cone'], [[[24.0, 8.0, 40.0, 24.0]]])
    """
    Augmentation(flip, scale)  # which checks them
    size = None if image_size is None else check_image_size(image_size)
    batch_size, seed = check_count("batch_size", batch_size), check_count("seed", seed, 0)

    data = BoxSet(path, format)
    examples = data.examples(split, progress)
    data.notes.warn()
    zoom = None if scale is None else (scale[0], scale[1])
    how = Batching(size or suitable_size(examples), batch_size, shuffle, flip, zoom, seed)
    return BoxBatches(examples, data.labels, how, data.notes.lines())


def suitable_size(examples: list[Example]) -> tuple[int, int]:
    """Return the default `image_size`: no larger than the usual image, in multiples of 16."""
    usual = np.median([example.size[::-1] for example in examples], axis=0)
    relative = np.concatenate(
        [np.sqrt(np.prod(x.boxes[:, 2:] - x.boxes[:, :2], axis=1)) / max(x.size) for x in examples]
    )
    needed = _SMALL_BOX_SIDE / np.quantile(relative, 0.05) if len(relative) else 0
    longest = min(np.clip(needed, *_SIDE_RANGE), usual.max())
    height, width = (16 * math.ceil(side * longest / usual.max() / 16) for side in usual)
    return height, width

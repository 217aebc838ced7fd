"""A CSV with a row for each box: TensorFlow's has a header, and RetinaNet's has none."""

import functools
from pathlib import Path

from keras_spatial.datasets.boxes.annotations import Annotated, Collection, to_box, to_numbers
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.tables import IMAGE_HEADINGS, SPLIT_HEADINGS, NoHeaderError, read_table

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_REQUIRED = ("image", *_CORNERS, "class")  # in the order of a file with no header
_COLUMNS = {
    "image": IMAGE_HEADINGS,
    "class": ("class", "classname", "label", "labelname", "category", "name"),
    **{name: (name, other) for name, other in zip(_CORNERS, ("x1", "y1", "x2", "y2"), strict=True)},
    **{name: (name,) for name in ("width", "height", "difficult")},
    "split": SPLIT_HEADINGS,
}


def read_csv(folder: Folder) -> Collection:
    images = []
    for file in folder.ending_in(".csv"):
        try:
            images += _images(folder, file)
        except NoHeaderError:
            folder.notes.add(f"Tables without {', '.join(_REQUIRED)}, passed over", [file])
    return Collection(images)


def _images(folder: Folder, file: Path) -> list[Annotated]:
    find = functools.cache(lambda name: folder.need_image(name, file, file.stem.split("_")))
    images: dict[tuple[Path, str], Annotated] = {}
    for where, row in read_table(file, _COLUMNS, _REQUIRED, needs_header=False):
        image, split = find(row["image"]), row.get("split", "")
        size = to_numbers([row.get(x) or 0 for x in ("width", "height")], f"{where}: the sides")
        new = Annotated(image, file, recorded_size=size, group=(file.stem, split))
        item = images.setdefault((image, split), new)
        if not any(row[name] for name in _REQUIRED[1:]):  # a background image
            continue
        x1, y1, x2, y2 = to_numbers(map(row.get, _CORNERS), f"{where}: {', '.join(_CORNERS)}")
        if x2 < x1 or y2 < y1:
            raise ValueError(
                f"{where}: a box is {', '.join(_CORNERS)}, not a corner and a size. "
                f"Found: {x1:g}, {y1:g}, {x2:g}, {y2:g}"
            )
        item.boxes.append(to_box(row["class"], (x1, y1, x2, y2), row, where))
    return list(images.values())

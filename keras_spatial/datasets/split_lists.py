"""Splits that are text files with an image on each line, such as `train.txt`."""

import re
from collections import defaultdict
from pathlib import Path

from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.splits import grouped, plain_split, split_word, splits_among
from keras_spatial.datasets.text_files import read_lines

_OTHER_TASKS = {"segmentation", "layout", "action"}  # in VOC's ImageSets
_CLASS_NUMBER = re.compile(r"(?<=\.[a-zA-Z]{3})([a-zA-Z]?)[\s,]+\d+$")  # as in "cat/1.jpg 0"


def listed_splits(folder: Folder) -> dict[str, set[Path]]:
    """Return the images of each split that has a list."""
    siblings = defaultdict(list)
    for file in folder.ending_in(".txt"):
        if split_word(file.stem) and _is_list(folder, file):
            siblings[file.parent].append(file)
    lists: dict[Path, str | None] = {}
    for files in siblings.values():
        splits = splits_among([file.stem for file in files])
        lists |= {file: splits.get(file.stem) or plain_split(file.stem) for file in files}
    unused = (file for file, split in lists.items() if not split)
    folder.notes.add("Lists with no other split beside them, passed over", unused)
    return grouped(
        (split, folder.need_image(name, file))
        for file, split in lists.items()
        if split
        for name in listed_names(file)
    )


def listed_names(file: Path) -> list[str]:
    lines = (_CLASS_NUMBER.sub(r"\1", line) for _, line in read_lines(file) if line[0] != "#")
    return [line.strip('"') for line in lines]


def _is_list(folder: Folder, file: Path) -> bool:
    """Other text files are the labels of test_1.jpg, or a training log."""
    is_for_other_task = _OTHER_TASKS & {*map(str.lower, folder.folders(file)[-1:])}
    if is_for_other_task or folder.has_image_named(file.stem):
        return False
    return any(folder.find_image(name, file) for name in listed_names(file))

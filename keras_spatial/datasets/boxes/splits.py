"""Which pictures are for training, validation and testing, as a data set's own files say."""

from collections import defaultdict
from pathlib import Path, PureWindowsPath
from typing import Any

from keras_spatial.datasets.boxes.annotations import Annotated, Folder, split_in
from keras_spatial.datasets.boxes.yolo import read_settings
from keras_spatial.datasets.text_files import read_lines

_OTHER_TASKS = {"segmentation", "layout", "action"}  # in VOC's ImageSets


def find_splits(folder: Folder, pictures: list[Annotated]) -> dict[str, set[Path]]:
    """Go by YOLO's YAML, or else by lists such as `train.txt`, or else by the files' paths."""
    declared: dict[str | None, set[Path]] = {
        split_in(key): _declared(folder, value)
        for key, value in read_settings(folder).items()
        if key in ("train", "val", "valid", "validation", "test")
    }
    lists: dict[str | None, set[Path]] = defaultdict(set)
    for file in folder.ending_in(".txt"):
        if split_in(file.stem) and not _OTHER_TASKS & {*folder.parts(file)}:
            lists[split_in(file.stem)] |= _listed(folder, file)
    by_path: dict[str | None, set[Path]] = defaultdict(set)
    for item in pictures:
        # The annotation's path comes first: val.json may list pictures in a folder "train".
        by_path[folder.split_of(item.source) or folder.split_of(item.picture)].add(item.picture)
    for splits in (declared, lists, by_path):
        if found := {name: members for name, members in splits.items() if name and members}:
            return found
    return {}


def _listed(folder: Folder, file: Path) -> set[Path]:
    """Return nothing for other text files, such as the labels of test_1.jpg or a training log."""
    if folder.find_picture(file.stem, file):
        return set()
    lines = [line for _, line in read_lines(file)]
    if not any(folder.find_picture(line, file) for line in lines):
        return set()
    return {folder.need_picture(line, file) for line in lines}


def _declared(folder: Folder, entries: Any) -> set[Path]:
    """Paths in the YAML are often those of another machine, so only their ends are compared."""
    paths = {file: f"/{'/'.join(folder.parts(file))}/" for file in folder.files}
    members: set[Path] = set()
    for entry in entries if isinstance(entries, list) else [entries]:
        parts = PureWindowsPath(str(entry).casefold()).parts
        for start in range(len(parts)):
            end = f"/{'/'.join(parts[start:])}/"
            files = [file for file, path in paths.items() if path.startswith(end)]
            files = files or [file for file, path in paths.items() if end in path]
            if end.endswith(".txt/"):
                files = [picture for file in files for picture in _listed(folder, file)]
            members.update(files)
            if files or (start == len(parts) - 2 and parts[-1] == "images"):  # too common a name
                break
    return members & set(folder.pictures)

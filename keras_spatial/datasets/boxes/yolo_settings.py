"""Ultralytics' YAML and darknet's `obj.data`, and the files that they lead to."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any

import yaml

from keras_spatial.datasets.files import visible_files, visible_images
from keras_spatial.datasets.folder import Folder
from keras_spatial.datasets.images import SUFFIXES
from keras_spatial.datasets.split_lists import listed_names
from keras_spatial.datasets.splits import grouped, plain_split
from keras_spatial.datasets.text_files import read_bytes, read_lines

SETTINGS_SUFFIXES = (".yaml", ".yml", ".data")
_SPLIT_KEYS = ("train", "val", "valid", "validation", "test")


@dataclass(frozen=True)
class Settings:
    """A settings file and its values, or neither."""

    file: Path | None = None
    values: dict[str, Any] = field(default_factory=dict)

    @property
    def is_darknet(self) -> bool:
        return self.file is not None and self.file.suffix.lower() == ".data"

    def entries(self) -> Iterator[tuple[str, str]]:
        """Yield each split's key with each path that it has."""
        for key in _SPLIT_KEYS:
            paths = self.values.get(key, [])
            paths = paths if isinstance(paths, list) else [paths]
            yield from ((key, str(path)) for path in paths if path not in ("", "null", "~", "None"))

    def names_file(self) -> list[Path]:
        """Return the file that `names` leads to, if it does."""
        name = self.values.get("names")
        found = self.file and isinstance(name, str) and _follow(self.file.parent, name)
        return [found] if found and found.is_file() else []


def find_settings(folder: Folder) -> Settings:
    """A YAML comes before darknet's file. Others, such as a training run's, are passed over."""
    for suffixes, parse in [((".yaml", ".yml"), _parse_yaml), ((".data",), _parse_darknet)]:
        found = [Settings(file, parse(file)) for file in folder.ending_in(*suffixes)]
        found = [x for x in found if "names" in x.values or _names_data(x.values)]
        for other in found[1:]:
            if not other.is_darknet and other.values.get("names") != found[0].values.get("names"):
                raise ValueError(
                    f"{found[0].file} and {other.file} list different classes. Give the one to "
                    "use as the path."
                )
        if found:
            return found[0]
    return Settings()


def open_data(given: Folder, settings: Settings) -> tuple[Folder, dict[str, set[Path]], list[Path]]:
    """Return the files that the settings are about, their splits, and all images around them."""
    if settings.file is None or (given.images and not any(settings.entries())):
        return given, {}, []
    root = _find_root(settings.file, settings)
    whole = Folder(root, visible_files(root), given.notes)
    splits = grouped(
        (plain_split(key), image)
        for key, entry in settings.entries()
        for image in _images_of(key, entry, whole, settings)
    )
    declared = {image.parent for images in splits.values() for image in images}
    folders = declared | {x for x in map(_labels_folder, declared) if x.is_dir()}
    inside = {folder for folder in folders if folder.is_relative_to(root)}
    files = {file for folder in folders - inside for file in visible_files(folder)}
    # Another data set may lie beside this one, so only the folder that holds this one is read.
    scope = Path(os.path.commonpath(inside or [root]))
    within = {file for file in whole.files if file.is_relative_to(scope)}
    if any(file.suffix.lower() == ".txt" for file in files | within) and splits:
        beside = (x for x in whole.files if x.parent == root and x.suffix.lower() not in SUFFIXES)
        files |= {*beside, *(within if inside else ())}
    else:
        files |= set(whole.files)
    top = Path(os.path.commonpath([root, *folders]))
    return Folder(top, sorted(files), given.notes), splits, whole.images


def _names_data(values: dict[str, Any]) -> bool:
    return isinstance(values.get("train"), str | list) and bool(
        {"nc", "val", "classes"} & {*values}
    )


def _parse_yaml(file: Path) -> dict[str, Any]:
    try:
        content = yaml.load(read_bytes(file), yaml.BaseLoader)  # all text: a class may be "no"
    except yaml.YAMLError as error:
        raise ValueError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    return {str(x).lower(): content[x] for x in content} if isinstance(content, dict) else {}


def _parse_darknet(file: Path) -> dict[str, Any]:
    with file.open("rb") as stream:
        if b"classes" not in stream.read(1000):  # other programs' files end in .data too
            return {}
    pairs = (line.partition("=") for _, line in read_lines(file))
    return {key.strip().lower(): value.strip() for key, _, value in pairs}


def _find_root(file: Path, settings: Settings) -> Path:
    """Return the folder that the splits' paths start from: the first that has the first one.

    Ultralytics takes `path` from the working folder or from its own `datasets`. Here the folders
    around the file come first, and a `path` from another machine is cut short until it fits.
    """
    home, path = file.parent, str(settings.values.get("path") or "")
    roots = [home, home.parent]
    if path:
        starts = [home, home / "datasets", home.parent, home.parent / "datasets", Path.cwd()]
        exact = (_descend(start, _parts(path)) for start in starts)
        roots = [*filter(None, [*exact, _follow(home, path)]), *roots]
    _, entry = next(settings.entries(), (None, None))
    for root in roots:
        if _follow(root, entry) if entry else any(visible_images(root)):
            return root
    return roots[0]


def _images_of(key: str, entry: str, whole: Folder, settings: Settings) -> list[Path]:
    """Return the images of a folder or a list."""
    path, images = _follow(whole.root, entry), []
    if path and path.is_dir():
        images = list(visible_images(path))
    elif path:
        for name in listed_names(path):
            exact = Path(os.path.normpath(path.parent / name))
            images.append(exact if exact.is_file() else whole.need_image(name, path))
    if images:
        return images
    # Training needs neither a test split nor darknet's `valid`, so exports often lack them.
    if key == "train" or (key != "test" and not settings.is_darknet):
        raise ValueError(
            f"{settings.file} has `{key}: {entry}`, and from {whole.root} that leads to no "
            "images. Mend the path, or remove the line."
        )
    whole.notes.add(f"Splits in {settings.file} that have no images", [f"{key}: {entry}"])
    return []


def _labels_folder(images: Path) -> Path:
    """Ultralytics' rule: the last `images` in the path becomes `labels`."""
    for folder in (images, *images.parents):
        if folder.name == "images":
            return folder.with_name("labels") / images.relative_to(folder)
    return images


def _follow(start: Path, path: str) -> Path | None:
    """Return where a path leads, or else the longest end of it that leads anywhere."""
    parts = _parts(path)
    # Of val/images, "images" alone would be another split's.
    shortest = 2 if len(parts) > 1 and parts[-1] == "images" and plain_split(parts[-2]) else 1
    ends = (parts[cut:] for cut in range(max(len(parts) - shortest, 0) + 1))
    return next(filter(None, (_descend(start, end) for end in ends)), None)


def _parts(path: str) -> tuple[str, ...]:
    return Path(os.path.expanduser(PureWindowsPath(path).as_posix())).parts  # noqa: PTH111


def _descend(folder: Path, parts: tuple[str, ...]) -> Path | None:
    """Letter case does not count, as on the Windows machines that write many of these paths."""
    for part in parts:
        if os.path.exists(folder / part):  # noqa: PTH110, which is False if it is not allowed
            folder = folder / part
            continue
        names = folder.glob("*") if os.access(folder, os.R_OK) else ()
        if not (alike := [x for x in names if x.name.casefold() == part.casefold()]):
            return None
        folder = alike[0]
    return Path(os.path.normpath(folder))

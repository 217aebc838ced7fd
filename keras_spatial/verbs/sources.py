"""From what a user names to a model, a recipe and data."""

import contextlib
import importlib
import sys
from pathlib import Path
from typing import TypeAlias

from keras_spatial import zoo
from keras_spatial.datasets.tfds.unpacking import TFDSSet
from keras_spatial.files import PathLike
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.blueprint import Blueprint
from keras_spatial.recipes import Recipe
from keras_spatial.training.progress import console

ModelLike: TypeAlias = PathLike | SpatialModel


def recipe(name: str) -> Recipe:
    """Return a shipped model's recipe, to train a network of your own on the same batches.

    Args:
        name: One of `zoo.list_models()`. Only the package's own code runs, never a user's file.

    Returns:
        Its `settings`, and its functions, of which `stages` yields what `training.fit` takes.

    >>> recipe("coordconv_renderer").settings.steps
    3000
    """
    if name not in zoo.list_models():
        raise ValueError(f"Only these have recipes: {zoo.list_models()}. Received: {name!r}")
    return importlib.import_module(f"keras_spatial_zoo.{name}.recipe").RECIPE


def as_model(model: ModelLike) -> SpatialModel:
    if isinstance(model, SpatialModel):
        return model
    if not isinstance(model, str | Path):
        raise TypeError(
            "`model` must be a name, a folder, or a model from `zoo.load` or "
            f"`keras_spatial.models`. Received: {type(model).__name__}"
        )
    return zoo.load(model)


def shipped_relative(blueprint: Blueprint, data: Path | None = None) -> zoo.Record | None:
    """Return the shipped model whose recipe serves, or None if `data` is the user's own.

    That is the one that a model derives from, or else one of the same builder.
    """
    records = [x for x in map(zoo.info, zoo.list_models()) if x.builder == blueprint.builder]
    record = next((x for x in records if x.name == blueprint.origin), records and records[0])
    if not record and data is None:
        raise ValueError(f"No recipe has data for a `{blueprint.builder}`. Give `data`.")
    if record and (data is None or data.suffix.lower() == recipe(record.name).copy_suffix):
        return record
    return None


def find_data(data: PathLike | None, split: str | None) -> Path | None:
    """Return data as a path. `split` is for a `tfds:NAME` with no `@SPLIT` after it."""
    if not is_tfds(data):
        return None if data is None else Path(data).expanduser()
    name, _, named_split = str(data).removeprefix("tfds:").partition("@")
    with contextlib.redirect_stdout(sys.stderr):  # where TFDS reports its download
        found = TFDSSet(name)
    split = named_split or split or found.split_to_score()
    with console.status("Unpacking"):
        console.print(f"Reading the split '{split}' of {found.info.full_name}.")
        return found.unpacked(split)


def is_tfds(data: PathLike | None) -> bool:
    return isinstance(data, str) and data.startswith("tfds:")

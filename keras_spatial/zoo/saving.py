"""Writing a model as a folder that `load` opens."""

import json
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from keras_spatial.files import PathLike, claimed, staged_folder
from keras_spatial.models.base import SpatialModel
from keras_spatial.zoo.allowed import check_arguments
from keras_spatial.zoo.card import card
from keras_spatial_zoo.record import (
    CARD_FILE,
    FORMAT_VERSION,
    RECORD_FILE,
    WEIGHTS_FILE,
    DataCredit,
    Record,
    checksum,
    read_record,
)

_BYTES_PER_WEIGHT = 20_000  # more than HDF5 takes for its names and groups


def save(
    model: SpatialModel,
    folder: PathLike,
    *,
    labels: Sequence[str] | None = None,
    task: str = "Not stated",
    metrics: Mapping[str, float] | None = None,
    data: DataCredit | None = None,
) -> Record:
    """Write the model's weights, record and card.

    An earlier save in `folder` is replaced; other files there are left alone. The optimizer's
    state is not kept: `model.save` keeps it.

    Args:
        model: A model from `load`, or from a builder in `keras_spatial.models`.
        folder: Where to write.
        labels: Names for the classes, in place of `model.labels`.
        task: What the model does, in a line.
        metrics: Its scores. Those of the model it started from are not carried over.
        data: A `DataCredit` for what it was trained on.

    Returns:
        The record, as `info(folder)` gives it.

    >>> from keras_spatial.models import coordconv_renderer
    >>> save(coordconv_renderer(), "renderer", task="Draws squares").parameters
    369
    """
    if not isinstance(model, SpatialModel):
        raise TypeError(
            "`zoo.save` takes a model from `zoo.load` or `keras_spatial.models`. Save any other "
            f"with `model.save('name.keras')`. Received: {type(model).__name__}"
        )
    with claimed(folder) as target:
        scores, credit = dict(metrics or {}), data or DataCredit()
        return write(model, target, labels, task=task, metrics=scores, data=credit)


def write(
    model: SpatialModel, folder: Path, labels: Sequence[str] | None = None, **fields: Any
) -> Record:
    """Do what `save` does, in a folder that is claimed. `fields` are the record's."""
    for weight in model.weights:
        if not np.isfinite(weight.numpy()).all():
            raise ValueError(
                f"The weights '{weight.path}' are NaN or infinite, so nothing was saved. Train "
                "again from an earlier save, at a lower learning rate."
            )
    check_arguments(model.blueprint.to_json()["arguments"])
    # A twin has no optimizer to store, and proves that the record will build this model again.
    try:
        twin = model.rebuilt()
    except ValueError as error:
        raise ValueError(
            f"This model's layers are no longer those that `{model.blueprint.builder}` makes, as "
            "after `models.convert`, so no record describes it. Save it with "
            "`model.save('name.keras')`."
        ) from error
    if labels is not None:
        twin.blueprint = twin.blueprint.changed(labels, len(model.labels))
    # The record goes first. By its checksum `load` finds the weights, if they never follow.
    with staged_folder(folder, _earlier_save(folder), first=RECORD_FILE) as staged:
        # HDF5 crashes on a full disk, so find out before it does.
        size = sum(weight.numpy().nbytes + _BYTES_PER_WEIGHT for weight in twin.weights)
        (staged / WEIGHTS_FILE).write_bytes(bytes(size))
        left_out = [twin.backbone] if fields.get("downloads_backbone") else None
        keras.saving.save_weights(twin, staged / WEIGHTS_FILE, objects_to_skip=left_out)
        described = {**twin.blueprint.to_json(), "labels": twin.labels}
        fields["data"] = fields["data"].inheriting(described.pop("terms"))
        record = Record(
            format_version=FORMAT_VERSION,
            name=folder.name,
            **described,
            parameters=twin.count_params(),
            **fields,
            sha256=checksum(staged / WEIGHTS_FILE),
        )
        text = json.dumps(record.model_dump(), indent=2, ensure_ascii=False)
        (staged / RECORD_FILE).write_text(text + "\n", encoding="utf-8")
        (staged / CARD_FILE).write_text(card(record), encoding="utf-8")
    return record


def _earlier_save(folder: Path) -> list[Path]:
    """Return its files. A card that someone has edited is renamed, and so kept."""
    try:
        record = read_record(folder)
    except (FileNotFoundError, ValueError):
        return []
    text = folder / CARD_FILE
    if text.is_file() and text.read_text("utf-8", "replace") != card(record):
        kept = text.rename(text.with_suffix(f".{checksum(text)[:8]}.md"))
        warnings.warn(f"The earlier save's card differs, and is kept as {kept}.", stacklevel=4)
    return [folder / name for name in (RECORD_FILE, WEIGHTS_FILE, CARD_FILE)]

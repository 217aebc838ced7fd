"""From a record and a weights file to a model that is ready for `predict` and `fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from keras_spatial.common import check_image_size
from keras_spatial.files import PathLike, unfinished
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.blueprint import Blueprint, takes_labels
from keras_spatial.zoo.allowed import check_arguments
from keras_spatial_zoo.catalogue import info, locate
from keras_spatial_zoo.record import RECORD_FILE, WEIGHTS_FILE, Record, checksum, read_record


def load(name: PathLike, pretrained: bool = True, **builder_overrides: Any) -> SpatialModel:
    """Return a model, built, with its weights, and compiled for fine-tuning.

    Args:
        name: One of `list_models()`, a folder that `save` wrote, or `hf://user/repo`.
        pretrained: If False, the same architecture, untrained.
        **builder_overrides: Arguments for the model's builder. With other `labels`, a class that
            the model knows keeps its weights; `num_classes` gives a new head. Any other change
            that does not fit the weights is an error.

    Returns:
        A Keras model, with its `labels`.

    >>> load("rn_sortofclevr", labels=["no", "yes", "maybe"]).labels
    ['no', 'yes', 'maybe']
    """
    folder = locate(name)
    record = read_record(folder)
    stored = blueprint_of(record)
    blueprint = stored.changed(**builder_overrides)
    if not pretrained:
        model = replace(blueprint, terms=()).build()
    elif blueprint == stored:
        model = _load_stored(folder, record)
    else:
        if any(isinstance(value, keras.Layer) for value in builder_overrides.values()):
            raise ValueError(
                f"The weights of '{name}' belong to its own backbone. To use another, "
                "pass `pretrained=False`."
            )
        if blueprint.arguments.get("vocabulary") != record.arguments.get("vocabulary"):
            raise ValueError(
                f"The weights of '{name}' belong to its own words. To add a reader's, "
                "use `zoo.load(name).extended(data)`."
            )
        model = _load_stored(folder, record).rebuilt(blueprint)
    model.compile_default()
    return model


def blueprint_of(record: Record) -> Blueprint:
    check_arguments(record.arguments)
    labels = record.labels if takes_labels(record.builder) else []  # some derive theirs
    # Records from before this field tell by their task whether `train` read a user's files.
    fits = (
        record.task.startswith("Trained on ") if record.fits_images is None else record.fits_images
    )
    terms = tuple(record.data.all_terms())
    return Blueprint(record.builder, dict(record.arguments), labels, record.origin, terms, fits)


def check_like(model: SpatialModel, name: str) -> None:
    """Refuse a model that has not the classes and the sizes of a shipped model's data."""

    def sizes(arguments: dict[str, Any]) -> Any:
        return check_image_size(arguments["image_size"]) if "image_size" in arguments else None

    shipped = info(name)
    is_fixed = any(None not in x.shape[1:] for x in model.inputs)
    fits = not is_fixed or sizes(model.blueprint.arguments) == sizes(shipped.arguments)
    if not fits or model.labels[: len(shipped.labels)] != shipped.labels:
        raise ValueError(
            f"The data of {name} has its own classes and sizes, and this model has others. Use "
            "`predict`, or `train` and `evaluate` with `data`."
        )


def _checked_weights(folder: Path, record: Record) -> Path:
    for weights in (parent / WEIGHTS_FILE for parent in (folder, *unfinished(folder))):
        if weights.is_file() and checksum(weights) == record.sha256:
            return weights
    if not (weights := folder / WEIGHTS_FILE).is_file():
        raise FileNotFoundError(f"{weights} is missing. Copy the whole folder, or save it again.")
    raise ValueError(
        f"{weights} is damaged: its SHA-256 is not the one in {RECORD_FILE}. "
        "Copy, save or install it again."
    )


def _load_stored(folder: Path, record: Record) -> SpatialModel:
    weights = _checked_weights(folder, record)
    if record.downloads_backbone:  # outside the `try`, since its errors are not the record's
        model = blueprint_of(record).build()
        keras.saving.load_weights(model, weights, objects_to_skip=[model.backbone])
        return model
    try:
        model = blueprint_of(record).build(blank=True)
        model.load_weights(weights)
    except (TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{folder / RECORD_FILE} does not describe a model that fits its weights: {reason}"
        ) from error
    return model

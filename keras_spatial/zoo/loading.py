"""From a record and a weights file to a model that is ready for `predict` and `fit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import keras

from keras_spatial.files import PathLike, unfinished
from keras_spatial.internals import built_blank
from keras_spatial.models.base import SpatialModel
from keras_spatial.zoo.catalogue import locate
from keras_spatial.zoo.record import RECORD_FILE, WEIGHTS_FILE, Record, checksum, read_record


def load(name: PathLike, pretrained: bool = True, **builder_overrides: Any) -> SpatialModel:
    """Return a model, built, with its weights, and compiled for fine-tuning.

    Args:
        name: One of `list_models()`, a folder that `save` wrote, or `hf://user/repo`.
        pretrained: If False, the same architecture, untrained.
        **builder_overrides: Arguments for the model's builder. With other `labels`, a class that
            the model knows keeps its weights; `num_classes` gives a new head. Any other change
            that does not fit the weights is an error.
    """
    folder = locate(name)
    record = read_record(folder)
    classes = [builder_overrides.pop(name, None) for name in ("labels", "num_classes")]
    arguments = {**record.arguments, **builder_overrides}
    blueprint = replace(record.blueprint, arguments=arguments).named(*classes)
    if not pretrained:
        model = blueprint.build()
    elif blueprint == record.blueprint:
        model = _load_stored(folder, record)
    else:
        if any(isinstance(value, keras.Layer) for value in builder_overrides.values()):
            raise ValueError(
                f"The weights of '{name}' belong to its own backbone. To use another, "
                "pass `pretrained=False`."
            )
        if arguments.get("vocabulary") != record.arguments.get("vocabulary"):
            raise ValueError(
                f"The weights of '{name}' belong to its own words. To add a reader's, "
                "use `zoo.load(name).extended(data)`."
            )
        model = _load_stored(folder, record).rebuilt(blueprint)
    model.compile_default()
    return model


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
    try:
        # Another library's backbone may need real values while it builds.
        is_own = not any(isinstance(value, dict) for value in record.arguments.values())
        model = built_blank(record.blueprint.build) if is_own else record.blueprint.build()
        model.load_weights(weights)
    except (TypeError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise ValueError(
            f"{folder / RECORD_FILE} does not describe a model that fits its weights: {reason}"
        ) from error
    return model

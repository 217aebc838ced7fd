"""From a record and a weights file to a model that is ready for `predict` and `fit`."""

from dataclasses import replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

import keras

from keras_spatial.files import PathLike, unfinished
from keras_spatial.internals import built_blank
from keras_spatial.models.base import HEAD_PREFIX, SpatialModel, pop_labels
from keras_spatial.zoo.catalogue import locate
from keras_spatial.zoo.record import RECORD_FILE, WEIGHTS_FILE, Record, checksum, read_record


def load(name: PathLike, pretrained: bool = True, **builder_overrides: Any) -> SpatialModel:
    """Return a model, built, with its weights, and compiled for fine-tuning.

    Args:
        name: One of `list_models()`, a folder that `save` wrote, or `hf://user/repo`.
        pretrained: If False, the same architecture, untrained.
        **builder_overrides: Arguments for the model's builder. Other `labels`, or `num_classes`,
            give a new head. Any other change that does not fit the weights is an error.
    """
    folder = locate(name)
    record = read_record(folder)
    labels = pop_labels(builder_overrides) or record.blueprint.labels
    arguments = {**record.arguments, **builder_overrides}
    blueprint = replace(record.blueprint, arguments=arguments, labels=labels)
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
        model = blueprint.build()
        _copy_weights(_load_stored(folder, record), model)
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


def _copy_weights(source: SpatialModel, target: SpatialModel) -> None:
    """Copy every weight, apart from the heads' if the labels differ."""
    new_heads = source.labels != target.labels

    def kept(model: SpatialModel) -> list[keras.Variable]:
        layers = [x for x in model.layers if not (new_heads and x.name.startswith(HEAD_PREFIX))]
        return [weight for layer in layers for weight in layer.weights]

    def describe(weight: keras.Variable | None) -> str:
        return "nothing" if weight is None else f"{weight.path} {tuple(weight.shape)}"

    for stored, wanted in zip_longest(kept(source), kept(target)):
        if stored is None or wanted is None or tuple(stored.shape) != tuple(wanted.shape):
            raise ValueError(
                f"With these arguments the model has {describe(wanted)} where the stored weights "
                f"have {describe(stored)}. Only `labels` and `num_classes` may change the weights "
                "of a pretrained model; for anything else pass `pretrained=False`."
            )
        wanted.assign(stored)

"""Writing a model as a folder that `load` opens."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from keras_spatial.files import PathLike, staged_folder
from keras_spatial.models.base import Blueprint, SpatialModel, pop_labels
from keras_spatial.zoo.allowed import check_arguments
from keras_spatial.zoo.card import card
from keras_spatial.zoo.record import (
    CARD_FILE,
    FORMAT_VERSION,
    RECORD_FILE,
    WEIGHTS_FILE,
    DataCredit,
    Record,
    checksum,
)


def save(
    model: SpatialModel,
    folder: PathLike,
    *,
    labels: Sequence[str] | None = None,
    task: str = "Not stated",
    metrics: Mapping[str, float] | None = None,
    data: DataCredit | None = None,
) -> Record:
    """Write the model's weights, record and card, and return the record.

    An earlier save in `folder` is replaced; other files there are left alone. The optimizer's
    state is not kept: `model.save` keeps it.

    Args:
        model: A model from `load`, or from a builder in `keras_spatial.models`.
        folder: Where to write.
        labels: Names for the classes, in place of `model.labels`.
        task: What the model does, in a line.
        metrics: Its scores. Those of the model it started from are not carried over.
        data: A `DataCredit` for what it was trained on.
    """
    if not isinstance(model, SpatialModel):
        raise TypeError(
            "`zoo.save` takes a model from `zoo.load` or `keras_spatial.models`. Save any other "
            f"with `model.save('name.keras')`. Received: {type(model).__name__}"
        )
    blueprint = Blueprint(**model.blueprint.to_json())
    check_arguments(blueprint.arguments)
    if labels is not None:
        names = pop_labels({"labels": labels, "num_classes": len(model.labels)})
        blueprint = replace(blueprint, labels=names or [])

    # A twin has no optimizer to store, and proves that the record will build this model again.
    twin = rebuilt(model, blueprint)
    with staged_folder(folder, marker=RECORD_FILE) as staged:
        twin.save_weights(staged / WEIGHTS_FILE)
        record = Record(
            format_version=FORMAT_VERSION,
            name=Path(folder).resolve().name,
            task=task,
            **{**blueprint.to_json(), "labels": twin.labels},
            parameters=twin.count_params(),
            metrics=dict(metrics or {}),
            data=data or DataCredit(),
            sha256=checksum(staged / WEIGHTS_FILE),
        )
        text = json.dumps(record.model_dump(), indent=2, ensure_ascii=False)
        (staged / RECORD_FILE).write_text(text + "\n", encoding="utf-8")
        (staged / CARD_FILE).write_text(card(record), encoding="utf-8")
    return record


def rebuilt(model: SpatialModel, blueprint: Blueprint | None = None) -> SpatialModel:
    """Return a new model from a blueprint, by default the model's own, with the model's weights."""
    blueprint = blueprint or Blueprint(**model.blueprint.to_json())
    twin = blueprint.build()
    if [tuple(w.shape) for w in twin.weights] != [tuple(w.shape) for w in model.weights]:
        raise ValueError(
            f"This model's layers are no longer those that `{blueprint.builder}` makes, as after "
            "`models.convert`, so no record describes it. Save it with `model.save('name.keras')`."
        )
    twin.set_weights(model.get_weights())
    return twin

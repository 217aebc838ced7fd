"""What a record may name. It may come from a stranger, and Keras would call what it names."""

import sys
from collections.abc import Iterator
from typing import Any

import keras

from keras_spatial.extras import import_extra

# How Keras writes the values that JSON lacks.
_VALUES = {"__keras_tensor__", "__tensor__", "__numpy__", "__tuple__", "__slice__", "__ellipsis__"}
_KINDS = (
    keras.Operation,  # layers and models too
    keras.DTypePolicy,
    keras.Initializer,
    keras.Regularizer,
    keras.constraints.Constraint,
    # A backbone may have been compiled.
    keras.Loss,
    keras.Metric,
    keras.optimizers.schedules.LearningRateSchedule,
    keras.Optimizer,
)
# These run code, or open a file, that their config gives.
_REFUSED = {
    *("Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"),
    *("IndexLookup", "StringLookup", "IntegerLookup", "TextVectorization"),
}
_LIBRARIES = ("keras_cv", "keras_hub")


def check_arguments(arguments: dict[str, Any]) -> None:
    """Refuse a builder's arguments if a backbone's config among them names anything unknown."""
    for entry in _objects(arguments):
        if not _is_allowed(entry):
            name = entry.get("config") if entry["class_name"] == "function" else entry["class_name"]
            raise ValueError(
                "A record may name only Keras's own layers that run no code from a file, and "
                "classes that are registered with `keras.saving.register_keras_serializable` and "
                f"imported. Received: {entry.get('module')}.{name}"
            )


def _objects(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        if "class_name" in value:
            yield value
        value = list(value.values())
    if isinstance(value, list | tuple):
        for item in value:
            yield from _objects(item)


def _is_allowed(entry: dict[str, Any]) -> bool:
    name, module = str(entry["class_name"]), str(entry.get("module"))
    if name in _VALUES:
        return True
    if name.startswith("__"):  # such as a lambda
        return False
    if (library := module.partition(".")[0]) in _LIBRARIES:
        import_extra(library)  # which registers its classes
    registered = entry.get("config") if name == "function" else entry.get("registered_name")
    if str(registered) in keras.saving.get_custom_objects():
        return True
    found = getattr(sys.modules.get(module), name, None) if library == "keras" else None
    return isinstance(found, type) and issubclass(found, _KINDS) and found.__name__ not in _REFUSED

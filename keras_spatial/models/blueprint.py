"""Builders, and the record of a builder's call from which a model is made again."""

import copy
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

import keras
import numpy as np

from keras_spatial.backbones.pretrained import weights_wanted
from keras_spatial.common import check_choice, check_count
from keras_spatial.datasets.class_names import normalised
from keras_spatial.internals import all_layers, built_blank
from keras_spatial.models.borrowed import check_takes_pixels
from keras_spatial.tasks.task import Task

BUILDERS: dict[str, tuple[Callable[..., Any], Task]] = {}
_Arguments = ParamSpec("_Arguments")
_Model = TypeVar("_Model", bound=keras.Model)


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a model again, apart from its weights.

    Attributes:
        builder: The name of a function in `keras_spatial.models`.
        arguments: Its keyword arguments, less the labels. A Keras model among them may be given
            by its config. `num_classes` is among them while the classes have no names.
        labels: The names of the classes, in the order of the outputs. Empty if there are none.
        origin: The shipped model that this one derives from, if any.
        fits_images: Whether it was trained on image files, scaled to its `image_size`.
        terms: Those of the data behind the weights that this model began with.
    """

    builder: str
    arguments: dict[str, Any]
    labels: list[str]
    origin: str | None = None
    terms: Sequence[str] = ()
    fits_images: bool = False

    def __post_init__(self) -> None:
        check_choice("builder", self.builder, BUILDERS)
        if self.builder == "faster_rcnn":  # files from before this argument all have the steps
            self.arguments.setdefault("brightness_steps", self.arguments.get("backbone") is None)

    @classmethod
    def placeholder(cls, name: str) -> "Blueprint":
        """Return a builder's defaults, with stand-ins for what only data can tell."""
        function, task = BUILDERS[name]
        defaults = {key: x.default for key, x in inspect.signature(function).parameters.items()}
        classes = {"num_classes": 2} if takes_labels(name) else {}
        return _of_call(name, {**defaults, **task.placeholders, **classes})

    @property
    def task(self) -> Task:
        return BUILDERS[self.builder][1]

    @property
    def is_named(self) -> bool:
        return "num_classes" not in self.arguments

    def changed(
        self, labels: Any = None, num_classes: int | None = None, **changes: Any
    ) -> "Blueprint":
        """Return it with other arguments. Classes that are only counted are called "0", "1", …"""
        arguments = {**self.arguments, **changes}
        if labels is not None:
            arguments.pop("num_classes", None)
            labels = _check_labels(labels, num_classes)
        elif num_classes is not None:
            arguments["num_classes"] = check_count("num_classes", num_classes)
            labels = [*map(str, range(num_classes))]
        return replace(self, arguments=arguments, labels=labels or self.labels)

    def build(self, blank: bool = False, download: bool = True) -> Any:
        """Return a new model, not compiled.

        Args:
            blank: Every weight is about to be overwritten.
            download: If False, those of a named backbone are.
        """
        function = BUILDERS[self.builder][0]
        accepted = inspect.signature(function).parameters
        if self.labels and "labels" not in accepted:
            raise ValueError(f"`{self.builder}` has no head to take `labels` or `num_classes`.")
        if unknown := [name for name in self.arguments if name not in accepted]:
            raise ValueError(
                f"`{self.builder}` takes the arguments {list(accepted)}. Received: {unknown}"
            )
        check_takes_pixels(self.arguments.get("backbone"))  # a stored one is a config, and opens
        # Outside `built_blank`: another library's backbone may need real values while it builds.
        arguments = {name: from_json(value) for name, value in self.arguments.items()}
        if "labels" in accepted:
            arguments["labels"] = self.labels
        make = functools.partial(function, **arguments)
        with weights_wanted(not blank and download):
            model = built_blank(make) if blank else make()
        backbone = arguments.get("backbone")
        borrowed = getattr(
            model.backbone if isinstance(backbone, str) else backbone, "data_terms", ()
        )
        model.set_blueprint(replace(self, terms=tuple(dict.fromkeys([*self.terms, *borrowed]))))
        return model

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON values, from which `Blueprint(**fields)` makes it again."""
        arguments = {name: _json_value(value) for name, value in self.arguments.items()}
        return {**vars(self), "arguments": arguments}

    def unshared(self) -> "Blueprint":
        """Return one that builds a backbone of its own."""
        return Blueprint(**self.to_json())


def builder(task: Task) -> Callable[[Callable[_Arguments, _Model]], Callable[_Arguments, _Model]]:
    """Register a function that makes a model for `task`, so that records and `train` can name it.

    The model comes back compiled, with its blueprint. A builder of classifiers takes `labels` and
    `num_classes`: callers give either, and the function always receives `labels`.
    """

    def register(function: Callable[_Arguments, _Model]) -> Callable[_Arguments, _Model]:
        BUILDERS[function.__name__] = function, task

        @functools.wraps(function)
        def build(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
            call = inspect.signature(function).bind(*args, **kwargs)
            call.apply_defaults()
            model = _of_call(function.__name__, call.arguments).build()
            model.compile_default()
            return model

        return build

    return register


def takes_labels(name: str) -> bool:
    """Whether the builder of this name makes a head for any list of labels."""
    return name in BUILDERS and "labels" in inspect.signature(BUILDERS[name][0]).parameters


def from_json(value: Any) -> Any:
    """Return the Keras model that a dictionary describes, or any other value as it is."""
    if not isinstance(value, dict):
        return value
    model = keras.saving.deserialize_keras_object(
        copy.deepcopy(value)
    )  # which empties its argument
    if (policy := keras.config.dtype_policy()).name != "float32":  # a config holds its own
        for layer in all_layers(model):
            if hasattr(layer, "kernel"):
                layer.dtype_policy = policy
    return model


def _of_call(name: str, arguments: dict[str, Any]) -> Blueprint:
    classes = {key: arguments.pop(key, None) for key in ("labels", "num_classes")}
    blueprint = Blueprint(name, dict(arguments), []).changed(**classes)
    if takes_labels(name) and not blueprint.labels:
        raise ValueError(f"`{name}` needs `labels` or `num_classes`.")
    return blueprint


def _check_labels(labels: Any, count: int | None) -> list[str]:
    if isinstance(labels, str | set) or not isinstance(labels, Iterable):
        raise ValueError(f"`labels` must be a list of names, in order. Received: labels={labels!r}")
    names = [str(label) for label in labels]
    if repeated := [name for name, times in Counter(map(normalised, names)).items() if times > 1]:
        raise ValueError(f"`labels` must all differ. Received more than once: {repeated}")
    if not names:
        raise ValueError("`labels` must have at least one name. Received: an empty list")
    if count not in (None, len(names)):
        raise ValueError(f"Expected {count} labels, one per class. Received: {len(names)} labels")
    return names


def _json_value(value: Any) -> Any:
    if isinstance(value, keras.Layer):
        return keras.saving.serialize_keras_object(value)
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value

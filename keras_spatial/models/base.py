"""What every model shares: labels, a default way to train, and the builder call that made it."""

import copy
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, TypeVar

import keras
import numpy as np

from keras_spatial.common import Tensor, check_choice, check_count
from keras_spatial.models.borrowed import check_takes_pixels
from keras_spatial.models.input_checks import check_indices, check_inputs
from keras_spatial.training.devices import devices_of
from keras_spatial.training.model import PortableModel
from keras_spatial.training.predicting import needs_no_pipeline, predict_arrays
from keras_spatial.training.sharding import predict_evenly, sharded

HEAD_PREFIX = "head"
"""Layers whose names start with this depend on the labels, and start afresh when those change."""

_BUILDERS: dict[str, Callable[..., "SpatialModel"]] = {}
_Arguments = ParamSpec("_Arguments")
_Model = TypeVar("_Model", bound="SpatialModel")


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a model again, apart from its weights.

    Attributes:
        builder: The name of a function in `keras_spatial.models`.
        arguments: Its keyword arguments, less the labels. A Keras model among them may be given
            by its config.
        labels: The names of the classes, in the order of the outputs. Empty if there are none.
        origin: The catalogue model that this one derives from, if any.
    """

    builder: str
    arguments: dict[str, Any]
    labels: list[str]
    origin: str | None = None

    def __post_init__(self) -> None:
        if self.builder == "faster_rcnn":  # files from before this argument all have the steps
            self.arguments.setdefault("brightness_steps", self.arguments.get("backbone") is None)

    def build(self) -> "SpatialModel":
        """Return a new model, untrained and not compiled."""
        function = _BUILDERS[check_choice("builder", self.builder, _BUILDERS)]
        check_takes_pixels(self.arguments.get("backbone"))  # a stored one is a config, and opens
        arguments = {name: from_json(value) for name, value in self.arguments.items()}
        accepted = inspect.signature(function).parameters
        if "labels" in accepted:
            arguments["labels"] = self.labels
        if unknown := [name for name in arguments if name not in accepted]:
            raise ValueError(
                f"`{self.builder}` takes the arguments {list(accepted)}. Received: {unknown}"
            )
        model = function(**arguments)
        if self.labels and "labels" not in accepted:
            raise ValueError(f"`{self.builder}` has no head to take `labels` or `num_classes`.")
        model.blueprint = self
        return model

    def to_json(self) -> dict[str, Any]:
        """Return the fields as JSON values, from which `Blueprint(**fields)` makes it again."""
        arguments = {name: _json_value(value) for name, value in self.arguments.items()}
        return {**vars(self), "arguments": arguments}


class SpatialModel(PortableModel):
    """A Functional model that keeps its `blueprint`, in `.keras` files too."""

    blueprint: Blueprint

    # Keras stores the graph only of subclasses that have exactly this signature.
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        stored = kwargs.pop("blueprint", None)
        super().__init__(inputs, outputs, name=name, **kwargs)
        if stored:
            self.blueprint = Blueprint(**stored)

    @property
    def labels(self) -> list[str]:
        """The names of the classes, in the order of the outputs."""
        return list(self.blueprint.labels)

    def compile_default(self, learning_rate: Any = ...) -> None:
        """Compile with the model's own loss, metrics and optimizer. The default rate fine-tunes."""
        raise NotImplementedError

    def check_targets(self, x: Any, y: Any) -> None:
        """Refuse targets that the loss would misread."""
        if self.loss == "sparse_categorical_crossentropy":
            check_indices(y, self.labels)

    def track(self, *names: str) -> None:
        """Name the values that `tracked_loss` reports beside the loss."""
        self.trackers = [keras.metrics.Mean(name=name) for name in names]

    def tracked_loss(
        self, per_sample: Tensor, tracked: Sequence[Tensor], sample_weight: Tensor | None
    ) -> Tensor:
        """Finish a `compute_loss`. Reduces through a Keras loss, which scales across devices."""
        for tracker, value in zip(self.trackers, tracked, strict=True):
            tracker.update_state(keras.ops.stop_gradient(value))
        mean = _BatchMean(name="batch_mean", dtype="float32")
        penalties = [keras.ops.reshape(keras.ops.sum(x), (1,)) for x in self.losses]
        return mean(per_sample, per_sample, sample_weight) + sum(mean(x, x) for x in penalties)

    def _has_only_numbers_for(self, names: list[str]) -> bool:
        """Whether the labels are those that `num_classes` gives, one for each of `names`."""
        return self.labels == [*map(str, range(len(names)))] and {*names} != {*self.labels}

    def _with_own_labels(self, x: Any) -> Any:
        """Classes go by name, so a reader's indices are changed to the model's."""
        if not (self.labels and _is_reader(x)) or self._has_only_numbers_for(x.labels):
            return x
        return x if x.labels == self.labels else x.relabelled(self.labels)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        check_inputs(x)
        self.check_targets(x, y)
        if _is_reader(x) and self._has_only_numbers_for(x.labels):
            self.blueprint = replace(self.blueprint, labels=list(x.labels))
        if "validation_data" in kwargs:
            validation = self._with_own_labels(kwargs["validation_data"])
            kwargs["validation_data"] = sharded(validation, self)
        own = self._with_own_labels(x)
        if (x := sharded(own, self)) is not own:
            kwargs["shuffle"] = False  # the reader does that
        return super().fit(x, y, *args, **kwargs)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        check_inputs(x)
        self.check_targets(x, y)
        return super().evaluate(sharded(self._with_own_labels(x), self), y, *args, **kwargs)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        check_inputs(x)
        if devices_of(self).count == 1 and needs_no_pipeline(x):
            return predict_arrays(self, x, *args, **kwargs)
        predict = super().predict
        return predict_evenly(lambda even: predict(even, *args, **kwargs), x, self)

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "blueprint": self.blueprint.to_json()}


class _BatchMean(keras.losses.Loss):
    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return y_pred


def _is_reader(x: Any) -> bool:
    return hasattr(x, "relabelled") and bool(x.labels)


def classifier_head(features: Tensor, labels: Sequence[str] | None) -> Tensor:
    """Return the probabilities of `labels`."""
    if labels is None or len(labels) < 2:
        raise ValueError(
            f"A classifier needs at least two classes. Received: num_classes=1, labels={labels}"
        )
    logits = keras.layers.Dense(len(labels), name=HEAD_PREFIX)(features)
    return keras.layers.Activation("softmax", dtype="float32", name="probabilities")(logits)


def builder(function: Callable[_Arguments, _Model]) -> Callable[_Arguments, _Model]:
    """Register a function that makes a model, so that zoo records can name it.

    The model comes back compiled, with its blueprint. A builder of classifiers takes `labels` and
    `num_classes`: callers give either, and the function always receives `labels`.
    """
    _BUILDERS[function.__name__] = function

    @functools.wraps(function)
    def build(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Any:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        arguments = dict(call.arguments)
        labels = pop_labels(arguments) if "labels" in arguments else []
        if labels is None:
            raise ValueError(f"`{function.__name__}` needs `labels` or `num_classes`.")
        model = Blueprint(function.__name__, arguments, labels).build()
        model.compile_default()
        return model

    return build


def takes_labels(name: str) -> bool:
    """Whether the builder of this name makes a head for any list of labels."""
    return name in _BUILDERS and "labels" in inspect.signature(_BUILDERS[name]).parameters


def pop_labels(arguments: dict[str, Any]) -> list[str] | None:
    """Remove `labels` and `num_classes` from `arguments`, and return the labels they stand for."""
    labels, count = arguments.pop("labels", None), arguments.pop("num_classes", None)
    if labels is None:
        return None if count is None else [*map(str, range(check_count("num_classes", count)))]
    if isinstance(labels, str | set) or not isinstance(labels, Iterable):
        raise ValueError(f"`labels` must be a list of names, in order. Received: labels={labels!r}")
    names = [str(label) for label in labels]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise ValueError(f"`labels` must all differ. Received more than once: {repeated}")
    if not names:
        raise ValueError("`labels` must have at least one name. Received: an empty list")
    if count not in (None, len(names)):
        raise ValueError(f"Expected {count} labels, one per class. Received: {len(names)} labels")
    return names


def from_json(value: Any) -> Any:
    """Return the Keras model that a dictionary describes, or any other value as it is."""
    if not isinstance(value, dict):
        return value
    return keras.saving.deserialize_keras_object(copy.deepcopy(value))  # Keras empties its argument


def _json_value(value: Any) -> Any:
    if isinstance(value, keras.Layer):
        return keras.saving.serialize_keras_object(value)
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value

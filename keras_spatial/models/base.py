"""What every model shares: labels, a default way to train, and the builder call that made it."""

import copy
import functools
import inspect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ParamSpec, Self, TypeVar

import keras
import numpy as np

from keras_spatial.common import Tensor, check_choice, check_count
from keras_spatial.datasets.class_names import matches, normalised
from keras_spatial.datasets.reader import Reader
from keras_spatial.models.borrowed import check_takes_pixels
from keras_spatial.models.input_checks import check_indices, checked
from keras_spatial.models.transfer import HEAD_PREFIX, carry_weights
from keras_spatial.ops.pixels import as_floats
from keras_spatial.training.devices import devices_of, own_rows
from keras_spatial.training.model import PortableModel
from keras_spatial.training.predicting import needs_no_pipeline, predict_arrays, predict_batches
from keras_spatial.training.sharding import predict_evenly, sharded

_BUILDERS: dict[str, Callable[..., "SpatialModel"]] = {}
_Arguments = ParamSpec("_Arguments")
_Model = TypeVar("_Model", bound="SpatialModel")


@dataclass(frozen=True)
class Blueprint:
    """All that it takes to build a model again, apart from its weights.

    Attributes:
        builder: The name of a function in `keras_spatial.models`.
        arguments: Its keyword arguments, less the labels. A Keras model among them may be given
            by its config. `num_classes` is among them while the classes have no names.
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

    @property
    def is_named(self) -> bool:
        return "num_classes" not in self.arguments

    def named(self, labels: Any = None, num_classes: int | None = None) -> "Blueprint":
        """Return it with these classes. Given only their number, it calls them "0", "1", …"""
        arguments = {name: x for name, x in self.arguments.items() if name != "num_classes"}
        if labels is not None:
            return replace(self, arguments=arguments, labels=_check_labels(labels, num_classes))
        if num_classes is None:
            return self
        numbers = [*map(str, range(check_count("num_classes", num_classes)))]
        return replace(self, arguments={**arguments, "num_classes": len(numbers)}, labels=numbers)

    def build(self) -> "SpatialModel":
        """Return a new model, untrained and not compiled."""
        function = _BUILDERS[check_choice("builder", self.builder, _BUILDERS)]
        check_takes_pixels(self.arguments.get("backbone"))  # a stored one is a config, and opens
        arguments = {name: from_json(value) for name, value in self.arguments.items()}
        accepted = inspect.signature(function).parameters
        if "labels" in accepted:
            arguments["labels"] = self.labels
        elif self.labels:
            raise ValueError(f"`{self.builder}` has no head to take `labels` or `num_classes`.")
        if unknown := [name for name in arguments if name not in accepted]:
            raise ValueError(
                f"`{self.builder}` takes the arguments {list(accepted)}. Received: {unknown}"
            )
        model = function(**arguments)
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

    def rebuilt(self, blueprint: Blueprint | None = None) -> Self:
        """Return a new model, not compiled, with this one's weights. Classes keep theirs by name.

        Args:
            blueprint: Defaults to the model's own.
        """
        twin: Any = Blueprint(**(blueprint or self.blueprint).to_json()).build()
        is_comparable = twin.blueprint.is_named or twin.labels == self.labels
        known = matches(self.labels, twin.labels) if is_comparable else {}
        carry_weights(self, twin, [known.get(name, -1) for name in twin.blueprint.labels])
        return twin

    def check_inputs(self, x: Any) -> None:
        """Refuse arrays that this kind of model would misread."""

    def check_targets(self, x: Any, y: Any) -> None:
        """Refuse targets that the loss would misread."""
        name = getattr(self.loss, "name", getattr(self.loss, "__name__", self.loss))
        if name == "sparse_categorical_crossentropy":
            is_asked = isinstance(x, dict) and "question" in x
            shape = x["question"].shape[:-1] if is_asked else keras.tree.flatten(x)[0].shape[:1]
            check_indices(y, shape, len(self.labels))

    def adapt_to(self, x: Any) -> None:
        """Take note of a batch of training inputs."""

    def in_own_terms(self, x: Any, with_targets: bool = True) -> Any:
        """Classes go by name, so a reader's indices are changed to the model's."""
        if with_targets and isinstance(x, Reader) and x.labels and self.labels:
            return x if self._takes_names_of(x) else x.relabelled(self.labels)
        return x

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

    def call(self, inputs: Any, training: bool | None = None, mask: Any = None) -> Any:
        return super().call(
            keras.tree.map_structure(as_floats, inputs), training=training, mask=mask
        )

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        options = _by_name(keras.Model.fit, args, kwargs)
        with self._undone_on_failure() as keep:
            if self._takes_names_of(x):
                self.blueprint = self.blueprint.named(x.labels)
            own = self._checked(x, y, options.get("steps_per_epoch"), self.adapt_to)
            if (x := self._for_keras(own)) is not own:
                options["shuffle"] = False  # the reader does that
            if (validation := options.get("validation_data")) is not None:
                inputs, targets, weights = keras.utils.unpack_x_y_sample_weight(validation)
                inputs = self._checked(inputs, targets, options.get("validation_steps"))
                options["validation_data"] = self._for_keras(inputs), targets, weights
            if not isinstance(callbacks := options.get("callbacks"), keras.callbacks.CallbackList):
                options["callbacks"] = [*keras.tree.flatten(callbacks or []), keep]
            return super().fit(x, y, **options)

    def evaluate(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        options = _by_name(keras.Model.evaluate, args, kwargs)
        if not isinstance(options.get("callbacks"), keras.callbacks.CallbackList):  # `fit` checked
            x = self._for_keras(self._checked(x, y, options.get("steps")))
        return super().evaluate(x, y, **options)

    def predict(self, x: Any, *args: Any, **kwargs: Any) -> Any:
        options, devices = _by_name(keras.Model.predict, args, kwargs), devices_of(self).count
        if isinstance(x, Reader):
            x = self.in_own_terms(x, with_targets=False)
            ordered = x.sorted_batches()[: options.pop("steps", None)]
            batches = [own_rows(rows, devices) for rows in ordered]
            outputs = predict_batches(self, x.inputs_of, batches, **options)
            return x.in_order(outputs, np.concatenate(batches))
        # The first batch shows a wrong range, and nothing is trained on the rest.
        x = checked(x, None, lambda inputs, _: self.check_inputs(inputs), steps=1)
        if devices == 1 and needs_no_pipeline(x):
            return predict_arrays(self, x, **options)
        predict = super().predict
        return predict_evenly(lambda even: predict(even, **options), x, self)

    def _takes_names_of(self, x: Any) -> bool:
        """Whether the classes have no names yet, and a reader has one for each."""
        return (
            isinstance(x, Reader)
            and not self.blueprint.is_named
            and len(x.labels) == len(self.labels)
            and set(x.labels) != set(self.labels)
        )

    def _checked(self, x: Any, y: Any, steps: int | None, *more: Callable[[Any], None]) -> Any:
        def check(inputs: Any, targets: Any) -> None:
            self.check_inputs(inputs)
            self.check_targets(inputs, targets)
            for use in more:
                use(inputs)

        return checked(self.in_own_terms(x), y, check, steps)

    def _for_keras(self, x: Any) -> Any:
        return sharded(x, self)

    @contextmanager
    def _undone_on_failure(self) -> Iterator[keras.callbacks.Callback]:
        """Yield a callback. Once it has seen a whole epoch, a failure keeps what was learned."""
        variables = [*self.weights, *getattr(getattr(self, "optimizer", None), "variables", ())]
        blueprint, values, epochs = self.blueprint, [np.array(x.numpy()) for x in variables], []
        try:
            yield keras.callbacks.LambdaCallback(on_epoch_end=lambda *end: epochs.append(end))
        except Exception:
            if not epochs:
                self.blueprint = blueprint
                for variable, value in zip(variables, values, strict=True):
                    variable.assign(value)
            raise

    def get_config(self) -> dict[str, Any]:
        return {**super().get_config(), "blueprint": self.blueprint.to_json()}


class _BatchMean(keras.losses.Loss):
    def call(self, y_true: Tensor, y_pred: Tensor) -> Tensor:
        return y_pred


def _by_name(method: Callable[..., Any], args: Any, kwargs: Any) -> dict[str, Any]:
    """Return a call's arguments after the data as keywords."""
    names = [
        name for name in inspect.signature(method).parameters if name not in ("self", "x", "y")
    ]
    return dict(zip(names, args, strict=False), **kwargs)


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
        classes = [arguments.pop(name, None) for name in ("labels", "num_classes")]
        blueprint = Blueprint(function.__name__, arguments, []).named(*classes)
        if takes_labels(function.__name__) and not blueprint.labels:
            raise ValueError(f"`{function.__name__}` needs `labels` or `num_classes`.")
        model = blueprint.build()
        model.compile_default()
        return model

    return build


def takes_labels(name: str) -> bool:
    """Whether the builder of this name makes a head for any list of labels."""
    return name in _BUILDERS and "labels" in inspect.signature(_BUILDERS[name]).parameters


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

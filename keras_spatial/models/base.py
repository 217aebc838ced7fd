"""What every model shares: its labels, and a `fit` and a `predict` that its task guards."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import keras
import numpy as np

from keras_spatial.common import HEAD_PREFIX, ImageSize, Tensor
from keras_spatial.datasets.array_batches import ArrayBatches
from keras_spatial.datasets.class_names import matches
from keras_spatial.datasets.reader import Reader
from keras_spatial.internals import all_layers
from keras_spatial.models.blueprint import Blueprint
from keras_spatial.models.transfer import carry_weights
from keras_spatial.ops.pixels import as_floats
from keras_spatial.tasks.checks import checked
from keras_spatial.tasks.task import Task
from keras_spatial.training.model import PortableModel
from keras_spatial.training.predicting import predict_in_order
from keras_spatial.training.sharding import sharded


class SpatialModel(PortableModel):
    """A Functional model that keeps its `blueprint`, in `.keras` files too."""

    blueprint: Blueprint

    # Keras stores the graph only of subclasses that have exactly this signature.
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        stored = kwargs.pop("blueprint", None)
        super().__init__(inputs, outputs, name=name, **kwargs)
        if stored:
            self.set_blueprint(Blueprint(**stored))

    def set_blueprint(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        if blueprint.terms and hasattr(self, "backbone"):  # which may go on to another builder
            self.backbone.data_terms = tuple(blueprint.terms)

    @property
    def labels(self) -> list[str]:
        """The names of the classes, in the order of the outputs."""
        return list(self.blueprint.labels)

    @property
    def task(self) -> Task:
        return self.blueprint.task if hasattr(self, "blueprint") else Task()

    @property
    def fits_images(self) -> bool:
        """Whether `predict` and exports bring images to `image_size`, or keep their own scale."""
        is_fixed = all(None not in x.shape[1:] for x in self.inputs)
        return bool(self.task.fitting) and (is_fixed or self.blueprint.fits_images)

    def compile_default(self, learning_rate: Any = ...) -> None:
        """Compile with the model's own loss, metrics and optimizer. The default rate fine-tunes."""
        raise NotImplementedError

    def rebuilt(self, blueprint: Blueprint | None = None) -> Self:
        """Return a new model, not compiled, with this one's weights. Classes keep theirs by name.

        Args:
            blueprint: Defaults to the model's own.
        """
        blueprint = (blueprint or self.blueprint).unshared()
        is_comparable = blueprint.is_named or blueprint.labels == self.labels
        known = matches(self.labels, blueprint.labels) if is_comparable else {}
        twin = blueprint.build(blank=len(known) == len(blueprint.labels), download=False)
        carry_weights(self, twin, [known.get(name, -1) for name in blueprint.labels])
        for layer, copy in zip(all_layers(self), all_layers(twin), strict=False):
            copy.trainable = layer.trainable
        return twin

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
        return super().call(keras.tree.map_structure(as_floats, inputs), training, mask)

    def fit(self, x: Any = None, y: Any = None, *args: Any, **kwargs: Any) -> Any:
        options = _by_name(keras.Model.fit, args, kwargs)
        with self._undone_on_failure() as keep:
            if self._takes_names_of(x):
                self.blueprint = self.blueprint.changed(labels=x.labels)
            self.blueprint = replace(self.blueprint, fits_images=hasattr(x, "files"))
            own = self._checked(x, y, options.get("steps_per_epoch"), training=True)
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

    def predict(
        self, x: Any, *args: Any, image_size: ImageSize | None = None, **kwargs: Any
    ) -> Any:
        """As in Keras, and an image model also takes a file, a folder or a list of them.

        Files are prepared as in training, at `image_size` or else the model's own, and so are
        arrays if `fits_images`. Results for files and readers are in the order of the source, and
        boxes in each image's own pixels.
        """
        options = _by_name(keras.Model.predict, args, kwargs)
        batch_size = options.pop("batch_size", None) or 32
        x = self.task.prepare(self, x, batch_size, image_size)
        if not isinstance(x, Reader):
            # Of a stream, the first batch shows a wrong range, and nothing is trained on the rest.
            x = checked(x, None, lambda inputs, _: self.task.check_inputs(inputs), steps=1)
            if not all(isinstance(part, np.ndarray) for part in keras.tree.flatten(x)):
                return super().predict(x, batch_size, **options)
            x = ArrayBatches(x, None, [], batch_size=batch_size, shuffle=False)
        return predict_in_order(self, x, **options)

    def _takes_names_of(self, x: Any) -> bool:
        """Whether the classes have no names yet, and a reader has one for each."""
        return (
            isinstance(x, Reader)
            and not self.blueprint.is_named
            and len(x.labels) == len(self.labels)
            and set(x.labels) != set(self.labels)
        )

    def _checked(self, x: Any, y: Any, steps: int | None, training: bool = False) -> Any:
        def check(inputs: Any, targets: Any) -> None:
            self.task.check_inputs(inputs)
            self.task.check_targets(self, inputs, targets)
            if training:
                self._learn_size(inputs)

        if isinstance(x, Reader) and not self._takes_names_of(x):
            x = self.task.recode(self, x)
        return checked(x, y, check, steps)

    def _learn_size(self, inputs: Any) -> None:
        """For a model that takes images of any size."""

    def _for_keras(self, x: Any) -> Any:
        return self.task.for_keras(sharded(x, self))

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
    names = [x for x in inspect.signature(method).parameters if x not in ("self", "x", "y")]
    return dict(zip(names, args, strict=False), **kwargs)


def classifier_head(
    features: Tensor, labels: Sequence[str] | None, initializer: str = "glorot_uniform"
) -> Tensor:
    """Return the probabilities of `labels`."""
    if labels is None or len(labels) < 2:
        raise ValueError(
            f"A classifier needs at least two classes. Received: num_classes=1, labels={labels}"
        )
    logits = keras.layers.Dense(len(labels), kernel_initializer=initializer, name=HEAD_PREFIX)(
        features
    )
    return keras.layers.Activation("softmax", dtype="float32", name="probabilities")(logits)

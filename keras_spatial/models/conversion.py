"""Giving a trained network other convolutions, without changing what it computes."""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import keras
import numpy as np

from keras_spatial.common import check_choice, did_you_mean
from keras_spatial.internals import all_layers
from keras_spatial.models.base import SpatialModel
from keras_spatial.models.borrowed import with_preprocessing
from keras_spatial.models.conversion_targets import TARGETS, Target
from keras_spatial.models.generative import GenerativeModel


def convert(
    model: keras.Model,
    to: str = "coordconv",
    *,
    layers: Collection[str] | Callable[[keras.Layer], bool] | None = None,
    **options: Any,
) -> keras.Model:
    """Return a copy of a model with its convolutions replaced, which gives the same outputs.

    What is new has no effect at first, and learns from there. The copy shares no weight with the
    original, keeps its layers' names and frozen state, and is not compiled.

    Args:
        model: A Sequential or Functional model. Nested models and shared layers stay so. A
            KerasHub classifier's preprocessing becomes the copy's first layers.
        to: `"coordconv"` or `"cgc"`.
        layers: The names of the layers to replace, or a function that is true for them. Defaults
            to every one that can be. Depthwise and separable convolutions stay; so do grouped ones
            for CoordConv, and transposed and 1×1 ones for CGC.
        **options: For each new layer, such as `with_r=True`.
    """
    target = TARGETS[check_choice("to", to, TARGETS)]
    if not _is_graph(model):
        raise ValueError(
            "`convert` needs a Functional model, or a Sequential one that is built. The layers of "
            f"a subclassed model cannot be rewired; convert its parts. Received: {model!r}"
        )
    model = with_preprocessing(model)
    chosen = _choose(list(dict.fromkeys(_leaves(model))), layers, target)
    copies: dict[keras.Layer, keras.Layer] = {}

    def copy(layer: keras.Layer) -> keras.Layer:
        if not isinstance(layer, keras.Layer):
            return _twin(layer)  # an operation, such as `x + y`
        if layer not in copies:
            if _is_graph(layer):
                copies[layer] = _clone(layer, copy)
            elif layer in chosen:
                copies[layer] = target.replacement(layer, options)
            else:
                copies[layer] = _twin(layer)
        return copies[layer]

    converted = copy(model)
    for old, new in copies.items():
        if old in chosen:
            target.carry_weights(old, new)
        elif not _is_graph(old):
            _carry_state(old, new)
    _carry_trainable(model, copies)
    return converted


def _is_graph(layer: keras.Layer) -> bool:
    return isinstance(layer, keras.Function | keras.Sequential) and bool(
        getattr(layer, "inputs", 0)
    )


def _leaves(model: keras.Model) -> Iterator[keras.Layer]:
    for layer in model.layers:
        yield from _leaves(layer) if _is_graph(layer) else [layer]


def _choose(
    leaves: list[keras.Layer],
    wanted: Collection[str] | Callable[[keras.Layer], bool] | None,
    target: Target,
) -> list[keras.Layer]:
    if wanted is None:
        for leaf in leaves:
            inner = all_layers(leaf)[1:]
            if hidden := [x.name for x in inner if not target.refusal(x)]:
                raise ValueError(
                    f"The convolution '{hidden[0]}' is inside '{leaf.name}', a "
                    f"{type(leaf).__name__} that cannot be rewired. Name the other layers to "
                    "replace with `layers=`."
                )
        chosen = [leaf for leaf in leaves if not target.refusal(leaf)]
    elif callable(wanted):
        chosen = [leaf for leaf in leaves if not target.refusal(leaf) and wanted(leaf)]
    else:
        names = [wanted] if isinstance(wanted, str) else list(wanted)
        known = [leaf.name for leaf in leaves]
        for name in names:
            if name not in known:
                hint = did_you_mean(name, known)
                raise ValueError(f"The model has no layer named '{name}' to replace. {hint}")
        chosen = [leaf for leaf in leaves if leaf.name in names]
        for leaf in chosen:
            if reason := target.refusal(leaf):
                raise ValueError(f"'{leaf.name}' cannot be replaced: {reason}.")
    if not chosen:
        raise ValueError("The model has no plain convolution to replace, or `layers` chose none.")
    return chosen


def _clone(model: keras.Model, copy: Callable[[keras.Layer], keras.Layer]) -> keras.Model:
    if isinstance(model, GenerativeModel):
        raise ValueError(
            f"'{model.name}' is two networks. Convert one of them, such as its `.generator`, or "
            "build it with `coordinates=True`."
        )
    clone = keras.models.clone_model(model, clone_function=copy)
    if isinstance(model, SpatialModel):
        clone.blueprint = model.blueprint
    return clone


def _twin(layer: keras.Layer) -> keras.Layer:
    """Return a new layer like this one, not yet built."""
    if isinstance(layer, keras.layers.Lambda):
        return layer  # has no weights to share, and its config would hold code
    try:
        return type(layer).from_config(layer.get_config())
    except Exception as error:
        raise ValueError(
            f"'{layer.name}' cannot be copied, because {type(layer).__name__} cannot be made "
            f"again from its `get_config()`: {error}"
        ) from error


def _carry_state(old: keras.Layer, new: keras.Layer) -> None:
    # Keras's loading hooks, unlike `set_weights`, refresh what layers derive from their weights.
    for source, twin in zip(all_layers(old), all_layers(new), strict=True):
        if {id(weight) for weight in source.weights} & {id(weight) for weight in twin.weights}:
            raise ValueError(
                f"'{old.name}' cannot be copied: its `get_config()` hands over its own sublayers, "
                "so training the copy would change the original. Serialize them there."
            )
        store: dict[str, Any] = {}
        source.save_own_variables(store)
        # Through NumPy, or on JAX the two would share buffers, which training then deletes.
        twin.load_own_variables(
            {key: np.array(keras.ops.convert_to_numpy(x)) for key, x in store.items()}
        )


def _carry_trainable(old: keras.Layer, copies: dict[keras.Layer, keras.Layer]) -> None:
    """Parents first, because setting a model's flag sets those of all its layers."""
    if _is_graph(old):
        copies[old].trainable = old.trainable
        for layer in old.layers:
            if layer in copies:
                _carry_trainable(layer, copies)
    elif type(old) is not type(copies[old]):
        copies[old].trainable = old.trainable
    else:
        for source, twin in zip(all_layers(old), all_layers(copies[old]), strict=True):
            twin.trainable = source.trainable

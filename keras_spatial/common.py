"""Type names, registration and argument checks that the whole package shares."""

import difflib
import inspect
from collections.abc import Collection, Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias, TypeVar

import keras
import numpy as np

Tensor: TypeAlias = Any
"""A tensor of the active backend, or a symbolic Keras tensor."""

Shape: TypeAlias = tuple[int | None, ...]
ImageSize: TypeAlias = int | Sequence[int]
Seed: TypeAlias = int | Sequence[int] | np.random.Generator | None

MAX_IMAGES = 500_000
"""The most images that one call generates: about 8 GB at 75×75."""

HEAD_PREFIX = "head"
"""Layers whose names start with this depend on the labels."""
WORDS_LAYER = "words"
"""The name of the layer that has the `embeddings`."""

_Class = TypeVar("_Class", bound=type)


def serializable(cls: _Class) -> _Class:
    """Register a class, so that `.keras` files that use it open without `custom_objects`."""
    return keras.saving.register_keras_serializable(package="keras_spatial")(cls)


class ConfiguredLayer(keras.layers.Layer):
    """A layer that keeps each argument of `__init__` under its own name, and so has a config.

    Keras's own automatic config fails on `*args` and on NumPy's numbers. A subclass outside this
    package adds its own arguments in `get_config`, as usual.
    """

    def get_config(self) -> dict[str, Any]:
        config: dict[str, Any] = {}
        for cls in reversed(type(self).__mro__):
            if cls.__module__.startswith("keras_spatial.") and "__init__" in vars(cls):
                spec = inspect.getfullargspec(vars(cls)["__init__"])
                config |= {name: getattr(self, name) for name in spec.args[1:] + spec.kwonlyargs}
        return config | super().get_config()


def public_names(package: dict[str, Any]) -> list[str]:
    """Return the classes and functions that a package imports, so that each is listed once."""
    return sorted(name for name, x in package.items() if callable(x) and x is not public_names)


def check_count(name: str, value: Any, minimum: int = 1) -> int:
    """Return `value` as an `int`, or refuse it."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(
            f"`{name}` must be a whole number of at least {minimum}. Received: {name}={value!r}"
        )
    return int(value)


def check_image_count(name: str, value: Any) -> int:
    """Return how many images to generate, or refuse a number that would exhaust the memory."""
    if check_count(name, value) > MAX_IMAGES:
        raise ValueError(
            f"One call makes at most {MAX_IMAGES:,} images; for more, call it once per batch. "
            f"Received: {name}={value}"
        )
    return int(value)


def check_counts(name: str, values: Any) -> tuple[int, ...]:
    """Return a list of positive sizes, such as layer widths, as a tuple, or refuse it."""
    if not isinstance(values, Sequence):
        raise ValueError(f"`{name}` must be a list of whole numbers. Received: {name}={values!r}")
    return tuple(check_count(name, value) for value in values)


def check_fraction(name: str, value: Any) -> float:
    """Return `value` as a `float` from 0 to 1, or refuse it."""
    if not isinstance(value, Real) or not 0 <= float(value) <= 1:
        raise ValueError(f"`{name}` must be a number from 0 to 1. Received: {name}={value!r}")
    return float(value)


def did_you_mean(name: str, known: Collection[str]) -> str:
    """Return a sentence that suggests the nearest known name, or nothing if none is near."""
    nearest = difflib.get_close_matches(name, known, n=1, cutoff=0.5)
    return f"Did you mean '{nearest[0]}'?" if nearest else ""


def check_choice(name: str, value: str, choices: Collection[str]) -> str:
    """Return `value` if it is one of `choices`, or refuse it."""
    if value not in choices:
        raise ValueError(f"`{name}` must be one of {list(choices)}. Received: {name}={value!r}")
    return value


def check_image_size(image_size: ImageSize) -> tuple[int, int]:
    """Return `(height, width)` from one number or a pair."""
    sides = tuple(image_size) if isinstance(image_size, Sequence) else (image_size, image_size)
    if len(sides) != 2:
        raise ValueError(
            f"`image_size` must be one number or (height, width). Received: {image_size!r}"
        )
    return check_count("image_size", sides[0]), check_count("image_size", sides[1])
